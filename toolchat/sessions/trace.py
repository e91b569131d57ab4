"""Gathers a session's events into steps, for the inspector, `sessions show` and the exports."""

import json
import shlex
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.core.usage_text import describe_cache
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.bodies import apply_diff
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.request_changes import RequestChanges, compare_bodies
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.sessions.search import Passage, find_passages, fold
from toolchat.util.formatting import format_dollars, format_duration
from toolchat.util.text import to_json

Speaker = Literal[
    "user", "note to the model", "prompt, as the user", "prompt, as the model", "toolchat"
]
CallStepState = ev.CallState | Literal["waiting", "running"]

# A shorter wait is not worth a mention, as when one key approves several calls.
MIN_MENTIONED_WAIT_SECONDS = 1
MIN_WAIT_IN_MINUTES = 2

MAX_STEP_SECONDS = 1e9

# The gate names whoever decided. These words may be followed by a grant.
_BY_THE_USER = "the user"

_PROMPT_SPEAKERS: dict[str, Speaker] = {
    "user": "prompt, as the user",
    "assistant": "prompt, as the model",
}


@dataclass
class Step:
    """One row of a session's timeline."""

    position: int
    """This is the index, in the trace's records, of the one that began the step."""
    at: float


@dataclass
class MessageStep(Step):
    """Words that did not come from the model."""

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
        if self.reply:
            parts += _describe_reply(self.reply)
        return " · ".join(parts)

    def decode_deltas(self) -> list[tuple[float, ev.Event]]:
        """Decode the recorded stream again. Each event comes with its seconds since the request."""
        decoder = dialect_of(self.sent).new_decoder(self.sent.first_call)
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
    """A call that the user typed has no request."""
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
        return self.state in ev.FAILED_STATES

    @property
    def seconds(self) -> float:
        if self.ended is None:
            return 0
        return _make_plausible(self.ended.seconds)

    @property
    def state(self) -> CallStepState:
        if self.ended:
            return self.ended.state
        if self.decided:
            return "running"
        return "waiting"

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
        for event in filter(None, (self.ready, self.ended)):
            remarks += event.remarks + event.schema_remarks
        return remarks

    @property
    def summary(self) -> str:
        """This line gives the call's state, effect and time, and who decided on it."""
        parts = [self.state.replace("_", " ")]
        if self.ready:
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


class _WaitClock:
    """No event marks when the user is asked, but it is as soon as the gate is free to ask."""

    def __init__(self) -> None:
        self._running_reads: set[int] = set()
        self._free_for_read_at = 0.0
        self._free_for_change_at = 0.0

    def apply(self, at: float, event: ev.Event) -> None:
        if isinstance(event, ev.CallRunning) and event.effect == "read":
            self._running_reads.add(event.call)
        if isinstance(event, ev.CallEnded) and event.call in self._running_reads:
            # A change waits for the reads before it, but another read does not.
            self._free_for_change_at = at
        elif not isinstance(event, ev.Notice | ev.ToolsLoaded | SetupSaved):
            self._free_for_change_at = at
            self._free_for_read_at = at

    def measure(self, decided_at: float, step: CallStep) -> float:
        is_read = step.ready is not None and step.ready.effect == "read"
        asked_at = self._free_for_read_at if is_read else self._free_for_change_at
        return max(0, decided_at - asked_at)


class Trace:
    """A session's steps in order, with every request's exact body."""

    def __init__(self, records: list[ev.Record]) -> None:
        self.records = records
        self.steps: list[AnyStep] = []
        self.requests: list[RequestStep] = []
        self.setup: Setup | None = None
        """This is the latest setup, which resuming would bring back."""
        self._calls: dict[int, CallStep] = {}
        self._wait_clock = _WaitClock()
        for position, (at, event) in enumerate(records):
            self._apply(position, at, event)
            self._wait_clock.apply(at, event)

    def find_call(self, number: int) -> CallStep | None:
        return self._calls.get(number)

    def find_text(self, text: str) -> list[int]:
        """List the indexes of the steps that have this text, in the order that the store meets it.

        This reads every message, reply, call and result, so it may take long.
        """
        term = fold(text)
        indexes = {id(step): index for index, step in enumerate(self.steps)}
        found = []
        for position, (_, event) in enumerate(self.records):
            for passage in find_passages(event, term):
                step = self._find_owner(position, passage)
                if step is not None:
                    found.append(indexes[id(step)])
        return found

    def _find_owner(self, position: int, passage: Passage) -> AnyStep | None:
        if passage.call is not None:
            return self.find_call(passage.call)
        is_reply = isinstance(self.records[position].event, ev.ReplyEnded)
        steps: Sequence[AnyStep] = self.requests if is_reply else self.steps
        count = bisect_right(steps, position, key=lambda step: step.position)
        return steps[count - 1] if count else None

    def body(self, request: RequestStep) -> str:
        """Rebuild exactly what was sent, or raise ToolchatError if damage prevents that."""
        pieces: list[str] = []
        for each in self.requests[: request.number]:
            apply_diff(pieces, each.sent.body)
        body = "".join(pieces)
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(body), dict):
                return body
        raise ToolchatError(
            f"Request {request.number} cannot be rebuilt, since a record that it needs is damaged."
        )

    def curl(self, request: RequestStep) -> str:
        """Write a shell command that sends the request again."""
        body = self.body(request)
        headers = {"Content-Type": "application/json"}
        headers |= dialect_of(request.sent).read_headers(json.loads(body))
        options = [f"-H {shlex.quote(f'{name}: {value}')}" for name, value in headers.items()]
        return (
            f"curl -N {shlex.quote(request.sent.url)} {' '.join(options)} "
            "-H \"Authorization: Bearer $TOOLCHAT_API_KEY\" --data-binary @- <<'JSON'\n"
            f"{body}\n"
            "JSON"
        )

    def changes(self, request: RequestStep) -> RequestChanges:
        """Compare a request with the one before it."""
        if request.number == 1:
            return RequestChanges("This is the first request.", lines=[])

        previous = self.requests[request.number - 2]
        # The API may have changed between the two.
        previous_dialect = dialect_of(previous.sent)
        dialect = dialect_of(request.sent)
        try:
            previous_body = self.body(previous)
            body = self.body(request)
        except ToolchatError as error:
            return RequestChanges(str(error), lines=[])
        return compare_bodies(
            json.loads(previous_body),
            json.loads(body),
            prompt_fields=previous_dialect.prompt_fields + dialect.prompt_fields,
            tools_fields=(previous_dialect.tools_field, dialect.tools_field),
        )

    def _apply(self, position: int, at: float, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted(text=str(text)):
                if event.prompt:
                    self._name_prompt_speakers()
                self.steps.append(MessageStep(position, at, "user", text))
            case ev.NoteAdded():
                note = MessageStep(position, at, "note to the model", event.text, media=event.media)
                self.steps.append(note)
            case ev.Notice() if event.text:
                self.steps.append(MessageStep(position, at, "toolchat", event.text))
            case ev.TurnEnded() if event.message:
                failed = event.outcome == "failed"
                self.steps.append(MessageStep(position, at, "toolchat", event.message, failed))
            case SetupSaved():
                self.setup = event.setup
            case ev.RequestSent():
                request = RequestStep(position, at, len(self.requests) + 1, event, setup=self.setup)
                self.requests.append(request)
                self.steps.append(request)
            case ev.StreamReceived() if self.requests:
                self.requests[-1].chunks += event.chunks
            case ev.ReplyEnded() if self.requests:
                self.requests[-1].reply = event
                for call in event.calls:
                    self._add_call(CallStep(position, at, call, self.requests[-1]))
            case ev.CallTyped():
                self._add_call(CallStep(position, at, event.call, request=None))
            case ev.CallReady() | ev.CallDecided() | ev.CallRunning() | ev.CallEnded():
                if event.call in self._calls:
                    self._update_call(self._calls[event.call], at, event)

    def _update_call(self, step: CallStep, at: float, event: ev.Event) -> None:
        """On the timeline a call begins once it is decided, not while it waits for that."""
        match event:
            case ev.CallReady():
                step.ready = event
            case ev.CallDecided():
                step.decided = event
                step.at = at
                if event.by.startswith(_BY_THE_USER):
                    step.waited = self._wait_clock.measure(at, step)
            case ev.CallRunning():
                step.running = event
            case ev.CallEnded():
                step.ended = event
                step.ended_at = at
                if step.decided is None:
                    step.at = at

    def _name_prompt_speakers(self) -> None:
        """What is attached to a server's prompt is its earlier messages."""
        for step in reversed(self.steps):
            if not isinstance(step, MessageStep) or step.speaker == "user":
                return
            event = self.records[step.position].event
            if isinstance(event, ev.NoteAdded) and event.attachment:
                step.speaker = _PROMPT_SPEAKERS[event.role]

    def _add_call(self, step: CallStep) -> None:
        step.made_at = step.at
        self._calls[step.call.number] = step
        self.steps.append(step)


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
