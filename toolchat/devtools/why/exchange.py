"""One recorded request with its reply, as the rules on replies look at it."""

from dataclasses import dataclass
from functools import cached_property

from toolchat.core import events as ev
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.foreign.parsed import ParsedRequest, RequestError
from toolchat.dialects.reply_rules.reading import Reading


@dataclass(frozen=True)
class RecordedExchange(SentRequest):
    reply: ev.ReplyEnded

    @property
    def is_tapped(self) -> bool:
        return self.step.sent.sender != "toolchat"

    @property
    def forbids_calls(self) -> bool:
        return self.body.get("tool_choice") in ("none", {"type": "none"})

    @cached_property
    def request(self) -> ParsedRequest:
        return self.read(self.body)

    @cached_property
    def tools(self) -> list[ToolSpec]:
        """A long history is slow to read, so this reads it only if it alone can have tools."""
        if not self.body.get(self.dialect.tools_field):
            return self.request.tools
        return self.read(self.body | {self.history_field: []}).tools

    @cached_property
    def reading(self) -> Reading:
        """This decodes the reply again, so ask for it only to point at a line."""
        return Reading(self.dialect.new_decoder(self.step.sent.first_call), self.received)

    def read(self, body: Json) -> ParsedRequest:
        """Read a body of the same API. The result is empty if the body is no request."""
        try:
            return self.dialect.read_request(body)
        except RequestError:
            return ParsedRequest()
