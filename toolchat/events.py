"""Everything that can happen in a session.

The UI, `run`, the store, replay and export all consume these. Their names and fields are public,
through `run --json` and the JSON export: add fields with defaults, and never rename one.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from toolchat.specs import dotted_name

Ending = Literal["complete", "unconfirmed", "cut", "refused", "failed", "cancelled"]
CallState = Literal["done", "failed", "invalid", "not_run", "denied", "cancelled", "skipped", "unknown"]
Outcome = Literal["done", "limit", "failed", "cancelled"]
Level = Literal["info", "warning", "error"]
FAILED_STATES = ("failed", "invalid", "unknown")


@dataclass(frozen=True, kw_only=True)
class Call:
    number: int
    """Unique in its session, which a server's ids are not."""
    index: int = 0
    id: str
    name: str
    namespace: str = ""
    arguments: str
    """As they came, broken or not."""
    style: Literal["json", "custom", "marker"] = "json"
    cut: bool = False
    opaque: dict[str, Any] = field(default_factory=dict)

    @property
    def tool(self) -> str:
        return dotted_name(self.name, self.namespace)


@dataclass(frozen=True)
class Media:
    media_type: str
    base64: str
    name: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cached: int = 0
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        tokens = (self.input + other.input, self.output + other.output, self.cached + other.cached)
        return Usage(*tokens, sum(costs) if costs else None)


class Event:
    pass


class Passing(Event):
    """Shown but not stored: a later event holds the whole of it."""


@dataclass(frozen=True)
class TextDelta(Passing):
    text: str


@dataclass(frozen=True)
class ReasoningDelta(Passing):
    text: str


@dataclass(frozen=True)
class CallStarted(Passing):
    """Comes again if the name arrives late."""

    call: int
    index: int
    name: str


@dataclass(frozen=True)
class ArgumentsDelta(Passing):
    call: int
    text: str


DELTAS = (TextDelta, ReasoningDelta, ArgumentsDelta)


@dataclass(frozen=True)
class CallProgress(Passing):
    call: int
    text: str


@dataclass(frozen=True)
class SavingChanged(Passing):
    problem: str
    """Empty once saving has resumed."""


@dataclass(frozen=True)
class TurnStarted(Event):
    text: str | None
    """None when the previous turn is retried or goes on."""


@dataclass(frozen=True)
class NoteAdded(Event):
    """Something that the model is told between turns."""

    text: str


@dataclass(frozen=True)
class Notice(Event):
    """Something that only the user is told."""

    text: str
    level: Level = "info"
    offer: str = ""
    """A command that would help, such as `/api text`."""


@dataclass(frozen=True, kw_only=True)
class RequestSent(Event):
    url: str
    api: str
    model: str
    first_call: int
    body: list[str | tuple[int, int]]
    """New pieces of the JSON, and (start, count) runs of the previous request's pieces."""


@dataclass(frozen=True)
class StreamReceived(Event):
    chunks: list[tuple[float, str]]
    """Seconds since the request, and the raw lines that had arrived by then."""


@dataclass(frozen=True, kw_only=True)
class ReplyEnded(Event):
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: Ending = "complete"
    problem: str = ""
    origin: str = ""
    """The API, server and model. Opaque data goes back only there."""
    opaque: dict[str, Any] = field(default_factory=dict)
    hosted: list[tuple[str, str]] = field(default_factory=list)
    """The name and details of each tool that the provider ran itself."""
    usage: Usage | None = None
    first_token_seconds: float | None = None
    seconds: float = 0

    @property
    def broken_off(self) -> bool:
        return self.ending in ("failed", "cancelled")


@dataclass(frozen=True)
class CallTyped(Event):
    """A call from the user, with no model."""

    call: Call


@dataclass(frozen=True)
class CallReady(Event):
    call: int
    tool: str
    effect: str
    arguments: dict[str, Any]
    guess: str = ""
    """How a loosely spelled call was read."""


@dataclass(frozen=True)
class CallDecided(Event):
    call: int
    approved: bool
    by: str
    edited: dict[str, Any] | None = None


@dataclass(frozen=True)
class CallRunning(Event):
    call: int
    effect: str
    fingerprint: str
    """Equal for calls that repeat each other."""


@dataclass(frozen=True)
class CallEnded(Event):
    call: int
    state: CallState
    shown: str
    """What the model reads."""
    whole: str | None = None
    """The result before it was cut, if it was."""
    media: list[Media] = field(default_factory=list)
    seconds: float = 0
    debug: str = ""
    """The traceback and what the plugin printed. The model never reads it."""

    @property
    def result(self) -> str:
        return self.shown if self.whole is None else self.whole


@dataclass(frozen=True)
class ToolsLoaded(Event):
    names: list[str]


@dataclass(frozen=True)
class ContextTrimmed(Event):
    """Counts from the start of the history."""

    dropped_entries: int
    shortened_entries: int


@dataclass(frozen=True)
class TurnEnded(Event):
    outcome: Outcome
    message: str = ""


class Record(NamedTuple):
    at: float
    event: Event
