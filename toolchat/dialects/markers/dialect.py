"""The Dialect of text markers, which travel over Chat Completions."""

from typing import TYPE_CHECKING

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.chat.dialect import ChatDialect
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.writing.request import Request

if TYPE_CHECKING:
    from toolchat.dialects.foreign.bodies import Bodies


class MarkersDialect(Dialect):
    name = "text"
    path = ChatDialect.path
    summary = "markers in the text, for models with no native tools"
    has_native_tools = False
    prompt_fields = ChatDialect.prompt_fields

    @property
    def bodies(self) -> "Bodies":
        return self.native.bodies

    @property
    def native(self) -> Dialect:
        return ChatDialect()

    def build_body(self, request: Request) -> Json:
        from toolchat.dialects.markers.request import write_body

        return write_body(request)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        from toolchat.dialects.markers.prompt import describe_tool

        return ToolDefinition(spec, profile, describe_tool(spec))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        return self.native.check_request(body, url)

    def new_decoder(self, first_call: int) -> Decoder:
        from toolchat.dialects.chat.decoder import ChatDecoder

        return ChatDecoder(ReplyDraft(first_call, reads_markers=True))
