"""What an MCP server and toolchat say to each other, and what the server says besides."""

from dataclasses import dataclass
from typing import Literal

TrafficKind = Literal["sent", "received", "log", "stderr", "stdout", "omitted"]


@dataclass(frozen=True)
class TrafficLine:
    """A JSON-RPC frame, a log message, a printed line, or a count of those that were not kept."""

    at: float
    """This is the time, in Unix seconds."""
    kind: TrafficKind
    text: str
    """The text is masked, and cut to a limit."""
