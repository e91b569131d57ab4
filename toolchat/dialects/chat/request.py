"""Writes the body of a request to Chat Completions."""

from toolchat.config.schema import Profile
from toolchat.core.tools import Json
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.tools import write_tool, write_tool_choice
from toolchat.dialects.request import Request, finish_body, write_control_fields


def write_body(request: Request) -> Json:
    profile = request.profile
    fields = write_basic_fields(profile)
    if request.tools:
        fields["tools"] = [write_tool(spec, profile) for spec in request.tools]
        fields |= write_control_fields(request, write_tool_choice(request))
        if profile.chat_reasoning_effort:
            fields.setdefault("reasoning_effort", profile.chat_reasoning_effort)

    messages = write_prompt(request.system) + MessageWriter.write(request)
    return finish_body(fields, profile, "messages", messages)


def write_basic_fields(profile: Profile) -> Json:
    """Write the fields that do not depend on the tools or the history."""
    fields: Json = {"model": profile.model, "stream": profile.stream}
    if profile.stream and profile.stream_usage:
        fields["stream_options"] = {"include_usage": True}
    if profile.reasoning_effort:
        fields["reasoning_effort"] = profile.reasoning_effort
    return fields


def write_prompt(system: str) -> list[Json]:
    if not system:
        return []
    return [{"role": "system", "content": system}]
