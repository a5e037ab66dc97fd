"""Embed XMP in a HEIF or AVIF file, which requires rebuilding its item table."""

import struct

from beautydesk.photos.containers.boxes import iter_boxes
from beautydesk.photos.containers.contents import MalformedDataError, Span
from beautydesk.photos.containers.heif import IN_FILE, IN_META, VERSION_AND_FLAGS_SIZE, ItemTable

_REQUIRED_BOX_TYPES = [b"ftyp", b"mdat", b"meta"]
_SAMSUNG_BOX_TYPES = {b"mpvd", b"sefd"}
_HEADER_SIZE = 8
_FOUR_BYTE_EXTENTS = 0x4400
_XMP_ENTRY = b"mime\0application/rdf+xml\0"


def embed_in_heif(file: Span, xmp: bytes) -> bytes:
    """Return `file` with `xmp` at the start of `mdat`. Samsung's boxes remain last."""
    top_level_boxes = [box for box in iter_boxes(file) if box.kind != b"free"]
    kinds = sorted(box.kind for box in top_level_boxes if box.kind not in _SAMSUNG_BOX_TYPES)
    if kinds != _REQUIRED_BOX_TYPES:  # Any other box, such as a clip's, may hold offsets.
        raise MalformedDataError
    bodies = dict(top_level_boxes)
    data, items = bodies[b"mdat"], ItemTable(file)
    media_data = bytearray(data.read_bytes())
    old_xmp_id = items.find_metadata_item(b"mime")
    for extent in items.extents[old_xmp_id] if old_xmp_id is not None else []:
        # Zero the old XMP, because some programs scan the file for it.
        if _is_within(extent, data):
            media_data[extent.start - data.start : extent.end - data.start] = bytes(extent.size)
    ftyp_box = _pack_box(b"ftyp", bodies[b"ftyp"].read_bytes())
    # The table's length does not depend on the offsets in it.
    start = len(ftyp_box) + len(_build_meta_box(items, data, len(xmp), 0)) + _HEADER_SIZE
    image_bytes = (
        ftyp_box
        + _build_meta_box(items, data, len(xmp), start)
        + _pack_box(b"mdat", xmp + media_data)
    )
    trailer = file.get_subspan(max(bodies[kind].end for kind in _REQUIRED_BOX_TYPES))
    if any(bodies[kind].start < trailer.start for kind in bodies.keys() & _SAMSUNG_BOX_TYPES):
        raise MalformedDataError
    return image_bytes + _relocate_trailer(
        trailer, bodies.get(b"mpvd"), len(image_bytes) - trailer.start
    )


def _relocate_trailer(trailer: Span, clip: Span | None, shift: int) -> bytes:
    """Return `trailer` with Samsung's Motion Photo clip offset increased by `shift`."""
    if clip is None:
        return trailer.read_bytes()
    old_pointer, new_pointer = (
        b"mpv2" + offset.to_bytes(4) for offset in (clip.start, clip.start + shift)
    )
    return trailer.read_bytes().replace(old_pointer, new_pointer)


def _build_meta_box(items: ItemTable, data: Span, xmp_size: int, start: int) -> bytes:
    children = [(kind, body.read_bytes()) for kind, body in iter_boxes(items.meta)]
    bodies = {b"iref": bytes(VERSION_AND_FLAGS_SIZE)} | dict(children)
    if len(dict(children)) < len(children):
        raise MalformedDataError
    item_id = items.find_metadata_item(b"mime")
    if item_id is None:
        item_id = _find_unused_id(items)
        bodies[b"iinf"] = _append_xmp_entry(bodies[b"iinf"], item_id)
        layout = ">IHI" if bodies[b"iref"][0] else ">HHH"
        bodies[b"iref"] += _pack_box(b"cdsc", struct.pack(layout, item_id, 1, items.primary_id))
    inline = next((body for kind, body in iter_boxes(items.meta) if kind == b"idat"), None)
    entries = {item_id: _pack_location(item_id, IN_FILE, [(start, xmp_size)])}
    for other_id, extents in items.extents.items():
        if other_id == item_id:
            continue
        if all(_is_within(extent, data) for extent in extents):
            method, shift = IN_FILE, start + xmp_size - data.start
        elif inline and all(_is_within(extent, inline) for extent in extents):
            method, shift = IN_META, -inline.start
        else:
            raise MalformedDataError
        entries[other_id] = _pack_location(
            other_id, method, [(e.start + shift, e.size) for e in extents]
        )
    header = struct.pack(">B3xHH", 1, _FOUR_BYTE_EXTENTS, len(entries))
    bodies[b"iloc"] = header + b"".join(entries[entry_id] for entry_id in sorted(entries))
    order = [kind for kind, _ in children] + [b"iref"]
    payload = b"".join(_pack_box(kind, bodies[kind]) for kind in dict.fromkeys(order))
    return _pack_box(b"meta", bytes(VERSION_AND_FLAGS_SIZE) + payload)


def _find_unused_id(items: ItemTable) -> int:
    """Return an ID used by no item or item group, since they share one ID space."""
    lists = (body for kind, body in iter_boxes(items.meta) if kind == b"grpl")
    groups = [
        body.read_uint(VERSION_AND_FLAGS_SIZE, 4)
        for groups in lists
        for _, body in iter_boxes(groups)
    ]
    return max([*items.item_types, *groups]) + 1


def _append_xmp_entry(iinf: bytes, item_id: int) -> bytes:
    end = VERSION_AND_FLAGS_SIZE + (4 if iinf[0] else 2)
    count = int.from_bytes(iinf[VERSION_AND_FLAGS_SIZE:end]) + 1
    header = iinf[:VERSION_AND_FLAGS_SIZE] + count.to_bytes(end - VERSION_AND_FLAGS_SIZE)
    entry = struct.pack(">B3xHH", 2, item_id, 0) + _XMP_ENTRY
    return header + iinf[end:] + _pack_box(b"infe", entry)


def _pack_location(item_id: int, method: int, extents: list[tuple[int, int]]) -> bytes:
    header = struct.pack(">4H", item_id, method, 0, len(extents))
    return header + b"".join(struct.pack(">II", *extent) for extent in extents)


def _is_within(inner: Span, outer: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _pack_box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", _HEADER_SIZE + len(body)) + kind + body
