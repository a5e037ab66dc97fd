"""SigLIP text prompts for faces with and without each trait."""

from typing import NamedTuple


class Contrast(NamedTuple):
    positive: list[str]
    negative: list[str]
    depends_on_scene: bool = False
    """Whether the trait changes with the background and lighting of the same person."""
    zero_point: float = 0
    unit_point: float = 1
    """The raw values, on the scale that suits most traits, that map to 0 and to 1."""


def expand_subjects(*descriptions: str) -> list[str]:
    """Return each description for each subject noun, so that the subject cancels out."""
    return [f"{subject} {text}" for text in descriptions for subject in ("person", "man", "woman")]


CONTRASTS = {
    "smile": Contrast(
        expand_subjects("smiling", "with a big happy smile"),
        expand_subjects("with a neutral expression", "with a serious expression"),
    ),
    "glasses": Contrast(
        expand_subjects("wearing glasses", "wearing spectacles"),
        expand_subjects("looking ahead", "with clear eyes"),
        zero_point=-0.25,
        unit_point=0.6,
    ),
    "facial-hair": Contrast(
        ["man with a beard", "man with stubble", "man with a moustache"],
        ["clean-shaven man", "man with a smooth chin", "man"],
        zero_point=0.25,  # Outside the studio, any chin's shadow scores above 0.
        unit_point=1.05,
    ),
    "long-hair": Contrast(
        expand_subjects("with long hair", "with long flowing hair"),
        expand_subjects("with short hair", "with short cropped hair"),
    ),
    "fair-hair": Contrast(
        expand_subjects("with blond hair", "with light hair"),
        expand_subjects("with black hair", "with dark brown hair"),
    ),
    "red-hair": Contrast(
        expand_subjects("with red hair", "with ginger hair"),
        expand_subjects("with brown hair", "with blond hair", "with black hair"),
    ),
    "curly-hair": Contrast(
        expand_subjects("with curly hair", "with wavy hair"),
        expand_subjects("with straight hair", "with sleek hair"),
    ),
    "fringe": Contrast(
        expand_subjects("with bangs", "with a fringe covering the forehead"),
        expand_subjects("with a bare forehead", "with hair swept back"),
    ),
    "bare-scalp": Contrast(
        expand_subjects("with a bald head", "with a shaved head"),
        expand_subjects("with thick hair", "with short hair"),
    ),
    "make-up": Contrast(
        expand_subjects("wearing heavy makeup", "wearing lipstick and eyeliner"),
        expand_subjects("with a bare natural face", "with a plain face"),
    ),
    "headwear": Contrast(
        expand_subjects("wearing a hat", "wearing a cap", "wearing a headscarf"),
        expand_subjects("with short hair", "with long hair"),
    ),
    "jewellery": Contrast(
        expand_subjects("wearing earrings", "wearing jewelry"),
        expand_subjects("looking ahead", "with a plain face"),
    ),
    "heavy-brows": Contrast(
        expand_subjects("with thick eyebrows", "with bushy dark eyebrows"),
        expand_subjects("with thin eyebrows", "with faint eyebrows"),
    ),
    "averted-gaze": Contrast(
        expand_subjects("looking away", "looking to the side", "looking down"),
        expand_subjects("looking at the camera", "staring straight at the viewer"),
    ),
    "bright-light": Contrast(
        expand_subjects("in bright light", "in high-key lighting"),
        expand_subjects("in dim light", "in low-key lighting with deep shadows"),
        depends_on_scene=True,
    ),
    "black-and-white": Contrast(
        expand_subjects("in black and white", "in monochrome"),
        expand_subjects("in color", "in natural colors"),
    ),
    "outdoors": Contrast(
        expand_subjects("outdoors", "in a park", "on a street"),
        expand_subjects("in a studio", "against a plain wall", "indoors"),
        depends_on_scene=True,
        zero_point=0.4,  # Any room scores higher than the studio.
        unit_point=1.4,
    ),
}

_WRINKLE_PAIRS = [(f"old {who} with wrinkles", f"young {who}") for who in ("man", "woman")]
_GLASSES_PAIRS = [(f"{who} wearing thick glasses", who) for who in ("man", "woman")]

CONFOUNDERS = {"glasses": _WRINKLE_PAIRS, "facial-hair": _WRINKLE_PAIRS + _GLASSES_PAIRS}
"""For each trait, pairs of prompts that differ only in a feature often mistaken for it."""

HEAD_TURN_CONTRAST = Contrast(
    expand_subjects("with the head turned to the side"),
    expand_subjects("facing the camera head-on"),
)
"""The prior direction of `turned-head` in the trait basis. The studio photos are all frontal."""
