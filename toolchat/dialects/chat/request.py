"""Writes the body of a request to Chat Completions."""

from dataclasses import replace

from toolchat.config.schema import Profile
from toolchat.config.set_fields import apply_extra_body
from toolchat.core.controls import ToolChoice
from toolchat.core.tools import Json
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.chat.tools import write_tool, write_tool_choice
from toolchat.dialects.writing.request import (
    Request,
    ask_for_call,
    finish_body,
    write_control_fields,
)


def write_body(request: Request) -> Json:
    profile = request.profile
    fields = write_basic_fields(profile)
    messages = write_prompt(request.system) + MessageWriter.write(request)
    if request.tools:
        if _is_forcing_refused(request, fields):
            messages.append({"role": "user", "content": ask_for_call(request)})
            request = replace(request, controls=replace(request.controls, choice=ToolChoice()))
        fields["tools"] = [write_tool(spec, profile) for spec in request.tools]
        fields |= write_control_fields(request, write_tool_choice(request))
        if profile.chat_reasoning_effort:
            fields.setdefault("reasoning_effort", profile.chat_reasoning_effort)
    return finish_body(fields, profile, "messages", messages)


def _is_forcing_refused(request: Request, fields: Json) -> bool:
    if request.controls.choice.mode != "required":
        return False
    from toolchat.dialects.writing.providers import find_provider

    profile = request.profile
    provider = find_provider(profile.base_url, profile.model)
    return provider.find_forcing_obstacle(apply_extra_body(fields, profile.extra_body)) is not None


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
