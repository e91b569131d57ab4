"""One conversation of a tapped program, as a front end sees it."""

from collections.abc import Callable
from typing import Protocol

from toolchat.core import events as ev
from toolchat.engine.session_status import SessionStatus


class TappedConversation(Protocol):
    @property
    def id(self) -> str:
        """This is the id of its session."""

    @property
    def title(self) -> str:
        """This is the start of the first message, with enough of it to get past a template."""

    @property
    def model(self) -> str: ...

    @property
    def is_busy(self) -> bool:
        """A reply is on its way, or is held."""

    @property
    def has_failure(self) -> bool:
        """A request or a call has failed, or a call was denied."""

    @property
    def status(self) -> SessionStatus: ...

    async def follow(self, subscriber: Callable[[ev.Event], None]) -> Callable[[], None]:
        """Give a SessionOpened with the past, and then each later event, with no gap or repeat.

        The function that is returned ends that.
        """

    async def flush(self) -> bool:
        """Wait until the session is on the disk, or return False if it cannot be."""
