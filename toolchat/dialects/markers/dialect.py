"""The Dialect of text markers, which travel over Chat Completions."""

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.chat.decoder import ChatDecoder
from toolchat.dialects.chat.dialect import ChatDialect, write_basic_fields
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import ReplyDraft
from toolchat.dialects.markers.messages import MarkerMessageWriter
from toolchat.dialects.markers.prompt import describe_tool, write_system_prompt
from toolchat.dialects.request import Request, finish_body


class MarkersDialect(Dialect):
    name = "text"
    path = ChatDialect.path
    summary = "markers in the text, for models with no native tools"
    has_native_tools = False
    prompt_fields = ChatDialect.prompt_fields
    bodies = ChatDialect.bodies

    @property
    def native(self) -> Dialect:
        return ChatDialect()

    def build_body(self, request: Request) -> Json:
        fields = write_basic_fields(request.profile)
        messages = MarkerMessageWriter(request).write(write_system_prompt(request))
        return finish_body(fields, request.profile, "messages", messages)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return ToolDefinition(spec, profile, describe_tool(spec))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        return self.native.check_request(body, url)

    def new_decoder(self, first_call: int) -> Decoder:
        return ChatDecoder(ReplyDraft(first_call, reads_markers=True))
