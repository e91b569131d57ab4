"""Writes tools, and the choice among them, for Chat Completions."""

from dataclasses import asdict

from toolchat.config.schema import Profile
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.writing.definitions import function_fields, is_sent_as_custom
from toolchat.dialects.writing.request import Request


def write_tool(spec: ToolSpec, profile: Profile) -> Json:
    if spec.declaration and spec.declaration.is_in("chat"):
        return spec.declaration.content
    name = spec.sent_name
    if not is_sent_as_custom(spec, profile):
        return {"type": "function", "function": {"name": name, **function_fields(spec, profile)}}

    input_format: Json = {"type": "text"}
    if spec.grammar:
        input_format = {"type": "grammar", "grammar": asdict(spec.grammar)}
    custom = {"name": name, "description": spec.full_description, "format": input_format}
    return {"type": "custom", "custom": custom}


def write_tool_choice(request: Request) -> Json | str:
    forced = request.forced_tool
    if forced is not None:
        return _refer_to(forced, request.profile)

    mode = request.controls.choice.mode
    allowed = request.allowed_tools
    if allowed is None:
        return mode
    references = [_refer_to(spec, request.profile) for spec in allowed]
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": references}}


def _refer_to(spec: ToolSpec, profile: Profile) -> Json:
    kind = write_tool(spec, profile)["type"]
    return {"type": kind, kind: {"name": spec.sent_name}}
