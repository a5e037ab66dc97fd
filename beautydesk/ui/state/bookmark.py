"""The user's navigation state in a profile, persisted for the next start."""

from contextlib import suppress

from beautydesk.actions.session import Session
from beautydesk.util.errors import UserError


class Bookmark:
    """A key-value store whose writes are buffered, so that they never delay a decision."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pending: dict[str, list[str]] = {}

    def set_values(self, **values: list[str]) -> None:
        """Buffer `values` until `save_pending`. The keyword names are the stored keys."""
        self._pending |= values

    def get_values(self, key: str) -> list[str]:
        """Return the pending or stored list for `key`, or an empty list."""
        return list((self._session.bookmark | self._pending).get(key, []))

    def save_pending(self) -> None:
        # A write error is ignored: this is not a decision, and the next decision will report it.
        with suppress(UserError):
            self._session.update_bookmark(self._pending)
        self.discard_pending()

    def discard_pending(self) -> None:
        self._pending = {}
