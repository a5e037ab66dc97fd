"""Parse HEIF and AVIF (ISO/IEC 23008-12): numbered items with data and properties."""

from collections.abc import Iterator

from beautydesk.photos.containers.boxes import Box, extract_exif, find_box, iter_boxes
from beautydesk.photos.containers.contents import (
    ColourEncoding,
    FileContents,
    MalformedDataError,
    Span,
    iter_span_blocks,
)

VERSION_AND_FLAGS_SIZE = 4
IN_FILE, IN_META = 0, 1
_METADATA_ITEM_TYPES = (b"Exif", b"mime", b"uri ")
_TRANSFORM_BOX_TYPES = (b"irot", b"imir")
_ROTATE_ANTICLOCKWISE = {1: 8, 8: 3, 3: 6, 6: 1, 2: 5, 5: 4, 4: 7, 7: 2}
_FLIP_TOP_BOTTOM = {1: 4, 4: 1, 2: 3, 3: 2, 5: 8, 8: 5, 6: 7, 7: 6}
"""Map an EXIF orientation to the orientation after one further transform."""


class _FieldReader:
    """Reads the integer fields of a box sequentially."""

    def __init__(self, body: Span) -> None:
        self._data = body.read_bytes()
        self._offset = 0
        self.version = self.read_uint(1)
        self.flags = self.read_uint(3)

    def read_uint(self, size: int) -> int:
        self._offset += size
        if self._offset > len(self._data):
            raise MalformedDataError
        return int.from_bytes(self._data[self._offset - size : self._offset])

    def read_item_id(self, wide_from: int = 1) -> int:
        """Read an item ID or count: 4 bytes from box version `wide_from` on, otherwise 2."""
        return self.read_uint(4 if self.version >= wide_from else 2)


class ItemTable:
    """The item table in a file's `meta` box."""

    def __init__(self, file: Span) -> None:
        self.meta = find_box(file, b"meta").get_subspan(VERSION_AND_FLAGS_SIZE)
        self.primary_id = _FieldReader(find_box(self.meta, b"pitm")).read_item_id()
        self.item_types = dict(sorted(_iter_item_types(find_box(self.meta, b"iinf"))))
        self.extents = _parse_extents(file, self.meta)
        if self.primary_id not in self.extents:
            raise MalformedDataError

    def find_metadata_item(self, item_type: bytes) -> int | None:
        """Return the ID of the `item_type` item that describes the primary image, if any.

        Gain maps and mattes have their own metadata items.
        """
        references = _parse_references(self.meta, b"cdsc")
        item_ids = (
            item_id for item_id in self.extents if self.item_types.get(item_id) == item_type
        )
        return next(
            (i for i in item_ids if self.primary_id in references.get(i, [self.primary_id])), None
        )

    def read_item(self, item_id: int | None) -> bytes:
        return b"" if item_id is None else b"".join(iter_span_blocks(self.extents[item_id]))


def parse_heif(file: Span) -> FileContents:
    items = ItemTable(file)
    property_container = find_box(items.meta, b"iprp")
    properties = list(_iter_properties(property_container, items.primary_id))
    image_spans = [box.body for box in properties if box.kind not in _TRANSFORM_BOX_TYPES]
    for item_id, kind in items.item_types.items():
        image_spans += [] if kind in _METADATA_ITEM_TYPES else items.extents.get(item_id, [])
    contents = FileContents(
        iter_span_blocks(image_spans),
        exif=extract_exif(Span.from_bytes(items.read_item(items.find_metadata_item(b"Exif")))),
        xmp=items.read_item(items.find_metadata_item(b"mime")),
        orientation=_compute_orientation(properties),
    )
    tiles = _parse_references(items.meta, b"dimg").get(items.primary_id) or [items.primary_id]
    # The primary image's properties override those of its tiles.
    for kind, body in [*_iter_properties(property_container, tiles[0]), *properties]:
        if kind == b"colr" and (nclx := body.strip_prefix(b"nclx")):
            contents.colour_encoding = ColourEncoding(*nclx.unpack_struct(">HH"))
        elif kind == b"pixi":
            contents.bit_depth = body.read_uint(VERSION_AND_FLAGS_SIZE + 1, 1)
    return contents


def _iter_item_types(iinf: Span) -> Iterator[tuple[int, bytes]]:
    count_size = 4 if iinf.read_uint(0, 1) else 2
    for _, body in iter_boxes(iinf.get_subspan(VERSION_AND_FLAGS_SIZE + count_size)):
        fields = _FieldReader(body)
        item_id = fields.read_item_id(wide_from=3)
        fields.read_uint(2)  # Protection index.
        yield item_id, fields.read_uint(4).to_bytes(4)


def _parse_references(meta: Span, reference_type: bytes) -> dict[int, list[int]]:
    """Map each item ID to the IDs that it describes (cdsc) or is derived from (dimg)."""
    targets_by_id = {}
    for references in (body for kind, body in iter_boxes(meta) if kind == b"iref"):
        id_size = 4 if references.read_uint(0, 1) else 2
        for kind, body in iter_boxes(references.get_subspan(VERSION_AND_FLAGS_SIZE)):
            if kind == reference_type:
                offsets = range(id_size + 2, body.size, id_size)
                targets_by_id[body.read_uint(0, id_size)] = [
                    body.read_uint(offset, id_size) for offset in offsets
                ]
    return targets_by_id


def _parse_extents(file: Span, meta: Span) -> dict[int, list[Span]]:
    fields = _FieldReader(find_box(meta, b"iloc"))
    offset_size, length_size = divmod(fields.read_uint(1), 16)
    base_size, index_size = divmod(fields.read_uint(1), 16)
    if not length_size:
        raise MalformedDataError
    extents: dict[int, list[Span]] = {}
    for _ in range(fields.read_item_id(wide_from=2)):
        item_id = fields.read_item_id(wide_from=2)
        method = fields.read_uint(2) if fields.version else IN_FILE
        if method not in (IN_FILE, IN_META):
            raise MalformedDataError
        source = file if method == IN_FILE else find_box(meta, b"idat")
        fields.read_uint(2)  # Data reference index.
        base = fields.read_uint(base_size)
        extents[item_id] = []
        for _ in range(fields.read_uint(2)):
            fields.read_uint(index_size if fields.version else 0)
            offset = fields.read_uint(offset_size)
            extents[item_id].append(
                source.get_subspan(base + offset, fields.read_uint(length_size))
            )
    return extents


def _iter_properties(container: Span, requested_id: int) -> Iterator[Box]:
    all_properties = list(iter_boxes(find_box(container, b"ipco")))
    fields = _FieldReader(find_box(container, b"ipma"))
    size, mask = (2, 0x7FFF) if fields.flags & 1 else (1, 0x7F)
    for _ in range(fields.read_uint(4)):
        item_id = fields.read_item_id()
        indices = [fields.read_uint(size) & mask for _ in range(fields.read_uint(1))]
        if item_id == requested_id:
            yield from (
                all_properties[index - 1] for index in indices if 0 < index <= len(all_properties)
            )


def _compute_orientation(properties: list[Box]) -> int:
    orientation = 1
    for kind, body in properties:
        quarter_turns = 0
        if kind == b"irot":
            quarter_turns = body.read_uint(0, 1) & 3
        elif kind == b"imir":
            orientation = _FLIP_TOP_BOTTOM[orientation]
            # Converts it to a horizontal flip.
            quarter_turns = 2 if body.read_uint(0, 1) & 1 else 0
        for _ in range(quarter_turns):
            orientation = _ROTATE_ANTICLOCKWISE[orientation]
    return orientation
