"""Writes the body of a request to Messages."""

from toolchat.config.schema import Profile
from toolchat.core.tools import Json
from toolchat.dialects.messages.history import write_messages
from toolchat.dialects.messages.tools import write_tool_choice, write_tools
from toolchat.dialects.writing.request import Request, finish_body

_CACHE_MARK = {"type": "ephemeral"}


def write_body(request: Request) -> Json:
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
