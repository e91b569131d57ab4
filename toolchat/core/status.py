"""Events that tell a front end to look again. They are neither stored nor printed as JSON."""

from dataclasses import dataclass

from toolchat.core.events import Event, LiveEvent
from toolchat.core.traffic import TrafficLine


class StatusEvent(LiveEvent):
    """The state of a workspace or a conversation has changed."""


@dataclass(frozen=True)
class ToolsChanged(StatusEvent):
    """A namespace has come, gone or finished loading, or a tool was switched on or off."""


@dataclass(frozen=True)
class SettingsChanged(StatusEvent):
    """The server, the next turn's controls, the ask level or a limit has changed."""


@dataclass(frozen=True)
class SessionOpened(StatusEvent):
    """The conversation has moved to another session, in which `past` had already happened."""

    past: list[Event]


@dataclass(frozen=True)
class ModelProgress(StatusEvent):
    """The local model is downloading or loading. The text is None once that is over."""

    text: str | None


@dataclass(frozen=True)
class CallOutput(StatusEvent):
    """A running call has printed more. All that ends up in its `debug` comes this way first."""

    call: int
    text: str


@dataclass(frozen=True)
class CallTraffic(StatusEvent):
    """A running MCP call has more lines. All that ends up in its `traffic` comes this way first."""

    call: int
    lines: list[TrafficLine]


@dataclass(frozen=True)
class OfferingsChanged(StatusEvent):
    """An MCP server has listed its resources, its prompts or an argument's values."""
