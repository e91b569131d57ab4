"""The Dialect of Anthropic's Messages API, which llama.cpp, Ollama and many gateways serve too."""

from collections.abc import Collection

from toolchat.config.schema import Profile
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect, ToolDefinition
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import ReplyDraft
from toolchat.dialects.messages.bodies import MessagesBodies
from toolchat.dialects.messages.decoder import MessagesDecoder
from toolchat.dialects.messages.history import INSTRUCTION_KEY, write_messages
from toolchat.dialects.messages.tools import (
    define_tools,
    write_instruction,
    write_tool_choice,
    write_tools,
)
from toolchat.dialects.messages.workarounds import find_workaround
from toolchat.dialects.request import Request, finish_body
from toolchat.dialects.workarounds import Workaround

# The version after this one refuses temperature, top_p and top_k, which users may set.
_API_VERSION = "2023-06-01"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_CACHE_MARK = {"type": "ephemeral"}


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
    bodies = MessagesBodies()

    def build_body(self, request: Request) -> Json:
        profile = request.profile
        fields: Json = {
            "model": profile.model,
            "max_tokens": profile.max_tokens,
            "stream": profile.stream,
        }
        fields |= _write_thinking_fields(profile)
        if profile.cache_marks:
            # The server puts this mark on the last block, so no earlier message has to change.
            fields["cache_control"] = _CACHE_MARK
        if request.system.strip():
            fields["system"] = _write_system(request.system, profile)
        if request.tools:
            fields["tools"] = write_tools(request)
            tool_choice = write_tool_choice(request)
            if tool_choice is not None:
                fields["tool_choice"] = tool_choice
        return finish_body(fields, profile, "messages", write_messages(request))

    def write_headers(self, profile: Profile) -> dict[str, str]:
        headers = {"anthropic-version": _API_VERSION}
        if profile.drop_stale_thinking:
            headers["anthropic-beta"] = _BINDING_BETA
        return headers

    def write_opaque(self, request: Request) -> Json:
        instruction = write_instruction(request)
        if instruction is None:
            return {}
        return {INSTRUCTION_KEY: instruction}

    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        return define_tools(Request(profile=profile, tools=[spec]))[0]

    def define_tools(self, request: Request) -> list[ToolDefinition]:
        return define_tools(request)

    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        from toolchat.dialects.messages.rules import apply_rules
        from toolchat.dialects.request_rules.review import review_request

        return review_request(self.name, body, url, apply_rules)

    def new_decoder(self, first_call: int) -> Decoder:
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
        return find_workaround(message, sent_body, applied)


def _write_system(prompt: str, profile: Profile) -> str | list[Json]:
    if not profile.cache_marks:
        return prompt
    # This mark keeps the tools and the prompt cached when the history is trimmed or begun anew.
    return [{"type": "text", "text": prompt, "cache_control": _CACHE_MARK}]


def _write_thinking_fields(profile: Profile) -> Json:
    effort = profile.reasoning_effort
    if effort == "none":
        return {"thinking": {"type": "disabled"}}

    thinking: Json = {}
    if profile.reasoning:
        thinking["display"] = "summarized"  # Otherwise newer models send only a signature.
    if profile.drop_stale_thinking:
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}

    fields: Json = {}
    if thinking:
        fields["thinking"] = {"type": "adaptive"} | thinking
    if effort:
        fields["output_config"] = {"effort": "low" if effort == "minimal" else effort}
    return fields
