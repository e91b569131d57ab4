"""A session's base: the request of another program that its own requests extend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.sdk.exact_json import read_json

if TYPE_CHECKING:
    from toolchat.dialects.base import Dialect


@dataclass(frozen=True)
class Base:
    api: str
    text: str
    entries: int
    """The body stands for this many entries at the start of the history."""

    def read_body(self) -> Json:
        """Parse the text, or raise ToolchatError. An imported session can have any text here."""
        try:
            body = read_json(self.text)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise ToolchatError(
                "This session cannot go on from the program's request, which is not a JSON object."
            )
        return body

    def find_dialect(self) -> "Dialect":
        # Most commands that read sessions need no dialect, and need not wait for this import.
        from toolchat.dialects import DIALECTS

        dialect = DIALECTS.get(self.api)
        if dialect is None or not dialect.has_native_tools:
            raise ToolchatError(f"This session's request is for an unknown API, {self.api!r}.")
        return dialect

    def to_event(self) -> ev.RequestLoaded:
        return ev.RequestLoaded(api=self.api, body=self.text, entries=self.entries)


def sets_base(event: ev.Event) -> bool:
    if isinstance(event, ev.RequestSent):
        return event.sender != "toolchat"
    return isinstance(event, ev.RequestLoaded)


class BaseTracker:
    """Follows a session's events to its latest base, and to what the user has changed in that."""

    def __init__(self) -> None:
        self.descriptions: dict[str, str] = {}
        """The user has given these descriptions to the base's tools, by name."""
        self._api = ""
        self._entries = 0
        self._pieces: list[str] | None = None

    @property
    def has_base(self) -> bool:
        return self._pieces is not None

    @property
    def base(self) -> Base | None:
        if self._pieces is None:
            return None
        return Base(self._api, "".join(self._pieces), self._entries)

    def apply(self, event: ev.Event, last_request: list[str], entry_count: int) -> None:
        """Call this before a request's difference is applied to `last_request`, in place."""
        match event:
            case ev.RequestLoaded():
                self._set(event.api, [event.body], event.entries)
            case ev.RequestSent() if sets_base(event):
                # A tap records thousands of these, so none is copied until it has to be.
                self._set(event.api, last_request, entry_count)
            case ev.RequestSent() if self._pieces is last_request:
                self._pieces = list(last_request)
            case ev.ToolDescribed(description=str(description)):
                self.descriptions[event.tool] = description
            case ev.ToolDescribed():
                self.descriptions.pop(event.tool, None)

    def _set(self, api: str, pieces: list[str], entries: int) -> None:
        self._api = api
        self._pieces = pieces
        self._entries = entries
