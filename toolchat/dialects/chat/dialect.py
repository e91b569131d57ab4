"""The Dialect of Chat Completions."""

from toolchat.config.schema import Profile
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.chat.decoder import ChatDecoder
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.tools import write_tool, write_tool_choice
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import ReplyDraft
from toolchat.dialects.request import Request, finish_body


class ChatDialect(Dialect):
    name = "chat"
    path = "/chat/completions"
    summary = "Chat Completions"
    prompt_fields = ("model", "tools", "messages")

    def build_body(self, request: Request) -> Json:
        profile = request.profile
        fields = write_basic_fields(profile)
        if request.tools:
            fields |= _write_tool_fields(request)
            if profile.chat_reasoning_effort:
                fields.setdefault("reasoning_effort", profile.chat_reasoning_effort)

        messages = MessageWriter(request).write(request.system)
        return finish_body(fields, profile, "messages", messages)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return ToolDefinition(spec, profile, write_tool(spec, profile))

    def new_decoder(self, first_call: int) -> Decoder:
        return ChatDecoder(ReplyDraft(first_call))


def write_basic_fields(profile: Profile) -> Json:
    """Write the fields that do not depend on the tools or the history."""
    fields: Json = {"model": profile.model, "stream": True}
    if profile.stream_usage:
        fields["stream_options"] = {"include_usage": True}
    if profile.reasoning_effort:
        fields["reasoning_effort"] = profile.reasoning_effort
    return fields


def _write_tool_fields(request: Request) -> Json:
    fields: Json = {"tools": [write_tool(spec, request.profile) for spec in request.tools]}
    choice = write_tool_choice(request)
    if request.profile.tool_choice and choice != "auto":
        fields["tool_choice"] = choice
    if request.controls.parallel is not None:
        fields["parallel_tool_calls"] = request.controls.parallel
    return fields
