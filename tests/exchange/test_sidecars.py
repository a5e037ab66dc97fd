import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.exchange.results import XmpRating, score_to_stars
from beautydesk.exchange.sidecars import write_rating, write_sidecars
from beautydesk.exchange.stars import find_starred_photos
from beautydesk.photos.file_sets import FileSetIndex
from beautydesk.photos.find import find_photos
from beautydesk.photos.xmp import DUBLIN_CORE, EMPTY_DOCUMENT, RDF, Xmp
from tests.exchange.rankings import make_result
from tests.photos.files import make_face_image, run_exiftool, write_dng
from tests.test_storage import read_files

RELEASE_1_1_SIDECAR = EMPTY_DOCUMENT.replace(
    b"</rdf:RDF>",
    f' <rdf:Description xmlns:rdf="{RDF}" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
    ' rdf:about="" xmp:Rating="2"/>\n</rdf:RDF>'.encode(),
)


def make_sidecar_xml(attributes="", elements=""):
    return (
        f"<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='{RDF}'>"
        "<rdf:Description rdf:about='' xmlns:xap='http://ns.adobe.com/xap/1.0/'"
        f" xmlns:darktable='http://darktable.sf.net/' {attributes}>{elements}</rdf:Description>"
        "</rdf:RDF></x:xmpmeta>"
    )


def read_tags(path, selector="-XMP:all"):
    record = json.loads(run_exiftool("-json", selector, "-Warning", path))[0]
    return {name: value for name, value in record.items() if name not in ("SourceFile", "Stars")}


def read_user_stars(directory):
    return [stars for _, stars in find_starred_photos(find_photos([directory]).photos).starred]


@pytest.fixture
def photo(photo_directory):
    make_face_image().save(photo_directory / "a&b.jpg")
    return photo_directory / "a&b.jpg"


@pytest.fixture
def sidecar(photo):
    return photo.with_name("a&b.jpg.xmp")


def test_two_score_points_map_to_one_star():
    stars_by_score = {1.01: 1, 2.4: 1, 2.5: 2, 5.5: 3, 8.5: 5, 9.99: 5}
    assert {score: score_to_stars(score) for score in stars_by_score} == stars_by_score


def test_app_stars_track_score_and_are_not_imported(photo, sidecar):
    original = photo.read_bytes()
    assert write_sidecars([make_result(photo, 8.2)]).rated_count == 1
    first = sidecar.read_bytes()
    assert write_sidecars([make_result(photo, 3)]).rated_count == 1
    assert read_tags(sidecar) == {"Rating": 2}
    assert read_user_stars(photo.parent) == []
    write_sidecars([make_result(photo, 8.2)])
    assert read_files(photo.parent) == {photo.name: original, sidecar.name: first}


def test_app_stars_become_user_stars_when_edited(photo, sidecar):
    write_sidecars([make_result(photo, 8.2)])
    run_exiftool("-XMP:Subject=kept", sidecar)
    write_sidecars([make_result(photo, 3)])
    assert (read_tags(sidecar, "-Rating"), read_tags(sidecar, "-Subject")) == (
        {"Rating": 2},
        {"Subject": "kept"},
    )
    run_exiftool("-XMP:Rating=5", sidecar)
    before = sidecar.read_bytes()
    assert len(write_sidecars([make_result(photo, 1)]).user_rated) == 1
    assert sidecar.read_bytes() == before
    assert read_user_stars(photo.parent) == [5]


def test_new_sidecar_includes_embedded_metadata(photo, sidecar):
    written = [
        "-XMP:Subject=été",
        "-XMP:Label=Red",
        "-XMP:Rating=0",
        "-XMP:HierarchicalSubject=a|b",
    ]
    written += ["-IPTC:Keywords=café", "-IPTC:ObjectName=<Us>", "-EXIF:Copyright=© Zoë"]
    run_exiftool(*written, photo)
    write_sidecars([make_result(photo, 8.2)])
    assert (
        read_tags(sidecar).items()
        >= {
            "Subject": ["été", "café"],
            "HierarchicalSubject": "a|b",
            "Label": "Red",
            "Title": "<Us>",
            "Rights": "© Zoë",
            "Rating": 4,
        }.items()
    )
    first = sidecar.read_bytes()
    write_sidecars([make_result(photo, 8.2)])
    assert sidecar.read_bytes() == first
    run_exiftool("-XMP:Label=Blue", photo)
    write_sidecars([make_result(photo, 8.2)])
    assert read_tags(sidecar, "-Label") == {"Label": "Blue"}


@pytest.mark.parametrize("location", ["XMP:Rating", "EXIF:Rating", "a&b.jpg.xmp", "A&B.XMP", "RAW"])
def test_user_rating_is_preserved_in_any_location(photo_directory, photo, location):
    if location == "RAW":
        run_exiftool("-XMP:Rating=5", write_dng(photo_directory / "a&b.dng", make_face_image()))
    elif ":" in location:
        run_exiftool(f"-{location}=5", photo)
    else:
        (photo_directory / location).write_text(make_sidecar_xml("xap:Rating='5'"))
    before = read_files(photo_directory)
    assert "keeps the rating" in write_sidecars([make_result(photo, 3)]).user_rated[0].reason
    assert read_files(photo_directory) == before
    assert read_user_stars(photo_directory) == [5]


@pytest.mark.parametrize("text", [make_sidecar_xml("xap:Rating='-1'"), "<unclosed>", "<other/>"])
def test_rejected_or_malformed_sidecar_is_unchanged(photo, sidecar, text):
    sidecar.write_text(text)
    assert write_sidecars([make_result(photo)]).rated_count == 0
    assert sidecar.read_text() == text
    assert read_user_stars(photo.parent) == []


@pytest.mark.parametrize(
    ("attribute", "element"),
    [("", ""), ("xap:Rating = '0'", ""), ("", "<xap:Rating>0</xap:Rating>")],
)
def test_unrated_sidecar_gains_rating_and_keeps_properties(photo, sidecar, attribute, element):
    preserved = (
        "darktable:a='one&#xA;two'",
        "<darktable:b><rdf:Seq><rdf:li/></rdf:Seq></darktable:b>",
    )
    sidecar.write_text(make_sidecar_xml(f"{preserved[0]} {attribute}", element + preserved[1]))
    assert write_sidecars([make_result(photo)]).rated_count == 1
    assert read_tags(sidecar, "-Rating") == {"Rating": 4}
    assert all(part in sidecar.read_text() for part in preserved)
    assert sidecar.read_text().count(":Rating") == 1


def test_raw_gets_both_sidecar_names(photo_directory, photo):
    write_dng(photo_directory / "a&b.dng", make_face_image())
    (photo_directory / "a&b.xmp").write_text(make_sidecar_xml("xap:Label='Red'"))
    write_sidecars([make_result(photo)])
    for name in ("a&b.xmp", "a&b.dng.xmp", "a&b.jpg.xmp"):
        assert read_tags(photo_directory / name) == {"Rating": 4, "Label": "Red"}


def test_app_sidecar_does_not_mask_user_rating(photo, sidecar):
    sidecar.write_bytes(RELEASE_1_1_SIDECAR)
    assert read_user_stars(photo.parent) == []
    for stars in (5, 3):
        run_exiftool(f"-XMP:Rating={stars}", "-XMP:Subject=holiday", photo)
        write_sidecars([make_result(photo, 1)])
        assert read_tags(sidecar).items() >= {"Rating": stars, "Subject": "holiday"}.items()
        assert read_user_stars(photo.parent) == [stars]


def test_app_stars_copied_into_photo_are_not_imported(photo):
    write_rating(FileSetIndex(), str(photo), XmpRating(4))
    run_exiftool("-XMP:Rating=4", photo)
    assert read_user_stars(photo.parent) == []
    write_rating(FileSetIndex(), str(photo), XmpRating(2))
    assert read_user_stars(photo.parent) == []


def test_rating_in_malformed_xmp_is_not_masked(photo, sidecar):
    make_face_image().save(photo, xmp=make_sidecar_xml("xap:Rating='5' xap:Label='R&D'").encode())
    assert write_sidecars([make_result(photo)]).rated_count == 0
    assert not sidecar.exists()


def test_missing_photo_gets_no_sidecar(photo_directory):
    assert len(write_sidecars([make_result(photo_directory / "gone.jpg")]).failed) == 1
    assert read_files(photo_directory) == {}


@given(st.lists(st.text("<>&\"'é顔 ]a\x01", min_size=1).map("a{}z".format), min_size=1))
def test_keywords_are_xml_escaped(keywords):
    written = Xmp().add_dublin_core({"subject": keywords})
    copied = Xmp().copy_properties_from(written, written.properties)
    assert copied.get_texts(f"{DUBLIN_CORE}subject") == [
        word.replace("\x01", "") for word in keywords
    ]


@pytest.mark.parametrize(
    "tag",
    [
        "xmlns:d='http://ns.adobe.com/xmp/1.0/DynamicMedia/' d:pick='-1'",
        "xmlns:d='http://www.digikam.org/ns/1.0/' d:PickLabel='1'",
    ],
)
def test_photo_rejected_in_another_program_gets_no_stars(photo, sidecar, tag):
    make_face_image().save(photo, xmp=make_sidecar_xml(tag).encode())
    assert len(write_sidecars([make_result(photo)]).user_rated) == 1
    assert not sidecar.exists()


def test_new_sidecar_copies_paired_raw_labels_but_not_edits(photo_directory, photo, sidecar):
    write_dng(photo_directory / "a&b.dng", make_face_image())
    written = ["-XMP-crs:Exposure2012=1", "-XMP-tiff:Orientation#=6", "-XMP:Label=Red"]
    run_exiftool(*written, photo_directory / "a&b.xmp")
    write_sidecars([make_result(photo)])
    assert read_tags(sidecar) == {"Rating": 4, "Label": "Red"}
    assert read_tags(photo_directory / "a&b.dng.xmp").keys() >= {"Exposure2012", "Orientation"}
