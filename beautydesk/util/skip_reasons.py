"""Reasons for skipping a file. Each member's value is the text shown to the user."""

from enum import StrEnum

MAX_MEGAPIXELS = 250


class SkipReason(StrEnum):
    NO_FACE = "no face found"
    CLIP = "a video, from which stills can be saved"
    EMPTY = "the file is empty"
    DAMAGED = "the file is damaged or cut off"
    NOT_A_PICTURE = "not a picture in a format that can be read"
    UNKNOWN_RAW = "a kind of camera RAW that cannot be read"
    TOO_LARGE = f"it is over the limit of {MAX_MEGAPIXELS} megapixels"
    CLOUD_ONLY = "it is kept in the cloud; download it to this computer first"
    FORGOTTEN = "a forgotten folder; open it by itself to bring it back"


def format_os_error(error: OSError) -> str:
    """Return the message of `error` in lower case, for use as a skip reason."""
    return (error.strerror or str(error)).lower()
