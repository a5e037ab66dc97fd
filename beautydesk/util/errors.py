"""Expected failures, as opposed to bugs. Each has a one-line message for the user."""

from beautydesk.util.skip_reasons import SkipReason


class UserError(Exception):
    """An error that the user can fix: a bad file, a full disk, a missing model.

    Arguments after the first are details, which a dialog shows on separate lines.
    """

    def __str__(self) -> str:
        return " ".join(self.args)


class UnreadablePhotoError(UserError):
    """A photo cannot be read. The message is only the reason; the caller adds the path."""


class InvalidPhotoError(UnreadablePhotoError):
    """The file's content is invalid. The failure is cached until the file changes."""

    def __init__(self, reason: SkipReason) -> None:
        super().__init__(reason)
        self.reason = reason


class PhotoUnavailableError(UnreadablePhotoError):
    """The file cannot be accessed for a reason other than its content. A retry may succeed."""


class ModelUnavailableError(UserError):
    """A model is not on disk and cannot be downloaded."""

    def __init__(self, message: str, optional: bool) -> None:
        super().__init__(message)
        self.optional = optional
        """Whether the classic features can be used as a fallback."""


class CorruptLibraryError(UserError):
    """The library database cannot be opened. `backups.recover_library` restores a backup."""


class CacheMissError(UserError):
    """A face's crop was removed from the cache while it was in use."""

    def __init__(self) -> None:
        super().__init__("The face’s crop is no longer in the cache. Open its folder again.")


class ConcurrentErasureError(UserError):
    """The task started before an erasure, so its results must not be stored."""

    def __init__(self) -> None:
        super().__init__("A folder or a profile was erased while this task was running. Try again.")


class Cancelled(Exception):
    """Raised by a progress callback to cancel the task that called it."""
