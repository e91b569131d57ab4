"""What the tap needs of the chat in which its forks are opened."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from toolchat.sessions.info import SessionInfo
from toolchat.ui.screens.step_actions import Preparation


@dataclass(frozen=True)
class Handover:
    """A session to go on in, in the chat."""

    info: SessionInfo
    message: str | None = None
    asks_model: bool = True
    """If the session awaits a reply, the model is asked at once."""
    picks_model: bool = False
    prepare: Preparation | None = None


class ChatLink(Protocol):
    async def open_in_chat(self, handover: Handover) -> None:
        """Show the chat and go on there, or raise ToolchatError. It runs as an action."""

    def require_idle_chat(self) -> None:
        """Raise ToolchatError if a turn is running in the chat."""

    def show_chat(self) -> None: ...

    def showing_tap(self, who_waits: str) -> AbstractAsyncContextManager[None]:
        """Show the tap for a question, and afterwards the chat again if that was shown."""
