"""The Dialect of Responses. The provider stores nothing, so each request has the whole history."""

from typing import TYPE_CHECKING

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.writing.request import Request

if TYPE_CHECKING:
    from toolchat.dialects.foreign.bodies import Bodies


class ResponsesDialect(Dialect):
    name = "responses"
    path = "/responses"
    summary = "the Responses API"
    has_namespaces = True
    prompt_fields = ("model", "instructions", "tools", "input")

    @property
    def bodies(self) -> "Bodies":
        from toolchat.dialects.responses.bodies import ResponsesBodies

        return ResponsesBodies()

    def build_body(self, request: Request) -> Json:
        from toolchat.dialects.responses.request import write_body

        return write_body(request)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        from toolchat.dialects.responses.tools import write_tool

        return ToolDefinition(spec, profile, write_tool(spec, Request(profile=profile)))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.request_rules.review import review_request
        from toolchat.dialects.responses.rules import apply_rules

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
        from toolchat.dialects.responses.decoder import ResponsesDecoder

        return ResponsesDecoder(ReplyDraft(first_call))

    def can_search_tools(self, profile: Profile) -> bool:
        return profile.tool_search
