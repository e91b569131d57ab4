"""Writes the body of a request whose tools are described in its prompt."""

from toolchat.core.tools import Json
from toolchat.dialects.chat.request import write_basic_fields, write_prompt
from toolchat.dialects.markers.messages import MarkerMessageWriter
from toolchat.dialects.markers.prompt import write_system_prompt
from toolchat.dialects.writing.request import Request, finish_body


def write_body(request: Request) -> Json:
    fields = write_basic_fields(request.profile)
    messages = write_prompt(write_system_prompt(request)) + MarkerMessageWriter.write(request)
    return finish_body(fields, request.profile, "messages", messages)
