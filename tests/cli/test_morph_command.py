import shutil

import click
import pytest
from PIL import Image

from beautydesk.actions import morph_photo
from beautydesk.cli.morph import morph
from beautydesk.culling import exclusion_rules
from beautydesk.culling.exclusion_rules import Exclusion, ExclusionReason
from beautydesk.photos import encode
from beautydesk.util.errors import UserError
from tests.helpers import SAMPLES, load_sample, read_pixels, run_command


def test_morph_writes_whole_photo_and_protects_other_files(workspace, photo_directory, monkeypatch):
    photo, other = (shutil.copy(source, photo_directory) for source in SAMPLES[:2])
    for target in (photo, other):
        run_command("morph", photo, "--amount", 1, "--output", target, expected_status=1)
    assert [path.read_bytes() for path in sorted(photo_directory.iterdir())] == [
        p.read_bytes() for p in SAMPLES[:2]
    ]
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for amount in (0, -0.5):
        arguments = "morph", photo, "--amount", amount, "--output", photo_directory / "out.png"
        assert "sympy" not in run_command(*arguments).stderr  # Its import doubles the start-up.
        assert (read_pixels(photo_directory / "out.png") != read_pixels(photo)).any() == bool(
            amount
        )


def test_still_is_replaced_only_with_force(workspace, photo_directory):
    still = encode.encode_jpeg(read_pixels(SAMPLES[1]).astype("uint8"), encode.NO_CREDITS)
    (target := photo_directory / "still.jpg").write_bytes(still)
    arguments = [str(SAMPLES[0]), "--set", "smile=0", "--output", str(target)]
    with pytest.raises(UserError, match="not an earlier morph"):
        morph.main(arguments, standalone_mode=False)
    assert target.read_bytes() == still
    morph.main([*arguments, "--force"], standalone_mode=False)
    assert encode.is_morph_output(target)


def test_set_needs_no_amount_and_all_faces_skips_excluded(workspace, photo_directory, monkeypatch):
    def get_changed_halves(*options):
        files = [str(photo_directory / "two.png"), "--output", str(photo_directory / "out.png")]
        morph.main([*files, *options], standalone_mode=False)
        changed = read_pixels(photo_directory / "out.png") != read_pixels(
            photo_directory / "two.png"
        )
        return changed[:, :640].any(), changed[:, 640:].any()

    group_image = Image.new("RGB", (1200, 640), "white")
    group_image.paste(load_sample(2))
    group_image.paste(load_sample(3).resize((500, 500)), (680, 100))
    group_image.save(photo_directory / "two.png")
    assert get_changed_halves("--set", "smile=0") == (False, False)
    assert get_changed_halves("--set", "smile=1", "--face", "2") == (False, True)
    assert get_changed_halves("--set", "jaw=-1", "--set", "light=1", "--all-faces") == (True, True)
    monkeypatch.setattr(
        morph_photo,
        "find_exclusions",
        lambda _, __, faces, *___: [Exclusion(faces[0], ExclusionReason.NOT_A_PERSON)],
    )
    assert get_changed_halves("--set", "smile=1", "--all-faces") == (False, True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "--amount, --set"),
        ("--set ears=1", "Unknown slider “ears” in --set. The sliders are smile"),
        ("--set smile", "needs a number"),
        ("--set smile=2", "from -1 to 1"),
        ("--set smile=nan", "from -1 to 1"),
        ("--amount 1 --face 1 --all-faces", "not both"),
    ],
)
def test_invalid_option_is_named_in_error(photo_directory, options, expected):
    arguments = [str(SAMPLES[0]), "--output", str(photo_directory / "out.png"), *options.split()]
    with pytest.raises((UserError, click.UsageError), match=expected):
        morph.main(arguments, standalone_mode=False)


def test_excluded_face_is_not_morphed(workspace, photo_directory, monkeypatch):
    monkeypatch.setattr(exclusion_rules, "NOT_A_PERSON_MARGIN", -1)
    arguments = [str(SAMPLES[0]), "--amount", "1", "--output", str(photo_directory / "out.png")]
    with pytest.raises(UserError, match="does not look like a person"):
        morph.main(arguments, standalone_mode=False)
    assert not list(photo_directory.iterdir())
