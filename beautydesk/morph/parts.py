"""The named sliders of a natural morph."""

from enum import StrEnum


class Part(StrEnum):
    """A named slider. The value is its name on the command line."""

    SMILE = "smile"
    EYES = "eyes"
    BROWS = "brows"
    NOSE = "nose"
    LIPS = "lips"
    TEETH = "teeth"
    JAW = "jaw"
    SKIN = "skin"
    FACIAL_HAIR = "facial-hair"
    MAKE_UP = "make-up"
    LIGHT = "light"

    @property
    def heading(self) -> str:
        return "Facial hair" if self is Part.FACIAL_HAIR else self.capitalize()


ENDPOINT_LABELS = {
    Part.SMILE: ("a more serious look", "more of a smile"),
    Part.EYES: ("smaller eyes", "larger, brighter eyes"),
    Part.BROWS: ("lower, finer brows", "higher, fuller brows"),
    Part.NOSE: ("a smaller nose", "a larger nose"),
    Part.LIPS: ("thinner lips", "fuller lips"),
    Part.TEETH: ("duller teeth", "brighter teeth"),
    Part.JAW: ("a narrower jaw", "a wider jaw"),
    Part.SKIN: ("more textured skin", "smoother skin"),
    Part.FACIAL_HAIR: ("fainter facial hair", "denser facial hair"),
    Part.MAKE_UP: ("less make-up", "more make-up"),
    Part.LIGHT: ("harder light", "better light"),
}
"""The effect of each slider at -1 and at 1."""

LOWER_FACE_PARTS = (Part.SMILE, Part.NOSE, Part.LIPS, Part.TEETH, Part.JAW, Part.FACIAL_HAIR)
"""The sliders that are unavailable if the mouth is covered."""

UNAVAILABLE_REASONS = {
    **dict.fromkeys(LOWER_FACE_PARTS, "The mouth is covered"),
    Part.TEETH: "No teeth show",
    Part.FACIAL_HAIR: "No facial hair shows",
}
