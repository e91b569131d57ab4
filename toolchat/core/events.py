"""Everything that can happen in a session.

The UI, `run`, the store, replay and export all consume these events. Each one's `kind` and fields
are public, through the store, `run --json` and the JSON export. Add fields with defaults, and
never rename one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar, cast, dataclass_transform

from toolchat.core.names import dotted_name, literal_name
from toolchat.core.traffic import TrafficLine
from toolchat.sdk.api import Effect

CallStyle = Literal["json", "custom", "marker"]
Ending = Literal["complete", "unconfirmed", "cut", "refused", "failed", "cancelled"]
Outcome = Literal["done", "limit", "failed", "cancelled"]
LimitName = Literal["calls", "turn_chars"]
Level = Literal["info", "warning", "error"]
CallState = Literal[
    "done",
    "failed",
    "invalid",
    "not_run",
    "denied",
    "cancelled",
    "skipped",
    "unknown",
    "passed_on",
]
# Only a tool's result is known to be real. A program's is as that program told it to the model.
Answerer = Literal["tool", "stub", "user", "program"]
# The relay asks again by itself after it has denied a program's call.
Sender = Literal["toolchat", "program", "relay"]
FAILED_STATES: tuple[CallState, ...] = ("failed", "invalid", "unknown")


@dataclass(frozen=True, kw_only=True)
class Call:
    """A tool call as the model wrote it. Nothing in it has been checked."""

    number: int
    """The number is unique in its session, which a server's ids are not."""
    index: int = 0
    id: str
    name: str
    namespace: str = ""
    arguments: str
    """The arguments are the text that came, broken or not."""
    style: CallStyle = "json"
    cut: bool = False
    """The reply ended before the call did."""
    opaque: dict[str, Any] = field(default_factory=dict)
    """The server wants this data back with the call, such as a signature."""
    written_as: str = ""
    """If a marker was in a model family's own format, this names it. `arguments` is then JSON."""
    was_in_code: bool = False
    """The marker was in a code block, which was taken for a call and not for an example."""
    is_literal: bool = False
    """The tool is declared, or another program's, so `a__b` in its name does not mean `a.b`."""

    @property
    def tool(self) -> str:
        if self.is_literal:
            return literal_name(self.name, self.namespace)
        return dotted_name(self.name, self.namespace)


@dataclass(frozen=True)
class Media:
    """An image or a document in a result, or a picture that the user attached."""

    media_type: str
    base64: str
    name: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True)
class Usage:
    """Counts of tokens, and their cost in dollars if that is known."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cost: float | None = None
    cache_written: int = 0
    """Like `cached`, this is a part of `input`. Providers charge more for it."""

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        known_costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
            cost=sum(known_costs) if known_costs else None,
            cache_written=self.cache_written + other.cache_written,
        )


class Event:
    """Something that happened. Unless it is a LiveEvent, it is stored."""

    kind: ClassVar[str]
    """This is the event's name on disk and in JSON. It must never change."""

    # A dataclass compiles these three for each class, and the first paint waits for this module.

    def __repr__(self) -> str:
        values = [f"{name}={value!r}" for name, value in vars(self).items()]
        return f"{type(self).__name__}({', '.join(values)})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return _list_compared(self) == _list_compared(other)

    def __hash__(self) -> int:
        return hash(_list_compared(self))


def _list_compared(event: Any) -> tuple[object, ...]:
    return tuple(getattr(event, each.name) for each in fields(event) if each.compare)


_EventType = TypeVar("_EventType", bound=type[Event])


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _event(*, kw_only: bool = False) -> Callable[[_EventType], _EventType]:
    make: Any = dataclass(frozen=True, kw_only=kw_only, repr=False, eq=False)
    return cast(Callable[[_EventType], _EventType], make)


class LiveEvent(Event):
    """An event that is shown but not stored, such as a delta of a reply that is stored whole."""


@_event()
class TextDelta(LiveEvent):
    """The answer has grown."""

    kind = "text_delta"

    text: str


@_event()
class ReasoningDelta(LiveEvent):
    """The reasoning has grown."""

    kind = "reasoning_delta"

    text: str


@_event()
class CallStarted(LiveEvent):
    """A call has begun to stream. The event comes again if the name arrives late."""

    kind = "call_started"

    call: int
    index: int
    name: str


@_event()
class ArgumentsDelta(LiveEvent):
    """A call's arguments have grown."""

    kind = "arguments_delta"

    call: int
    text: str


DELTAS = (TextDelta, ReasoningDelta, ArgumentsDelta)


@_event()
class CallProgress(LiveEvent):
    """A running call has something to show, in place of what it showed before."""

    kind = "call_progress"

    call: int
    text: str
    lines_above: int = 0
    """If the text is the tail of an output, this many lines came before it."""


@_event()
class SavingChanged(LiveEvent):
    """The store has stopped taking events, or takes them again and `problem` is empty."""

    kind = "saving_changed"

    problem: str


@_event()
class TurnStarted(Event):
    """The user has sent a message. With no text, the previous turn is retried or goes on."""

    kind = "turn_started"

    text: str | None
    prompt: str = ""
    """If an MCP server's prompt wrote the text, this is the line that the user typed for it."""


@_event()
class NoteAdded(Event):
    """The model is told something between turns."""

    kind = "note_added"

    text: str
    media: list[Media] = field(default_factory=list)
    attachment: str = ""
    """If the note belongs to the next message, this names its file, resource or prompt."""
    role: Literal["user", "assistant"] = "user"
    """An MCP server's prompt can put words in the model's mouth."""


@_event()
class Notice(Event):
    """The user is told something that the model is not."""

    kind = "notice"

    text: str
    level: Level = "info"
    offer: str = ""
    """This slash command would help, such as `/api text`."""


@_event(kw_only=True)
class RequestSent(Event):
    """A request is on its way to the server."""

    kind = "request_sent"

    url: str
    api: str
    model: str
    first_call: int
    """The first call in the reply gets this number."""
    body: list[str | tuple[int, int]]
    """The body is new pieces of JSON, and (start, count) runs of the previous request's pieces."""
    sender: Sender = "toolchat"


@_event(kw_only=True)
class RequestLoaded(Event):
    """From here on, each request is this body of the user's own, with what has happened since."""

    kind = "request_loaded"

    api: str
    body: str
    entries: int
    """The body stands for this many entries at the start of the history."""


@_event()
class ToolDescribed(Event):
    """The user has given a tool of their own request another description."""

    kind = "tool_described"

    tool: str
    description: str | None
    """With None, the request's own holds again."""


@_event()
class StreamReceived(Event):
    """More of a reply's raw lines have come."""

    kind = "stream_received"

    chunks: list[tuple[float, str]]
    """Each chunk has the seconds since the request, and the raw lines that had come by then."""


@_event(kw_only=True)
class ReplyEnded(Event):
    """A reply is over, whether it is whole or not."""

    kind = "reply_ended"

    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: Ending = "complete"
    problem: str = ""
    origin: str = ""
    """The origin names the API, server and model. Opaque data goes back only there."""
    opaque: dict[str, Any] = field(default_factory=dict)
    hosted: list[tuple[str, str]] = field(default_factory=list)
    """These are the name and details of each tool that the provider ran itself."""
    usage: Usage | None = None
    first_token_seconds: float | None = None
    seconds: float = 0
    paused: bool = False
    """The server stopped in the middle of its own work, and goes on when it is asked again."""
    is_quoted: bool = False
    """It was read from the history in another program's request, so it has no request or stream."""

    @property
    def interrupted(self) -> bool:
        """None of an interrupted reply's calls may run."""
        return self.ending in ("failed", "cancelled")


@_event()
class CallTyped(Event):
    """The user has made a call, with no model."""

    kind = "call_typed"

    call: Call


class Mended:
    """The part of an event that says what was forgiven on the way to a call's validation."""

    call: int
    mends: list[str]
    """Each says one change that was made to the call's name or arguments."""
    schema_mends: list[str]
    """Each says one change that was made to the tool's schema before the model saw it."""

    @property
    def remarks(self) -> list[str]:
        """These lines tell the user what was forgiven in the call itself."""
        return [f"mended: {mend}" for mend in self.mends]

    @property
    def schema_remarks(self) -> list[str]:
        return [f"schema mended: {mend}" for mend in self.schema_mends]


@_event()
class CallReady(Mended, Event):
    """A call has been validated."""

    kind = "call_ready"

    call: int
    tool: str
    effect: Effect
    arguments: dict[str, Any]
    guess: str = ""
    """If the call was loosely spelled, this says how it was read."""
    mends: list[str] = field(default_factory=list)
    schema_mends: list[str] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        guesses = [f"guessed: {self.guess}"] if self.guess else []
        return guesses + super().remarks


@_event()
class CallDecided(Event):
    """A rule or the user has approved or denied a call."""

    kind = "call_decided"

    call: int
    approved: bool
    by: str
    edited: dict[str, Any] | None = None


@_event()
class CallRunning(Event):
    """A call is about to run. If it changes anything, this event is on the disk first."""

    kind = "call_running"

    call: int
    effect: Effect
    fingerprint: str
    """Calls that repeat each other have the same fingerprint."""
    diff: str = ""
    """If the tool's preview is a diff of files that are not secret, this is its text."""
    hinted_effect: Effect | None = None
    """The repeat rule takes this hint of an MCP server in place of `effect`."""


@_event()
class CallPassedOn(Event):
    """A call has reached a tapped program. Only that program knows whether it ran."""

    kind = "call_passed_on"

    call: int
    fault: str = ""
    """If the call does not fit the program's own tools, this says how."""
    is_forgivable: bool = False
    """Validators commonly forgive the fault, such as "3" for 3."""


@_event()
class CallEnded(Mended, Event):
    """A call has its result. It has mends only if it was invalid, and so had no CallReady."""

    kind = "call_ended"

    call: int
    state: CallState
    shown: str
    """This is what the model reads."""
    whole: str | None = None
    """If the result was cut, this is the result before that."""
    media: list[Media] = field(default_factory=list)
    seconds: float = 0
    debug: str = ""
    """The model never reads this. It holds the traceback and what the plugin printed."""
    outcome: str = ""
    """The tool's own few words for the user, such as `exit 1`. The model never reads them."""
    limit: LimitName | None = None
    """This limit of the turn kept the call from running, or its result from being shown whole."""
    mends: list[str] = field(default_factory=list)
    schema_mends: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Each tells the user of a way in which the result breaks its schema or the protocol."""
    definition: str = ""
    """If the result was checked for faults, this is the digest of its tool."""
    traffic: list[TrafficLine] = field(default_factory=list)
    """An MCP call's frames, log messages and stderr. The model never reads them."""
    did_not_run: bool = False
    """It failed before it reached its tool, so the same call again is no repeat."""
    answered_by: Answerer = "tool"
    room: int = field(default=0, compare=False)
    """The tool was told that a result of this many characters fits. With 0, that is unknown."""

    @property
    def remarks(self) -> list[str]:
        return super().remarks + [f"fault: {fault}" for fault in self.faults]

    @property
    def result(self) -> str:
        """This is the whole result, whether it was cut or not."""
        if self.whole is None:
            return self.shown
        return self.whole


@_event()
class ToolsLoaded(Event):
    """A search has found deferred tools, which are offered from now on."""

    kind = "tools_loaded"

    names: list[str]


@_event()
class ContextTrimmed(Event):
    """One model is sent less of the history. All numbers count from the history's start."""

    kind = "context_trimmed"

    dropped_entries: int
    shortened_entries: int
    cut_entries: list[int] = field(default_factory=list)
    """These later entries have their results shortened too."""
    omitted_entries: list[int] = field(default_factory=list)
    """These later entries are left out, since each is too long by itself or was refused."""
    origin: str = ""
    """The trim holds for this API, server and model, while its window is `context_window`."""
    context_window: int | None = None


@_event()
class TurnEnded(Event):
    """A turn is over, for whatever reason."""

    kind = "turn_ended"

    outcome: Outcome
    message: str = ""
    limit: LimitName | None = None
    """If the turn reached a limit, this is its key under `[limits]` in the config."""
    is_check: bool = False
    """The turn is a run of `tools check`, so `--continue` passes over a session that ends so."""


STORED_EVENTS: tuple[type[Event], ...] = (
    TurnStarted,
    NoteAdded,
    Notice,
    RequestSent,
    RequestLoaded,
    ToolDescribed,
    StreamReceived,
    ReplyEnded,
    CallTyped,
    CallReady,
    CallDecided,
    CallRunning,
    CallPassedOn,
    CallEnded,
    ToolsLoaded,
    ContextTrimmed,
    TurnEnded,
)


class Record(NamedTuple):
    """An event with its time, in Unix seconds."""

    at: float
    event: Event

    def to_dict(self) -> dict[str, Any]:
        """Lay the record out as `run --json` and the JSON export print it."""
        return {"type": self.event.kind, "at": self.at, **vars(self.event)}
