"""The failures that toolchat expects. Any other exception is a bug, and goes to the log."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` would wait for the events.
    from toolchat.core.events import Media


class ToolchatError(Exception):
    """A failure that the user reads as a sentence or two: the cause, then the remedy."""

    exit_status = 1


class ConfigError(ToolchatError):
    """The usage or the configuration is wrong."""

    exit_status = 2


class SessionBusyError(ToolchatError):
    """Another toolchat is writing to the session."""

    def __init__(self, session_id: str) -> None:
        super().__init__(
            f"Session {session_id} is open in another toolchat. "
            f"Read it with `toolchat sessions show {session_id}`, "
            f"or go on in a copy made by `toolchat sessions fork {session_id}`."
        )


class CallError(Exception):
    """A call is invalid or has failed. The message is for the model, `debug` for the developer."""

    def __init__(
        self,
        message: str,
        debug: str = "",
        outcome: str = "",
        *,
        faults: Sequence[str] = (),
        media: Sequence["Media"] = (),
        did_not_run: bool = False,
    ) -> None:
        super().__init__(message)
        self.debug = debug
        self.outcome = outcome
        """These are the tool's few words for the user, as in a `ToolResult`."""
        self.faults = list(faults)
        self.media = list(media)
        self.did_not_run = did_not_run
        """The call is known not to have reached its tool."""
