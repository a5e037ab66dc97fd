"""Small clips, as phones write them."""

from fractions import Fraction

import av
import numpy as np
from PIL import ImageFilter

from beautydesk.video.clip import Clip
from tests.helpers import load_sample
from tests.photos.files import HLG, encode_signal, to_linear_light

TICKS_PER_SECOND = 600


def write_clip(path, images, codec="libx264", rotation=0, times=None, tags=None, hdr=False):
    """Write `images` as a clip that a player rotates anticlockwise by `rotation` degrees."""
    is_mov = path.suffix.lower() in (".mov", ".mp4")
    container_options = {"movflags": "use_metadata_tags"} if is_mov else {}
    with av.open(path, "w", container_options=container_options) as container:
        container.metadata.update(tags or {})
        options = {"crf": "16", "preset": "ultrafast", "g": "10"}
        stream = container.add_stream(codec, rate=30, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width = np.rot90(images[0], -rotation // 90).shape[:2]
        encoder.pix_fmt = "yuv420p10le" if hdr else "yuv420p"
        encoder.time_base = Fraction(1, TICKS_PER_SECOND)
        encoder.colorspace = 9 if hdr else 1
        if hdr:
            encoder.color_primaries, encoder.color_trc = 9, 18
        stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            stored = np.ascontiguousarray(np.rot90(image, -rotation // 90))
            frame = av.VideoFrame.from_ndarray(stored, "rgb48le" if hdr else "rgb24")
            frame = frame.reformat(format=encoder.pix_fmt, dst_colorspace=encoder.colorspace)
            frame.pts = round(TICKS_PER_SECOND * (times[index] if times else index / 30))
            frame.time_base = encoder.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def encode_images(
    path, images, codec="libx264", options=None, container_options=None, field_order=None
):
    """Write `images` at 25 frames a second, in the container that the suffix of `path` names."""
    with av.open(path, "w", container_options=container_options) as container:
        height, width = images[0].shape[:2]
        pixel_format = {"mjpeg": "yuvj420p", "gif": "rgb8"}.get(codec, "yuv420p")
        stream = container.add_stream(
            codec, 25, options, width=width, height=height, pix_fmt=pixel_format
        )
        frames = [
            av.VideoFrame.from_ndarray(image).reformat(format=pixel_format) for image in images
        ]
        if field_order:
            frames = filter_frames(frames, "setfield", field_order)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def copy_stream(source_path, target_path):
    """Copy the video packets of `source_path`, which stores no PTS, with their DTS as PTS."""
    with av.open(source_path) as source, av.open(target_path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream, packet.pts = stream, packet.dts
                target.mux(packet)
    return target_path


def filter_frames(frames, name, arguments):
    """Return `frames` passed through FFmpeg's filter `name`, which yields one frame for each."""
    graph = av.filter.Graph()
    source = graph.add_buffer(frames[0], time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    for frame in (*frames, None):
        graph.vpush(frame)
    return [graph.vpull() for _ in frames]


def make_panning_images(count):
    """Return `count` distinct 128 x 96 images, similar enough for an encoder to use B-frames."""
    texture = np.asarray(load_sample().resize((128 + count, 96)))
    return [np.ascontiguousarray(texture[:, left : left + 128]) for left in range(count)]


def append_box(path, parent_types, kind, body):
    """Append a box to its ancestors `parent_types` in a MOV file whose last box is `moov`."""
    data, box = bytearray(path.read_bytes()), (8 + len(body)).to_bytes(4) + kind + body
    end = len(data)
    for parent_type in parent_types:
        start = data.index(parent_type, data.rindex(b"moov")) - 4
        end = start + int.from_bytes(data[start : start + 4])
        data[start : start + 4] = (end - start + len(box)).to_bytes(4)
    path.write_bytes(data[:end] + box + data[end:])


def decode_first_frame(path):
    with Clip(path) as clip:
        return clip.get_frame(0).decode_pixels().astype(int)


def make_portrait(index=0, blur=0):
    image = load_sample(index).resize((400, 400)).crop((40, 0, 360, 400))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(blur)))


def encode_hlg(image):
    """Convert sRGB `image` to 16-bit HLG (ITU-R BT.2087 and BT.2100), white at 203 nits."""
    signal = encode_signal(to_linear_light(image), primaries=9, transfer=HLG)
    return (65535 * signal).astype(np.uint16)
