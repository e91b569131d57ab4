"""Writes the body of a request to Responses."""

from toolchat.config.schema import Profile
from toolchat.core.tools import Json
from toolchat.dialects.responses.items import InputWriter
from toolchat.dialects.responses.tools import write_tool_choice, write_tools
from toolchat.dialects.writing.request import Request, finish_body, write_control_fields


def write_body(request: Request) -> Json:
    profile = request.profile
    fields: Json = {"model": profile.model, "stream": profile.stream, "store": False}
    fields |= _write_reasoning_fields(profile)
    if request.system:
        fields["instructions"] = request.system
    if request.tools:
        fields["tools"] = write_tools(request)
        fields |= write_control_fields(request, write_tool_choice(request))
    return finish_body(fields, profile, "input", InputWriter.write(request))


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
