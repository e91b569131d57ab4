"""The Dialect of Responses. The provider stores nothing, so each request has the whole history."""

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import ReplyDraft
from toolchat.dialects.request import Request, finish_body, write_control_fields
from toolchat.dialects.responses.bodies import ResponsesBodies
from toolchat.dialects.responses.decoder import ResponsesDecoder
from toolchat.dialects.responses.items import write_input
from toolchat.dialects.responses.tools import write_tool, write_tool_choice, write_tools


class ResponsesDialect(Dialect):
    name = "responses"
    path = "/responses"
    summary = "the Responses API"
    has_namespaces = True
    prompt_fields = ("model", "instructions", "tools", "input")
    bodies = ResponsesBodies()

    def build_body(self, request: Request) -> Json:
        profile = request.profile
        fields: Json = {"model": profile.model, "stream": profile.stream, "store": False}
        fields |= _write_reasoning_fields(profile)
        if request.system:
            fields["instructions"] = request.system
        if request.tools:
            fields["tools"] = write_tools(request)
            fields |= write_control_fields(request, write_tool_choice(request))
        return finish_body(fields, profile, "input", write_input(request))

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return ToolDefinition(spec, profile, write_tool(spec, Request(profile=profile)))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.request_rules.review import review_request
        from toolchat.dialects.responses.rules import apply_rules

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
        return ResponsesDecoder(ReplyDraft(first_call))

    def can_search_tools(self, profile: Profile) -> bool:
        return profile.tool_search


def _write_reasoning_fields(profile: Profile) -> Json:
    fields: Json = {}
    reasoning = {}
    if profile.reasoning_effort:
        reasoning["effort"] = profile.reasoning_effort
    if profile.reasoning:
        reasoning["summary"] = "auto"
        fields["include"] = ["reasoning.encrypted_content"]
    if reasoning:
        fields["reasoning"] = reasoning
    return fields
