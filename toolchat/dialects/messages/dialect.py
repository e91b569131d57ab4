"""The Dialect of Anthropic's Messages API, which llama.cpp, Ollama and many gateways serve too."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.refusals.workarounds import Workaround
from toolchat.dialects.writing.request import Request

if TYPE_CHECKING:
    from toolchat.dialects.foreign.bodies import Bodies


# The version after this one refuses temperature, top_p and top_k, which users may set.
_API_VERSION = "2023-06-01"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


class MessagesDialect(Dialect):
    name = "messages"
    path = "/messages"
    summary = "Anthropic's Messages API"
    features = frozenset({"forced_choice"})
    key_header = "x-api-key"
    prompt_fields = (
        *("model", "thinking", "output_config"),
        *("system", "tools", "tool_choice", "messages"),
    )

    @property
    def bodies(self) -> "Bodies":
        from toolchat.dialects.messages.bodies import MessagesBodies

        return MessagesBodies()

    def build_body(self, request: Request) -> Json:
        from toolchat.dialects.messages.request import write_body

        return write_body(request)

    def write_headers(self, profile: Profile) -> dict[str, str]:
        headers = {"anthropic-version": _API_VERSION}
        if profile.drop_stale_thinking:
            headers["anthropic-beta"] = _BINDING_BETA
        return headers

    def write_opaque(self, request: Request) -> Json:
        from toolchat.dialects.messages.history import INSTRUCTION_KEY
        from toolchat.dialects.messages.tools import write_instruction

        instruction = write_instruction(request)
        if instruction is None:
            return {}
        return {INSTRUCTION_KEY: instruction}

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return self.define_tools(Request(profile=profile, tools=[spec]))[0]

    def define_tools(self, request: Request) -> list[ToolDefinition]:
        from toolchat.dialects.messages.tools import define_tools

        return define_tools(request)

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.messages.rules import apply_rules
        from toolchat.dialects.request_rules.review import review_request

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
        from toolchat.dialects.messages.decoder import MessagesDecoder

        return MessagesDecoder(ReplyDraft(first_call))

    def read_headers(self, body: Json) -> dict[str, str]:
        thinking = body.get("thinking")
        has_binding = isinstance(thinking, dict) and "block_binding" in thinking
        return self.write_headers(Profile(drop_stale_thinking=has_binding))

    def can_search_tools(self, profile: Profile) -> bool:
        return profile.tool_search

    def find_workaround(
        self,
        message: str,
        sent_body: str,
        applied: Collection[str],
    ) -> Workaround | None:
        from toolchat.dialects.messages.workarounds import find_workaround

        return find_workaround(message, sent_body, applied)
