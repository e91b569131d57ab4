"""Gathers a session's events into steps, for the inspector, `sessions show` and the exports."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.sessions.bodies import apply_diff
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.request_changes import RequestChanges, compare_bodies
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.sessions.search import Passage, find_passages, fold
from toolchat.sessions.steps import (
    AnyStep,
    CallStep,
    MessageStep,
    RequestStep,
    Speaker,
    describe_decision,
)

__all__ = ["AnyStep", "CallStep", "MessageStep", "RequestStep", "Trace", "describe_decision"]

# The gate names whoever decided. These words may be followed by a grant.
_BY_THE_USER = "the user"

_PROMPT_SPEAKERS: dict[str, Speaker] = {
    "user": "prompt, as the user",
    "assistant": "prompt, as the model",
}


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
        event = self.records[position].event
        is_reply = isinstance(event, ev.ReplyEnded) and not event.is_quoted
        steps: Sequence[AnyStep] = self.requests if is_reply else self.steps
        # A quoted reply's words have the same position as its calls, and come before them.
        first = bisect_left(steps, position, key=lambda step: step.position)
        if first < len(steps) and steps[first].position == position:
            return steps[first]
        return steps[first - 1] if first else None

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
        from toolchat.dialects.curl_command import write_curl  # The dialects load slowly.

        return write_curl(dialect_of(request.sent), request.sent.url, self.body(request))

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
            case ev.ReplyEnded(is_quoted=True):
                self._add_quoted_reply(position, at, event)
            case ev.ReplyEnded() if self.requests:
                self.requests[-1].reply = event
                for call in event.calls:
                    self._add_call(CallStep(position, at, call, self.requests[-1]))
            case ev.CallTyped():
                self._add_call(CallStep(position, at, event.call, request=None))
            case ev.CallPassedOn() if event.call in self._calls:
                self._calls[event.call].passed_on = event
            case ev.CallReady() | ev.CallDecided() | ev.CallRunning() | ev.CallEnded():
                if event.call in self._calls:
                    self._update_call(self._calls[event.call], at, event)

    def _add_quoted_reply(self, position: int, at: float, reply: ev.ReplyEnded) -> None:
        if reply.text:
            self.steps.append(MessageStep(position, at, "model, as quoted", reply.text))
        for call in reply.calls:
            self._add_call(CallStep(position, at, call, request=None, is_quoted=True))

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
