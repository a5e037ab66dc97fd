import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.ratings import read_star_import
from beautydesk.exchange.copies import copy_photos
from beautydesk.exchange.picks import BEAUTYDESK_NAMESPACE, apply_flag
from beautydesk.exchange.sidecars import write_sidecars
from beautydesk.photos.xmp import Xmp
from beautydesk.sorting.decisions import Flag
from beautydesk.util.errors import UserError
from tests.exchange.rankings import make_result
from tests.exchange.test_sidecars import make_sidecar_xml, read_tags, read_user_stars
from tests.helpers import SAMPLES, write_exif_tags
from tests.photos.files import make_face_image

DARKTABLE_ATTRIBUTE = "darktable:xmp_version='5'"


def make_flagged_results(photo, flag):
    return [make_result(photo, 5.5)._replace(flag=flag)]


@pytest.fixture
def photo(photo_directory):
    make_face_image().save(photo_directory / "a.jpg")
    return photo_directory / "a.jpg"


def test_flags_are_written_changed_and_removed(photo, tmp_path):
    cases = (Flag.REJECT, -1, 1, -1), (Flag.PICK, 1, 3, 4), (None, None, None, 3)
    for flag, pick, label, stars in cases:
        write_sidecars(make_flagged_results(photo, flag))
        copy_photos(make_flagged_results(photo, flag), tmp_path / "out", write_stars=True)
        for written in (read_tags(f"{photo}.xmp"), read_tags(tmp_path / "out/a.jpg")):
            assert (written.get("Pick"), written.get("Rating")) == (pick, stars)
            assert ("PickLabel" in written) == bool(label)
        assert (f'PickLabel="{label}"' in photo.with_suffix(".jpg.xmp").read_text()) == bool(label)


def test_writing_flag_preserves_user_stars(photo):
    write_exif_tags(photo, rating=2)
    write_sidecars(make_flagged_results(photo, Flag.PICK))
    written = read_tags(f"{photo}.xmp")
    assert (written["Pick"], written["Rating"], read_user_stars(photo.parent)) == (1, 2, [2])


def test_flag_from_another_program_is_preserved(photo):
    foreign_xmp = make_sidecar_xml("xmlns:d='http://www.digikam.org/ns/1.0/' d:PickLabel='3'")
    (sidecar := photo.with_suffix(".jpg.xmp")).write_text(foreign_xmp)
    write_sidecars(make_flagged_results(photo, Flag.REJECT))
    assert "Pick" not in read_tags(sidecar)
    assert "d:PickLabel='3'" in sidecar.read_text()


@given(st.lists(st.sampled_from([*Flag, None]), min_size=1))
def test_document_depends_only_on_last_flag(flags):
    xmp = Xmp()
    for flag in flags:
        xmp = apply_flag(xmp, flag)
    assert xmp.document == apply_flag(Xmp(), flags[-1]).document


@pytest.mark.parametrize("flag", [*Flag, None])
@pytest.mark.parametrize(
    "attributes",
    [
        "xmlns:d='http://ns.adobe.com/xmp/1.0/DynamicMedia/' d:good='False'",
        "xmlns:d='http://ns.adobe.com/xmp/1.0/DynamicMedia/' d:good='false' xap:Rating='3'",
        f"{DARKTABLE_ATTRIBUTE} xap:Rating='-1'",
    ],
)
def test_reject_from_another_program_gets_no_flag_or_stars(photo, tmp_path, attributes, flag):
    (sidecar := photo.with_suffix(".jpg.xmp")).write_text(make_sidecar_xml(attributes))
    assert len(write_sidecars(make_flagged_results(photo, flag)).user_rated) == 1
    assert sidecar.read_text() == make_sidecar_xml(attributes)
    assert read_user_stars(photo.parent) == []
    copy_photos(make_flagged_results(photo, flag), tmp_path / "out", write_stars=True)
    copy_bytes = (tmp_path / "out/a.jpg").read_bytes()
    assert b'xmp:Rating="-1"' in copy_bytes
    assert b"xmpDM:pick" not in copy_bytes


def test_darktable_reject_removes_earlier_app_pick(photo):
    write_sidecars(make_flagged_results(photo, Flag.PICK))
    sidecar = photo.with_suffix(".jpg.xmp")
    sidecar.write_bytes(sidecar.read_bytes().replace(b'Rating="4"', b'Rating="-1"'))
    write_sidecars(make_flagged_results(photo, Flag.PICK))
    assert read_tags(sidecar) == {"Rating": -1}


def test_reject_of_unscored_photo_is_written_and_cleared(photo, tmp_path):
    result = make_result(photo)
    result = result._replace(face=result.face._replace(number=0))
    for flag, stars in ((Flag.REJECT, -1), (None, 0)):
        copy_photos([result._replace(flag=flag)], tmp_path / "out", write_stars=True)
        assert read_tags(tmp_path / "out/a.jpg")["Rating"] == stars
    for flag, stars in ((Flag.REJECT, -1), (None, 0)):
        write_sidecars([result._replace(flag=flag)])
        assert read_tags(f"{photo}.xmp")["Rating"] == stars


@pytest.mark.parametrize(("flag", "stars"), [(None, 3), (Flag.REJECT, -1)])
def test_darktable_default_star_is_replaced(photo, flag, stars):
    sidecar = photo.with_suffix(".jpg.xmp")
    sidecar.write_text(make_sidecar_xml(f"{DARKTABLE_ATTRIBUTE} xap:Rating='1'"))
    assert write_sidecars(make_flagged_results(photo, flag)).rated_count == 1
    assert read_tags(sidecar)["Rating"] == stars
    assert DARKTABLE_ATTRIBUTE in sidecar.read_text()


def test_one_star_in_photo_counts_despite_darktable_sidecar(photo):
    write_exif_tags(photo, rating=1)
    photo.with_suffix(".jpg.xmp").write_text(
        make_sidecar_xml(f"{DARKTABLE_ATTRIBUTE} xap:Rating='1'")
    )
    assert read_user_stars(photo.parent) == [1]


def test_import_omits_and_reports_darktable_default_star(workspace, photo_directory):
    def write_rated_photo(index, attributes):
        shutil.copy(SAMPLES[index], photo_directory / f"{index}.jpg")
        (photo_directory / f"{index}.jpg.xmp").write_text(make_sidecar_xml(attributes))

    write_rated_photo(0, f"{DARKTABLE_ATTRIBUTE} xap:Rating='1'")
    with pytest.raises(UserError, match="darktable"):
        read_star_import(workspace, load_snapshot(workspace), photo_directory)
    write_rated_photo(1, f"{DARKTABLE_ATTRIBUTE} xap:Rating='2'")
    write_rated_photo(2, "xap:Rating='1'")
    pending = read_star_import(workspace, load_snapshot(workspace), photo_directory)
    assert sorted(placement.bin for placement in pending.change.placements.values()) == [1, 3]
    assert pending.notes == [
        "Photos treated as unrated, because darktable gives every photo one star on import: 1."
    ]


@pytest.mark.parametrize(
    ("attributes", "exif_rating", "expected"),
    [
        ("xap:Rating='1'", 1, []),
        (f"xap:Rating='4' xmlns:b='{BEAUTYDESK_NAMESPACE}' b:Stars='4'", 4, []),
        (f"xap:Rating='4' xmlns:b='{BEAUTYDESK_NAMESPACE}' b:Stars='4'", 2, [2]),
    ],
)
def test_darktable_export_yields_only_user_stars(photo, attributes, exif_rating, expected):
    make_face_image().save(
        photo, xmp=make_sidecar_xml(f"{DARKTABLE_ATTRIBUTE} {attributes}").encode()
    )
    write_exif_tags(photo, rating=exif_rating)
    assert read_user_stars(photo.parent) == expected
