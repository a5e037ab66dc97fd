"""Read and write a photo's star rating, embedded or in a sidecar, and its origin."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from beautydesk.exchange.picks import BEAUTYDESK_NAMESPACE, is_rejected_by_user
from beautydesk.photos.containers import parse_contents
from beautydesk.photos.containers.contents import MAX_METADATA_BYTES, MalformedDataError, Span
from beautydesk.photos.file_sets import FileSet, FileSetIndex
from beautydesk.photos.find import PhotoFile
from beautydesk.photos.ignore_rules import is_cloud_placeholder
from beautydesk.photos.metadata import read_descriptive_metadata, read_exif_rating
from beautydesk.photos.suffixes import get_suffix
from beautydesk.photos.xmp import EMPTY_DOCUMENT, RDF, Xmp
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.skip_reasons import SkipReason

MAX_STARS = 5
UNRATED, REJECTED = 0, -1
DARKTABLE_NAMESPACE = "http://darktable.sf.net/"
_DARKTABLE_DEFAULT_STARS = 1
_XMP_NAMESPACE = "http://ns.adobe.com/xap/1.0/"
_RATING = f"{_XMP_NAMESPACE}Rating"
_EMPTY_XMP = Xmp()
_APP_DESCRIPTION = re.compile(
    f' <rdf:Description xmlns:rdf="{RDF}" xmlns:xmp="{_XMP_NAMESPACE}"'
    f'(?P<marked> xmlns:beautydesk="{BEAUTYDESK_NAMESPACE}")?'
    ' rdf:about="[^"]*" xmp:Rating="-?[0-9]"(?: beautydesk:[A-Za-z]+="-?[0-9]")?/>\r?\n'.encode()
)
"""Releases up to 1.1.0 wrote no origin property, but no other program uses this exact form."""


class StarOrigin(Enum):
    """Who gave a rating.

    BeautyDesk duplicates its ratings in the property named by the value, to detect changes by other
    programs.
    """

    USER = ""
    TASTE = "Stars"
    COPIED = "CopiedStars"
    """The user's rating, repeated in a BeautyDesk sidecar that would otherwise mask it."""


class Stars(NamedTuple):
    number: int
    """From 1 to 5, or `REJECTED`. `UNRATED` is only written, to clear a reject."""
    origin: StarOrigin


RATING_PROPERTIES = frozenset(
    {
        _RATING,
        BEAUTYDESK_NAMESPACE + StarOrigin.TASTE.value,
        BEAUTYDESK_NAMESPACE + StarOrigin.COPIED.value,
    }
)


@dataclass
class MetadataSource:
    """The metadata of one file: a sidecar or an image."""

    path: str
    xmp: Xmp | None
    """None if the XMP is malformed."""
    stars: Stars | None
    descriptions: dict[str, list[str]] = field(default_factory=dict)
    """From IPTC and EXIF."""
    has_default_star: bool = False
    """Whether it has the one star that darktable assigns on import, which `stars` omits."""

    @property
    def has_app_stars(self) -> bool:
        return self.stars is not None and self.stars.origin is not StarOrigin.USER


@dataclass
class StarSearchResult:
    starred: list[tuple[FileSet, int]] = field(default_factory=list)
    """The file set and stars of each photo that the user rated."""
    default_star_count: int = 0
    """The number of photos whose only rating is darktable's default star."""


def read_metadata_sources(file_set: FileSet) -> list[MetadataSource]:
    """Return the metadata in order of precedence: sidecars, newest first, then images."""
    sidecars = [path for path in file_set.companions if get_suffix(path) == ".xmp"]
    statuses = {path: os.stat(path) for path in sidecars}
    if any(map(is_cloud_placeholder, statuses.values())):
        raise UserError(f"its sidecar is not read: {SkipReason.CLOUD_ONLY}")
    sidecars.sort(key=lambda path: -statuses[path].st_mtime_ns)
    return [*map(_read_sidecar, sidecars), *map(_read_image, file_set.images)]


def find_user_stars(sources: list[MetadataSource]) -> Stars | None:
    user_stars = (s.stars for s in sources if s.stars and s.stars.origin is StarOrigin.USER)
    return next(user_stars, None)


def find_starred_photos(
    photos: Sequence[PhotoFile], progress: Progress = no_progress
) -> StarSearchResult:
    """Return the user's star ratings of `photos`, reading only headers and sidecars."""
    file_sets, result = FileSetIndex(), StarSearchResult()
    for photo in track_progress(photos, "Looking for stars", progress):
        with suppress(OSError, UserError):
            file_set = file_sets.find_file_set(photo.path)
            if file_set.primary_path != photo.path:
                continue
            sources = read_metadata_sources(file_set)
            stars = find_user_stars(sources)
            # A photo manager may copy BeautyDesk's stars into the photo without the origin
            # property.
            is_app_copy = stars and any(
                s.stars == Stars(stars.number, StarOrigin.TASTE) for s in sources
            )
            if not stars:
                result.default_star_count += any(s.has_default_star for s in sources)
            elif stars.number != REJECTED and not is_app_copy:
                result.starred.append((file_set, stars.number))
    return result


def apply_stars(xmp: Xmp, stars: Stars, is_embedded: bool = False) -> Xmp:
    namespaces = {"xmp": _XMP_NAMESPACE}
    attributes = f'\n   xmp:Rating="{stars.number}"'  # Must not match `_APP_DESCRIPTION`.
    if stars.origin is not StarOrigin.USER:
        namespaces["beautydesk"] = BEAUTYDESK_NAMESPACE
        attributes = (
            f' xmp:Rating="{stars.number}" beautydesk:{stars.origin.value}="{stars.number}"'
        )
    unrated = Xmp(_APP_DESCRIPTION.sub(b"", xmp.document)).remove_properties(RATING_PROPERTIES)
    if is_embedded:
        return unrated.add_attributes(namespaces, attributes)
    return unrated.add_description(namespaces, attributes)


def is_unmodified_app_xmp(xmp: Xmp) -> bool:
    """Return whether BeautyDesk created `xmp` and no other program has saved it since."""
    prefix = EMPTY_DOCUMENT.partition(b"</")[0]
    return xmp.document.startswith(prefix) and bool(_APP_DESCRIPTION.search(xmp.document))


def _read_sidecar(path: str) -> MetadataSource:
    with open(path, "rb") as file:
        xmp = _parse_xmp(file.read(MAX_METADATA_BYTES))
    return _create_source(path, xmp, _read_stars(xmp) if xmp else None, {})


def _read_image(path: str) -> MetadataSource:
    with open(path, "rb") as file:
        contents = parse_contents(Span.from_file(file))
        xmp = _parse_xmp(contents.xmp)
        stars = _read_stars(xmp) if xmp else _read_malformed_stars(contents.xmp)
        exif_rating = read_exif_rating(contents)
        # darktable's exports repeat the XMP rating in EXIF, even if it is BeautyDesk's.
        is_xmp_preferred = stars and (
            stars.origin is StarOrigin.USER or stars == (exif_rating, StarOrigin.TASTE)
        )
        if 1 <= exif_rating <= MAX_STARS and not is_xmp_preferred:
            stars = Stars(exif_rating, StarOrigin.USER)
        return _create_source(path, xmp, stars, read_descriptive_metadata(contents))


def _create_source(
    path: str, xmp: Xmp | None, stars: Stars | None, descriptions: dict[str, list[str]]
) -> MetadataSource:
    """Return a `MetadataSource`, treating one star as unrated if darktable wrote `xmp`."""
    has_default_star = stars == Stars(_DARKTABLE_DEFAULT_STARS, StarOrigin.USER) and any(
        prop.name.startswith(DARKTABLE_NAMESPACE) for prop in (xmp or _EMPTY_XMP).properties
    )
    return MetadataSource(
        path, xmp, None if has_default_star else stars, descriptions, has_default_star
    )


def _parse_xmp(document: bytes) -> Xmp | None:
    with suppress(MalformedDataError):
        return Xmp(document) if document.strip() else _EMPTY_XMP
    return None


def _read_stars(xmp: Xmp) -> Stars | None:
    if is_rejected_by_user(xmp):
        return Stars(REJECTED, StarOrigin.USER)
    number = _read_star_number(xmp, _RATING)
    if number == UNRATED:
        return None
    for origin in (StarOrigin.TASTE, StarOrigin.COPIED):
        if _read_star_number(xmp, BEAUTYDESK_NAMESPACE + origin.value) == number:
            return Stars(number, origin)
    match = _APP_DESCRIPTION.search(xmp.document)
    is_unmarked = match and not match["marked"] and len(xmp.get_texts(_RATING)) == 1
    return Stars(number, StarOrigin.TASTE if is_unmarked else StarOrigin.USER)


def _read_malformed_stars(document: bytes) -> Stars | None:
    """Extract a rating from malformed XMP, because lenient programs still display it."""
    match = re.search(rb""":Rating(?:=["']|>)(-1|[1-5])""", document)
    return Stars(int(match[1]), StarOrigin.USER) if match else None


def _read_star_number(xmp: Xmp, name: str) -> int:
    for text in xmp.get_texts(name):
        with suppress(ValueError, OverflowError):
            if number := math.floor(float(text) + 0.5):
                return min(max(number, REJECTED), MAX_STARS)
    return UNRATED
