"""The traits that describe a taste. None is a person's race, sex or age."""

from typing import NamedTuple


class Trait(NamedTuple):
    name: str
    """The identifier that `explain --format json` prints."""
    topic: str
    """A neutral name for the trait, independent of the preferred direction."""
    high_text: str
    """The phrase for a high value, which can follow "You favour"."""
    low_text: str | None = None
    """The phrase for a low value, or None if a low value only means absence."""
    no_effect_text: str | None = None
    """The sentence for a negligible effect. Only commonly expected traits have one."""

    def format_label(self, value: float) -> str:
        """Return the label for a face: `high_text` if `value` is positive, else its opposite."""
        return (
            self.high_text if value > 0 else self.low_text or f"without {self.high_text}"
        ).capitalize()


EMBEDDING_TRAITS = (
    Trait("smile", "smiles", "a smile", "a serious look", "Smiles make no difference."),
    Trait("glasses", "glasses", "glasses", no_effect_text="Glasses make no difference."),
    Trait(
        "facial-hair",
        "facial hair",
        "facial hair",
        no_effect_text="Facial hair makes no difference.",
    ),
    Trait(
        "long-hair",
        "the length of hair",
        "long hair",
        "short hair",
        "The length of hair makes no difference.",
    ),
    Trait("fair-hair", "hair colour", "fair hair", "dark hair"),
    Trait("red-hair", "red hair", "red hair"),
    Trait("curly-hair", "curls", "curly hair", "straight hair"),
    Trait("fringe", "fringes", "a fringe"),
    Trait("bare-scalp", "bare scalps", "a bare scalp"),
    Trait("make-up", "make-up", "make-up", no_effect_text="Make-up makes no difference."),
    Trait("headwear", "headwear", "headwear"),
    Trait("jewellery", "jewellery", "jewellery"),
    Trait("heavy-brows", "the weight of the brows", "heavy brows", "fine brows"),
    Trait("averted-gaze", "the gaze", "an averted gaze"),
    Trait("bright-light", "the light", "bright light", "dim light"),
    Trait("black-and-white", "black and white", "black and white"),
    Trait("outdoors", "the setting", "an outdoor setting"),
)
"""Predicted from the embedding."""

PROPORTION_TRAITS = (
    Trait("wide-jaw", "the jaw", "a wide jaw", "a narrow jaw"),
    Trait("long-face", "the face's shape", "a long face", "a round face"),
    Trait("long-chin", "the chin", "a long chin", "a short chin"),
    Trait("large-eyes", "the size of the eyes", "large eyes", "small eyes"),
    Trait("wide-set-eyes", "the spacing of the eyes", "wide-set eyes", "close-set eyes"),
    Trait("high-brows", "the height of the brows", "high brows", "low brows"),
    Trait("wide-nose", "the nose", "a wide nose", "a narrow nose"),
    Trait("full-lips", "the lips", "full lips", "thin lips"),
    Trait("turned-head", "the pose", "a turned head"),
)
"""Measured from the landmarks."""

TRAITS = EMBEDDING_TRAITS + PROPORTION_TRAITS
GROUP_NAMES = SEX, SKIN_TONE = "sex", "skin-tone"
"""These are no traits. A profile can only ignore them."""
SMILE_INDEX = [trait.name for trait in EMBEDDING_TRAITS].index("smile")
HEAD_TURN_INDEX = [trait.name for trait in PROPORTION_TRAITS].index("turned-head")
