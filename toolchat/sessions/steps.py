"""The rows of a session's timeline: messages, requests and calls."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.failures import has_call_failed
from toolchat.core.result_sources import describe_source
from toolchat.core.tools import Json
from toolchat.core.usage_text import describe_cache
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.util.formatting import format_dollars, format_duration
from toolchat.util.text import to_json

Speaker = Literal[
    "user",
    "note to the model",
    "prompt, as the user",
    "prompt, as the model",
    "model, as quoted",
    "toolchat",
]
CallStepState = ev.CallState | Literal["waiting", "running"]

# A shorter wait is not worth a mention, as when one key approves several calls.
MIN_MENTIONED_WAIT_SECONDS = 1
MIN_WAIT_IN_MINUTES = 2

MAX_STEP_SECONDS = 1e9


@dataclass
class Step:
    """One row of a session's timeline."""

    position: int
    """This is the index, in the trace's records, of the one that began the step."""
    at: float


@dataclass
class MessageStep(Step):
    """Words that did not come in the reply to one of the session's requests."""

    speaker: Speaker
    text: str
    failed: bool = False
    media: list[ev.Media] = field(default_factory=list)


@dataclass
class RequestStep(Step):
    """A request, with as much of its reply as has come."""

    number: int
    """Requests are numbered from 1."""
    sent: ev.RequestSent
    chunks: list[tuple[float, str]] = field(default_factory=list)
    reply: ev.ReplyEnded | None = None
    setup: Setup | None = None

    @property
    def failed(self) -> bool:
        return self.reply is not None and self.reply.ending in ("failed", "cut", "refused")

    @property
    def seconds(self) -> float:
        if self.reply is None:
            return 0
        return _make_plausible(self.reply.seconds)

    @property
    def summary(self) -> str:
        """This line names the model and the API, and says what the reply took."""
        parts = [self.sent.model, self.sent.api]
        if self.sent.sender != "toolchat":
            parts.append(f"sent by the {self.sent.sender}")
        if self.reply:
            parts += _describe_reply(self.reply)
        return " · ".join(parts)

    def decode_deltas(self) -> list[tuple[float, ev.Event]]:
        """Decode the recorded stream again. Each event comes with its seconds since the request."""
        decoder = dialect_of(self.sent).new_decoder(self.sent.first_call)
        calls = self.reply.calls if self.reply else []
        literal_names = {call.tool for call in calls if call.is_literal}
        decoder.read_literally(literal_names if self.sent.sender == "toolchat" else None)
        deltas = []
        for seconds, lines in self.chunks:
            deltas += [(seconds, event) for event in decoder.feed(lines)]
        deltas += [(self.seconds, event) for event in decoder.close()]
        return deltas


@dataclass
class CallStep(Step):
    """A call, with as much as has become of it."""

    call: ev.Call
    request: RequestStep | None
    """A call has no request if the user typed it, or if it is quoted."""
    is_quoted: bool = False
    """It was read from the history in another program's request."""
    passed_on: ev.CallPassedOn | None = None
    ready: ev.CallReady | None = None
    decided: ev.CallDecided | None = None
    running: ev.CallRunning | None = None
    ended: ev.CallEnded | None = None
    waited: float = 0
    """The user took this many seconds to decide on it."""
    made_at: float = 0
    """`at` moves on to when the call was decided, while this stays."""
    ended_at: float = 0

    @property
    def failed(self) -> bool:
        return has_call_failed(self.passed_on, self.ended)

    @property
    def was_passed_on(self) -> bool:
        return self.passed_on is not None

    @property
    def seconds(self) -> float:
        if self.ended is None:
            return 0
        return _make_plausible(self.ended.seconds)

    @property
    def state(self) -> CallStepState:
        if self.ended:
            return self.ended.state
        if self.was_passed_on:
            return "passed_on"
        if self.decided and not self.is_tapped:
            return "running"
        return "waiting"

    @property
    def is_tapped(self) -> bool:
        """The call is for another program, so toolchat does not run it."""
        return self.request is not None and self.request.sent.sender != "toolchat"

    @property
    def tool(self) -> str:
        if self.ready:
            return self.ready.tool
        return self.call.tool

    @property
    def arguments(self) -> str:
        """These are the arguments that ran, or that would have."""
        if self.decided and self.decided.edited is not None:
            return to_json(self.decided.edited)
        if self.ready:
            return to_json(self.ready.arguments)
        return self.call.arguments

    @property
    def unedited_arguments(self) -> str | None:
        """If the user has edited the call, these are the arguments as the model wrote them."""
        if self.decided is None or self.decided.edited is None:
            return None
        return self.call.arguments

    @property
    def values(self) -> Json | None:
        """These are the same arguments, parsed. They are None if they are no JSON object."""
        if self.decided and self.decided.edited is not None:
            return self.decided.edited
        if self.ready:
            return self.ready.arguments
        with suppress(ValueError, RecursionError):
            parsed = read_json(self.call.arguments)
            if isinstance(parsed, dict):
                return parsed
        return None

    @property
    def remarks(self) -> list[str]:
        """These lines say what was forgiven in the call, its tool's schema and its result."""
        remarks = []
        if self.passed_on and self.passed_on.fault:
            remarks.append(f"fault: {self.passed_on.fault}")
        for event in filter(None, (self.ready, self.ended)):
            remarks += event.remarks + event.schema_remarks
        return remarks

    @property
    def summary(self) -> str:
        """This line gives the call's state, effect and time, and who decided on it."""
        parts = [self.state.replace("_", " ")]
        source = describe_source(self.ended)
        if self.is_quoted and self.state == "passed_on":
            parts = ["no result in the request"]
        elif source:
            parts = ["passed on", source] if self.was_passed_on else [source]
        if self.ready and not self.is_tapped:
            parts.append(self.ready.effect)
        if self.seconds:
            parts.append(format_duration(self.seconds))
        if self.decided:
            parts.append(describe_decision(self.decided))
        if self.wait_summary:
            parts.append(self.wait_summary)
        return " · ".join(parts)

    @property
    def wait_summary(self) -> str:
        """These words say how long the user took to decide. They are empty if that was no time."""
        if self.waited < MIN_MENTIONED_WAIT_SECONDS:
            return ""
        if self.waited < MIN_WAIT_IN_MINUTES * 60:
            return f"waited {self.waited:.0f} s"
        return f"waited {self.waited / 60:,.0f} min"


AnyStep = MessageStep | RequestStep | CallStep


def _make_plausible(seconds: float) -> float:
    """An imported duration can be negative, infinite or NaN, which no scale can hold."""
    return min(seconds, MAX_STEP_SECONDS) if seconds > 0 else 0


def _describe_reply(reply: ev.ReplyEnded) -> list[str]:
    parts = [format_duration(reply.seconds)]
    if reply.first_token_seconds is not None:
        parts.append(f"first token {format_duration(reply.first_token_seconds)}")
    usage = reply.usage
    if usage:
        parts.append(f"{usage.input:,} in ({describe_cache(usage)}), {usage.output:,} out")
        if usage.cost is not None:
            parts.append(format_dollars(usage.cost))
    if reply.ending != "complete":
        parts.append(reply.ending)
    return parts


def describe_decision(decided: ev.CallDecided) -> str:
    if not decided.approved:
        return f"denied by {decided.by}"
    if decided.edited is None:
        return f"approved by {decided.by}"
    return f"edited and approved by {decided.by}"
