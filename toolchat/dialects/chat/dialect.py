"""The Dialect of Chat Completions."""

from typing import TYPE_CHECKING

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.writing.request import Request

if TYPE_CHECKING:
    from toolchat.dialects.foreign.bodies import Bodies


class ChatDialect(Dialect):
    name = "chat"
    path = "/chat/completions"
    summary = "Chat Completions"
    prompt_fields = ("model", "tools", "messages")

    @property
    def bodies(self) -> "Bodies":
        from toolchat.dialects.chat.bodies import ChatBodies

        return ChatBodies()

    def build_body(self, request: Request) -> Json:
        from toolchat.dialects.chat.request import write_body

        return write_body(request)

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        from toolchat.dialects.chat.tools import write_tool

        return ToolDefinition(spec, profile, write_tool(spec, profile))

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.chat.rules import apply_rules
        from toolchat.dialects.request_rules.review import review_request

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
        from toolchat.dialects.chat.decoder import ChatDecoder

        return ChatDecoder(ReplyDraft(first_call))
