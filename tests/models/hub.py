"""Mock model hub and proxy servers on the loopback interface."""

import http.server
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


@contextmanager
def _run_server(handler, tls=None):
    """Run a server with `handler`, and yield its port."""
    with socketserver.ThreadingTCPServer((LOOPBACK, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Request(http.server.BaseHTTPRequestHandler):
    @property
    def byte_range(self):
        """The first and last byte offsets of the `Range` header."""
        return tuple(map(int, self.headers["Range"].removeprefix("bytes=").split("-")))

    def send_reply(self, status, body=b"", headers=None, cut_after=None):
        with suppress(OSError):  # The client may have disconnected.
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[:cut_after])

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_responses(respond, tls=None):
    """Serve each request with `respond(request)`, and yield the base URL."""

    class Handler(Request):
        def do_GET(self):
            respond(self)

        def do_HEAD(self):
            self.send_reply(200)  # No Accept-Ranges header, so uv downloads a wheel whole.

    with _run_server(Handler, tls) as port:
        yield f"{'https' if tls else 'http'}://{LOOPBACK}:{port}"


def serve_ranges(get_range):
    """Serve the bytes from `get_range(path, first, last)`, or 404 if it returns None."""

    def handle_request(request):
        content = get_range(request.path, *request.byte_range)
        request.send_reply(404 if content is None else 206, content or b"")

    return serve_responses(handle_request)


def serve_package_index(filename, content, request_paths):
    """Serve a simple API that lists one file, and append each request's path to `request_paths`."""

    def handle_request(request):
        request_paths.append(request.path)
        if request.path.endswith("/"):
            page = f'<a href="../files/{filename}">{filename}</a>'
            request.send_reply(200, page.encode(), {"Content-Type": "text/html"})
        else:
            request.send_reply(200, content)

    return serve_responses(handle_request)


@contextmanager
def serve_proxy(kind, hub_address, relay_log):
    """Run a "plain", "tunnel" or "socks" proxy that connects only to `hub_address`.

    Each connection appends `kind` to `relay_log`.
    """
    hub_socket = (LOOPBACK, urlsplit(hub_address).port)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            if kind == "socks":
                self.accept_socks_handshake()
            elif kind == "tunnel":
                self.accept_connect_request()
            relay_log.append(kind)
            with socket.create_connection(hub_socket) as hub, suppress(OSError):
                peers = {hub: self.connection, self.connection: hub}
                while ready := select.select(list(peers), [], [], 10)[0]:
                    if not (data := ready[0].recv(1 << 16)):
                        break
                    peers[ready[0]].sendall(data)

        def accept_connect_request(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")

        def accept_socks_handshake(self):
            """RFC 1928, without a password, to an IPv4 address."""
            _version, methods = self.rfile.read(2)
            self.rfile.read(methods)
            self.wfile.write(b"\x05\x00")
            self.rfile.read(10)
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))

    with _run_server(Handler) as port:
        yield f"{LOOPBACK}:{port}"
