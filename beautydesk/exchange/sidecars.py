"""Write stars and flags into XMP sidecars, without masking a photo's existing metadata."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from beautydesk.exchange.picks import apply_flag, has_app_flag, has_user_flag
from beautydesk.exchange.results import RankedFace, XmpRating, get_photo_ratings
from beautydesk.exchange.stars import (
    DARKTABLE_NAMESPACE,
    RATING_PROPERTIES,
    REJECTED,
    UNRATED,
    MetadataSource,
    StarOrigin,
    Stars,
    apply_stars,
    find_user_stars,
    is_unmodified_app_xmp,
    read_metadata_sources,
)
from beautydesk.photos.file_sets import FileSet, FileSetIndex
from beautydesk.photos.find import SkippedFile
from beautydesk.photos.suffixes import is_raw
from beautydesk.photos.xmp import DUBLIN_CORE, Xmp
from beautydesk.sorting.decisions import Flag
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.skip_reasons import format_os_error
from beautydesk.util.storage import write_atomically

_KEYWORDS = f"{DUBLIN_CORE}subject"
_EXCLUDED_PREFIXES = (DARKTABLE_NAMESPACE, "http://ns.adobe.com/xmp/note/")
"""Edits that are valid only in their own sidecar, and links within a JPEG."""
_IMAGE_SPECIFIC_PREFIXES = (
    "http://ns.adobe.com/camera-raw",
    "http://ns.adobe.com/tiff/",
    "http://ns.adobe.com/exif/1.0/Pixel",
    "http://ns.adobe.com/exif/1.0/ColorSpace",
    "http://ns.adobe.com/hdr-gain-map/",
    "http://ns.adobe.com/photoshop/1.0/SidecarForExtension",
    "http://ns.adobe.com/photoshop/1.0/ICCProfile",
    "http://ns.adobe.com/xap/1.0/mm/",
    "http://ns.google.com/photos/",
    "http://www.metadataworkinggroup.com/schemas/regions/",
    f"{DUBLIN_CORE}format",
)
"""Edits, orientation, size and the like, which do not apply to a paired RAW or JPEG."""


class MalformedSidecarError(UserError):
    pass


@dataclass
class SidecarReport:
    rated_count: int = 0
    user_rated: list[SkippedFile] = field(default_factory=list)
    """The photos that keep the user's own rating."""
    malformed: list[SkippedFile] = field(default_factory=list)
    """The photos whose sidecar is malformed and left unchanged."""
    failed: list[SkippedFile] = field(default_factory=list)

    @property
    def is_failure(self) -> bool:
        return bool(self.failed or (self.malformed and not self.rated_count))


def write_sidecars(
    results: Sequence[RankedFace], progress: Progress = no_progress
) -> SidecarReport:
    file_sets, report = FileSetIndex(), SidecarReport()
    for path, rating in track_progress(
        get_photo_ratings(results).items(), "Writing star ratings", progress
    ):
        try:
            if write_rating(file_sets, path, rating) or not rating.stars:
                report.rated_count += bool(rating.stars)
            else:
                report.user_rated.append(SkippedFile(path, "it keeps the rating that you gave it"))
        except MalformedSidecarError as user_error:
            report.malformed.append(SkippedFile(path, str(user_error)))
        except OSError as error:
            report.failed.append(
                SkippedFile(path, f"its ratings cannot be read: {format_os_error(error)}")
            )
        except UserError as user_error:
            report.failed.append(SkippedFile(path, str(user_error)))
    return report


def write_rating(file_sets: FileSetIndex, photo: str, rating: XmpRating) -> bool:
    """Write `rating` to the sidecars of `photo` and its RAW.

    Returns False if the user has rated either, in which case the user's stars are preserved.
    """
    file_set = file_sets.find_file_set(photo)
    sources = read_metadata_sources(file_set)
    for source in sources:
        if source.xmp is None and source.path in file_set.companions:
            raise MalformedSidecarError(
                f"{os.path.basename(source.path)} is not XMP that can be added to"
            )
    user_stars = find_user_stars(sources)
    app_stars, flag = choose_app_rating(sources, rating)
    stars = Stars(user_stars.number, StarOrigin.COPIED) if user_stars else app_stars
    by_name = {source.path.casefold(): source for source in sources}
    for path, image in _list_sidecar_paths(file_set, by_name, stars, flag):
        existing = by_name.get(path.casefold())
        after = before = existing.xmp if existing and existing.xmp else Xmp()
        may_write_stars = not user_stars or (
            existing and existing.has_app_stars and _masks_user_stars(existing, user_stars)
        )
        if (stars and may_write_stars) or (flag and not existing):
            base = before if _is_foreign(before) else _merge_metadata(sources, file_set, image)
            after = apply_stars(base, stars) if stars else base
        after = apply_flag(after, flag)
        if _get_property_values(after) != _get_property_values(before):
            _write_sidecar(Path(existing.path if existing else path), after)
            file_sets.add_file(existing.path if existing else path)
    return not user_stars


def choose_app_rating(
    sources: list[MetadataSource], rating: XmpRating
) -> tuple[Stars | None, Flag | None]:
    """Return the stars and the flag that represent `rating` in a photo with these `sources`.

    The flag is None if the user has set one in another program. darktable has no flag property,
    and reads and writes a reject as the rating `REJECTED`.
    """
    is_flagged_by_user = find_user_stars(sources) == Stars(REJECTED, StarOrigin.USER) or any(
        source.xmp and has_user_flag(source.xmp) for source in sources
    )
    flag = None if is_flagged_by_user else rating.flag
    app_reject = Stars(REJECTED, StarOrigin.TASTE)
    if flag is Flag.REJECT:
        return app_reject, flag
    if rating.stars or any(source.stars == app_reject for source in sources):
        return Stars(rating.stars or UNRATED, StarOrigin.TASTE), flag
    return None, flag


def _list_sidecar_paths(
    file_set: FileSet, by_name: dict[str, MetadataSource], stars: Stars | None, flag: Flag | None
) -> Iterator[tuple[str, str]]:
    """Yield (sidecar path, image path) for each sidecar to write.

    darktable and digiKam read `a.cr2.xmp`; other programs read `a.xmp`.
    """
    for image in file_set.images:
        sidecar, embedded = f"{image}.xmp", by_name[image.casefold()]
        lacks_flag = flag and not (embedded.xmp and has_app_flag(embedded.xmp))
        if sidecar.casefold() in by_name or embedded.stars != stars or lacks_flag:
            yield sidecar, image
    raws = list(filter(is_raw, file_set.images))
    owner = raws[0] if raws else file_set.photo
    shared = f"{os.path.splitext(owner)[0]}.xmp"
    if raws or ((existing := by_name.get(shared.casefold())) and existing.has_app_stars):
        yield shared, owner


def _masks_user_stars(sidecar: MetadataSource, user_stars: Stars) -> bool:
    """Return whether BeautyDesk's stars in `sidecar` would mask `user_stars`.

    Equal stars may be BeautyDesk's own, copied by another tool, so their origin property must be
    preserved.
    """
    return sidecar.stars != Stars(user_stars.number, StarOrigin.TASTE)


def _is_foreign(xmp: Xmp) -> bool:
    return bool(xmp.properties) and not is_unmodified_app_xmp(xmp)


def _get_property_values(xmp: Xmp) -> dict[str, list[str]]:
    return {prop.name: sorted(prop.texts) for prop in xmp.properties}


def _merge_metadata(sources: list[MetadataSource], file_set: FileSet, image: str) -> Xmp:
    """Merge the metadata of `image` from all `sources` into one document.

    Programs that find a sidecar ignore the embedded metadata.
    """
    result = Xmp()
    keywords: list[str] = []
    legacy_fields: dict[str, list[str]] = defaultdict(list)
    # A sidecar that BeautyDesk wrote earlier may be stale, so it has the lowest precedence.
    for source in sorted(sources, key=lambda s: bool(s.xmp and is_unmodified_app_xmp(s.xmp))):
        if source.xmp:
            skipped_names = (
                {prop.name for prop in result.properties} | RATING_PROPERTIES | {_KEYWORDS}
            )
            is_own = file_set.find_owner(source.path) == image
            excluded_prefixes = (
                _EXCLUDED_PREFIXES if is_own else _EXCLUDED_PREFIXES + _IMAGE_SPECIFIC_PREFIXES
            )
            to_copy = [
                prop
                for prop in source.xmp.properties
                if prop.name not in skipped_names and not prop.name.startswith(excluded_prefixes)
            ]
            result = result.copy_properties_from(source.xmp, to_copy)
            keywords += source.xmp.get_texts(_KEYWORDS)
        for name, texts in source.descriptions.items():
            legacy_fields[name] += texts
    keywords += legacy_fields.pop("subject", [])
    lists = {
        name: texts[:1]
        for name, texts in legacy_fields.items()
        if not result.get_texts(DUBLIN_CORE + name)
    }
    if keywords:
        lists["subject"] = list(dict.fromkeys(keywords))
    return result.add_dublin_core(lists)


def _write_sidecar(sidecar: Path, xmp: Xmp) -> None:
    with write_atomically(sidecar) as temporary_path:
        temporary_path.write_bytes(xmp.document)
        with suppress(OSError):  # It may be new, or on a share that has no permissions.
            shutil.copymode(sidecar, temporary_path)
