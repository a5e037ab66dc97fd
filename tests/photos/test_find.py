import os
from types import SimpleNamespace

import pytest

from beautydesk.photos.find import find_photos
from beautydesk.util.skip_reasons import SkipReason


def get_names(listing):
    return sorted(os.path.basename(photo.path) for photo in listing.photos)


def test_search_is_recursive_and_ignores_suffix_case(photo_directory):
    (photo_directory / "deep" / "er").mkdir(parents=True)
    for name in ("a.JPG", "b.jfif", "deep/er/c.HeIc", "notes.txt"):
        (photo_directory / name).touch()
    assert get_names(find_photos([photo_directory])) == ["a.JPG", "b.jfif", "c.HeIc"]


def test_system_files_are_ignored(photo_directory):
    for name in ("._a.jpg", "@eaDir/a.jpg", ".thumbnails/a.jpg"):
        (photo_directory / name).parent.mkdir(exist_ok=True)
        (photo_directory / name).touch()
    listing = find_photos([photo_directory])
    assert (listing.photos, listing.skipped) == ([], [])


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_are_deduplicated_and_do_not_abort_search(photo_directory):
    (photo_directory / "real.jpg").touch()
    (photo_directory / "a-link.jpg").symlink_to("real.jpg")
    (photo_directory / "z-hard.jpg").hardlink_to(photo_directory / "real.jpg")
    (photo_directory / "loop").symlink_to(photo_directory)
    (photo_directory / "self.jpg").symlink_to("self.jpg")
    (photo_directory / "dangling.jpg").symlink_to("gone.jpg")
    os.mkfifo(photo_directory / "pipe.jpg")
    listing = find_photos([photo_directory, photo_directory])
    assert get_names(listing) == ["real.jpg"]
    assert {os.path.basename(path) for path, _ in listing.skipped} == {"dangling.jpg", "self.jpg"}


def touch_files(directory, *files):
    for name in files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def test_raw_pairs_only_with_camera_file_in_same_directory(photo_directory):
    touch_files(
        photo_directory,
        "a.CR2",
        "A.jpg",
        "alone.nef",
        "b.dng",
        "b.png",
        "c.arw",
        "other/c.jpg",
        "d.jxl",
    )
    ((raw, (jpeg,)),) = find_photos([photo_directory]).pair_candidates.items()
    assert (raw.path, jpeg.path) == (str(photo_directory / "a.CR2"), str(photo_directory / "A.jpg"))


def test_unsupported_formats_are_reported(photo_directory):
    touch_files(photo_directory, "layers.PSD", "notes.txt")
    assert find_photos([photo_directory]).skipped == [
        (str(photo_directory / "layers.PSD"), "PSD files are not read")
    ]


def test_legacy_icloud_stub_is_reported(photo_directory):
    touch_files(photo_directory, ".a.HEIC.icloud", ".notes.txt.icloud")
    listing = find_photos([photo_directory])
    assert (listing.photos, listing.skipped) == (
        [],
        [(str(photo_directory / ".a.HEIC.icloud"), SkipReason.CLOUD_ONLY)],
    )


def test_only_originals_are_listed_in_third_party_libraries(photo_directory):
    name = "0A1B2C3D-0A1B-0A1B-0A1B-0A1B2C3D4E5F"
    touch_files(
        photo_directory,
        f"Photos Library.photoslibrary/originals/0/{name}.heic",
        f"Photos Library.photoslibrary/originals/0/{name}_4.cr3",
        "Photos Library.photoslibrary/resources/derivatives/0/small.jpeg",
        "Old.photolibrary/Masters/2012/old.jpg",
        "Old.photolibrary/Thumbnails/2012/old.jpg",
        "Lightroom/Catalog Smart Previews.lrdata/0/smart.dng",
        "Lightroom Library.lrlibrary/account/proxies/proxy.dng",
        "Lightroom Library.lrlibrary/account/originals/cloud.jpg",
        "Wedding/CaptureOne/Cache/Proxies/proxy.jpg",
        "Wedding/Previews/for-the-couple.jpg",
        "$Recycle.Bin/deleted.jpg",
    )
    expected = [f"{name}.heic", f"{name}_4.cr3", "cloud.jpg", "for-the-couple.jpg", "old.jpg"]
    assert get_names(find_photos([photo_directory])) == expected
    assert (
        get_names(find_photos([photo_directory / "Photos Library.photoslibrary"])) == expected[:2]
    )
    assert len(find_photos([photo_directory]).pair_candidates) == 1


@pytest.mark.parametrize(
    ("field", "hidden_flag", "cloud_flag"),
    [("st_file_attributes", 0x2, 0x400000), ("st_flags", 0x8000, 0x40000000)],
    ids=["Windows", "macOS"],
)
def test_hidden_and_cloud_files_are_listed_only_as_roots(
    photo_directory, monkeypatch, field, hidden_flag, cloud_flag
):
    touch_files(photo_directory, "plain.jpg", "hidden.jpg", "AppData/cached.jpg", "cloud.jpg")
    flags_by_name = {"hidden.jpg": hidden_flag, "AppData": hidden_flag, "cloud.jpg": cloud_flag}
    real_stat = os.stat

    def stat_with_flags(path, **options):
        file_stat = real_stat(path, **options)
        fields = {
            name: getattr(file_stat, name) for name in dir(file_stat) if name.startswith("st_")
        }
        return SimpleNamespace(**fields | {field: flags_by_name.get(os.path.basename(path), 0)})

    monkeypatch.setattr(os, "stat", stat_with_flags)
    listing = find_photos([photo_directory])
    assert get_names(listing) == ["plain.jpg"]
    assert listing.skipped == [(str(photo_directory / "cloud.jpg"), SkipReason.CLOUD_ONLY)]
    root_listing = find_photos([photo_directory / "cloud.jpg", photo_directory / "AppData"])
    assert get_names(root_listing) == ["cached.jpg", "cloud.jpg"]


def test_mtime_after_2262_fits_int64_and_stays_distinct(photo_directory):
    touch_files(photo_directory, "future.jpg")
    timestamps = set()
    for seconds in (10**10, 10**10 + 1):
        os.utime(photo_directory / "future.jpg", (seconds, seconds))
        if (photo_directory / "future.jpg").stat().st_mtime != seconds:
            pytest.skip("this file system cannot hold the date")
        timestamps.add(find_photos([photo_directory]).photos[0].modified)
    assert len(timestamps) == 2
    assert max(timestamps) < 2**63


def test_unreadable_directory_is_reported(photo_directory, monkeypatch):
    (photo_directory / "locked").mkdir()
    (photo_directory / "open.jpg").touch()
    scandir = os.scandir

    def scandir_or_deny(directory):  # CI runs as root, which ignores permissions.
        if directory.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(directory)

    monkeypatch.setattr(os, "scandir", scandir_or_deny)
    listing = find_photos([photo_directory])
    assert get_names(listing) == ["open.jpg"]
    assert listing.skipped == [(str(photo_directory / "locked"), "permission denied")]
