"""A session's requests in order, each with its parsed body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from toolchat.core.tools import Json
from toolchat.dialects.base import Dialect
from toolchat.providers.refusal import RefusalError
from toolchat.providers.stream_refusal import read_stream_refusal
from toolchat.sessions.parsed_bodies import parse_bodies
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.trace import RequestStep, Trace

# No event has a reply's status, but every release has begun a refusal's problem so.
STATED_REFUSAL = re.compile(r"HTTP ([3-9]\d\d): (.*)", re.DOTALL)


@dataclass(frozen=True)
class SentRequest:
    step: RequestStep
    body: Json
    """It is empty if the request is no JSON object, or its record is damaged."""

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.step.sent)

    @property
    def history_field(self) -> str:
        return self.dialect.prompt_fields[-1]

    def leave_out_history_of(self, earlier: "SentRequest") -> Json:
        """Return the body with only the messages that it adds, if it extends the earlier one."""
        history = self.body.get(self.history_field)
        old = earlier.body.get(self.history_field)
        if not isinstance(history, list) or not isinstance(old, list) or history[: len(old)] != old:
            return self.body
        return self.body | {self.history_field: history[len(old) :]}

    @cached_property
    def received(self) -> str:
        return "".join(lines for _, lines in self.step.chunks)

    @property
    def was_accepted(self) -> bool:
        """The model began to answer."""
        reply = self.step.reply
        if reply is None:
            return False
        return not reply.interrupted or bool(reply.text or reply.reasoning or reply.calls)

    @cached_property
    def refusal(self) -> RefusalError | None:
        """The server answered with an error status, or with an error before the model began."""
        reply = self.step.reply
        if reply is None or reply.ending != "failed":
            return None
        stated = STATED_REFUSAL.fullmatch(reply.problem)
        if stated is not None:
            return RefusalError(int(stated[1]), stated[2], self.received)
        decoder = self.dialect.new_decoder(self.step.sent.first_call)
        decoder.feed(self.received)
        decoder.close()
        return read_stream_refusal(decoder.server_error, reply)


def list_requests(trace: Trace) -> Iterator[SentRequest]:
    bodies = parse_bodies(request.sent.body for request in trace.requests)
    for request, body in zip(trace.requests, bodies, strict=True):
        yield SentRequest(request, body or {})
