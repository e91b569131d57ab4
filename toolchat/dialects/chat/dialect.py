"""The Dialect of Chat Completions."""

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.chat.bodies import ChatBodies
from toolchat.dialects.chat.decoder import ChatDecoder
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.tools import write_tool, write_tool_choice
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import ReplyDraft
from toolchat.dialects.request import Request, finish_body, write_control_fields


class ChatDialect(Dialect):
    name = "chat"
    path = "/chat/completions"
    summary = "Chat Completions"
    prompt_fields = ("model", "tools", "messages")
    bodies = ChatBodies()

    def build_body(self, request: Request) -> Json:
        profile = request.profile
        fields = write_basic_fields(profile)
        if request.tools:
            fields["tools"] = [write_tool(spec, profile) for spec in request.tools]
            fields |= write_control_fields(request, write_tool_choice(request))
            if profile.chat_reasoning_effort:
                fields.setdefault("reasoning_effort", profile.chat_reasoning_effort)

        messages = MessageWriter(request).write(request.system)
        return finish_body(fields, profile, "messages", messages)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return ToolDefinition(spec, profile, write_tool(spec, profile))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.chat.rules import apply_rules
        from toolchat.dialects.request_rules.review import review_request

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
        return ChatDecoder(ReplyDraft(first_call))


def write_basic_fields(profile: Profile) -> Json:
    """Write the fields that do not depend on the tools or the history."""
    fields: Json = {"model": profile.model, "stream": profile.stream}
    if profile.stream and profile.stream_usage:
        fields["stream_options"] = {"include_usage": True}
    if profile.reasoning_effort:
        fields["reasoning_effort"] = profile.reasoning_effort
    return fields
