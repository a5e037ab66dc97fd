import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.exchange.ratings_file import read_ratings
from beautydesk.exchange.scales import Scale, infer_scale, rating_to_bin
from beautydesk.exchange.spreadsheet import unescape_formula, write_table
from beautydesk.photos.names import PhotoNameResolver
from beautydesk.util.errors import UserError
from tests.helpers import parse_csv


def load_ratings(tmp_path, text, scale=None):
    (tmp_path / "r.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_ratings(tmp_path / "r.csv", scale, PhotoNameResolver(tmp_path).count_matching_words)


def read_rating_pairs(tmp_path, text):
    return [(row.image, row.rating) for row in load_ratings(tmp_path, text).rows]


def make_csv(ratings, heading="rating"):
    return f"image,{heading}\n" + "".join(f"{n}.jpg,{value}\n" for n, value in enumerate(ratings))


def get_bins(ratings):
    return [rating_to_bin(row.rating) for row in ratings.rows]


@pytest.mark.parametrize(
    "text",
    [
        "image,rating\na.jpg,7.5\nb.jpg,3\n",
        "image;rating\na.jpg;7,5\nb.jpg;3\n",
        'image,rating\na.jpg,"7,5"\nb.jpg,3',
        "image\trating\na.jpg\t7.5\nb.jpg\t3\n",
        "\ufeffimage,rating\r\na.jpg,7.5\r\nb.jpg,3\r\n",
        " Rating , IMAGE ,note\n7.5, a.jpg ,x\n3,b.jpg\n",
        "My faces, 2020;;\n;;\nimage;rating;\n\na.jpg;7,5;\n;;\nb.jpg;3;\n\n",
        "sep=;\rimage;rating\ra.jpg;7.5\rb.jpg;3\r",
        "File,Score\na.jpg,7.5\nunrated.jpg,\nc.jpg,NaN\nb.jpg,3\nshort.jpg\n",
        "filename,stars\na.jpg,7.5\nb.jpg,3\n",
        "rank,path,face,score,taste,rating\n1,a.jpg,1,2,2,7.5\n2,b.jpg,1,1,1,3\n",
        "image\trating\r\na.jpg\t7.5\r\nb.jpg\t3\r\n".encode("utf-16"),
        "image,rating\na.jpg,7.5\nb.jpg,3\n".encode("utf-16-le"),
    ],
)
def test_spreadsheet_csv_dialects_are_parsed(tmp_path, text):
    assert read_rating_pairs(tmp_path, text) == [("a.jpg", 7.5), ("b.jpg", 3)]


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("image,rating\na.jpg,7,5\n", "row 2 has more cells"),
        ("image,rating\na.jpg,1\n\nb.jpg,nice\n", "row 4 has the rating “nice”"),
        ("image,rating\na.jpg,\n", "no ratings"),
        ("image,rating\na.jpg,inf\n", "row 2"),
        ("image,rating\na.jpg,1e999\n", "row 2"),
        ("image,rating\n,4\n", "row 2 names no image"),
        ('image,rating\na.jpg,950\nb.jpg,"1,250"\n', "row 3 could mean thousands"),
        ("image;rating\na.jpg;950,5\nb.jpg;1.250\n", "row 3 could mean thousands"),
        ("image,rating,rating\na.jpg,1,2\n", "two columns"),
        ("name,score\na.jpg,1\n", "headings “image” and “rating”"),
        ("image,rating\n", "no ratings"),
        (b"PK\x03\x04", "workbook"),
        (make_csv([2, 9, 77, 4, 5]), r"Row 4 has 77, far outside the other ratings \(2 to 9\)"),
        (make_csv([3, 3, 3, 33]), "Row 5 has 33"),
        (make_csv([20, 35, 850, 60, 75, 90, 95]), "Row 4 has 850"),
        (make_csv([-40, *range(1, 11), *range(1, 11), 88]), "Row 2 has -40.*Row 23 has 88"),
        ("image,rating,rank,bin,id\na.jpg,7,1,12,x\n", "row 2 has the bin “12”"),
        ("image,rating,rank,bin,id\na.jpg,12,1,7,x\n", "Row 2 has 12, outside"),
    ],
)
def test_invalid_or_ambiguous_table_is_rejected(tmp_path, text, expected_error):
    with pytest.raises(UserError, match=expected_error):
        read_rating_pairs(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("José.jpg", "cp1252"),
        ("Müller’s café.jpg", "cp1252"),
        ("Åsa på ön.jpg", "mac_roman"),
        ("Łódź.jpg", "cp1250"),
        ("Наташа.jpg", "cp1251"),
        ("写真.jpg", "cp932"),
        ("é 顔.jpg", "utf-16"),
    ],
)
def test_names_are_decoded_from_excel_code_pages(tmp_path, name, encoding):
    (tmp_path / name).touch()
    assert read_rating_pairs(tmp_path, f"image;rating\r\n{name};7\r\n".encode(encoding)) == [
        (name, 7)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_name_of_a_missing_photo_is_decoded(tmp_path, encoding):
    name = "Маша.jpg"  # Its UTF-8 is also plausible text in code page 932.
    text = f"image,rating\na.jpg,7.5\n{name},3\n".encode(encoding)
    assert read_rating_pairs(tmp_path, text) == [("a.jpg", 7.5), (name, 3)]


@pytest.mark.parametrize(
    ("text", "scale", "expected"),
    [
        (make_csv([1, 2, 3, 4, 5]), "1 to 5", [1, 3, 6, 8, 10]),
        (make_csv([3, 4, 4.5]), "1 to 5", [6, 8, 9]),
        (make_csv([0, 1, 5], "stars"), "1 to 5", [1, 10]),
        (make_csv([0, 2, 5]), "0 to 5", [1, 5, 10]),
        (make_csv([2, 3, 3, 2, 9]), "1 to 10", [2, 3, 3, 2, 9]),
        (make_csv([0, 0, 0, 0, 0, 0, 1]), "0 to 1", [1, 1, 1, 1, 1, 1, 10]),
        (make_csv([5, 20, 40, 60, 70, 95]), "5 to 95", [1, 3, 5, 7, 8, 10]),
        ("rank,path,face,score\n1,a.jpg,1,4.2\n2,b.jpg,2,2.9\n", "1 to 10", [4, 3]),
        ("image,rating,rank,bin,face,id\na,4,1,4,1,x\nb,0.7,2,1,1,y\n", "1 to 10", [4, 1]),
    ],
)
def test_scale_is_inferred(tmp_path, text, scale, expected):
    ratings = load_ratings(tmp_path, text)
    assert (str(ratings.scale), get_bins(ratings)) == (scale, expected)


def test_explicit_scale_overrides_inference(tmp_path):
    assert get_bins(load_ratings(tmp_path, make_csv([1, 2, 5]), Scale.from_string("1-10"))) == [
        1,
        2,
        5,
    ]
    assert get_bins(load_ratings(tmp_path, make_csv([-3, 1, 3]), Scale.from_string("-3-3"))) == [
        1,
        7,
        10,
    ]
    assert get_bins(
        load_ratings(tmp_path, make_csv([2, 9, 77, 4]), Scale.from_string("0-100"))
    ) == [1, 2, 8, 1]
    with pytest.raises(UserError, match="Row 3 has 7, outside the scale of 1 to 5"):
        load_ratings(tmp_path, make_csv([1, 7]), Scale.from_string("1-5"))
    for text in ("5", "5-1", "3-3", "one-five", ""):
        with pytest.raises(UserError, match="not a scale"):
            Scale.from_string(text)


@pytest.mark.parametrize(
    ("rating", "bin", "expected", "note"),
    [(6.1, 2, 2, "The bin was"), (2, 6, 2, "The rating was"), (6.1, 7, 6, "The rating was")],
)
def test_edited_export_conflict_is_resolved_and_reported(tmp_path, rating, bin, expected, note):
    header = "image,rating,rank,bin,face,id\n"
    ratings = load_ratings(tmp_path, f"{header}c,4,3,4,1,z\nb,{rating},2,{bin},1,y\na,8,1,8,1,x\n")
    assert get_bins(ratings) == [4, expected, 8]
    assert ratings.notes[0].startswith("Row 3")
    assert note in ratings.notes[0]


def test_an_export_of_20_000_faces_is_read(tmp_path):
    rows = (f"{n}.jpg,{10 - n // 2000},{n + 1},{10 - n // 2000},1,{n}\n" for n in range(20_000))
    assert (
        len(load_ratings(tmp_path, "image,rating,rank,bin,face,id\n" + "".join(rows)).rows)
        == 20_000
    )


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_ratings_map_monotonically_to_valid_bins(ratings):
    scale = infer_scale(ratings)
    bins = [rating_to_bin(scale.to_ten_point(rating)) for rating in sorted(ratings)]
    assert bins == sorted(bins)
    assert 1 <= bins[0] <= bins[-1] <= 10


@given(st.text("=+-@'\t\r\n ;,\"a1", min_size=1))
def test_formula_escaping_round_trips(name):
    write_table(stream := io.StringIO(), ["image", "rating"], [[name, 1]])
    cell = parse_csv(stream.getvalue())[0]["image"]
    assert cell[0] not in "=+-@\t\r"
    assert unescape_formula(cell) == name
