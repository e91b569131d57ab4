"""Changes another program's request to Messages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.foreign.bodies import Bodies, set_inner
from toolchat.dialects.foreign.content import read_prompt
from toolchat.dialects.foreign.parsed import Message, ParsedRequest, Part
from toolchat.dialects.foreign.reading import list_blocks, read_tools
from toolchat.dialects.lenient import as_list, as_object, list_objects
from toolchat.dialects.messages.history import write_messages
from toolchat.dialects.messages.reader import read_request
from toolchat.dialects.messages.tools import write_tool_choice
from toolchat.dialects.paths import set_at
from toolchat.dialects.schemas.basics import omit
from toolchat.dialects.writing.request import Request

_OWN_FIELDS = ("system", "stop_sequences", "anthropic_version", "output_config", "mcp_servers")
_ONE_CALL = "disable_parallel_tool_use"
# Anthropic's own tools have types such as `bash_20250124`.
_DATED_TYPE = re.compile(r"\w+_\d{8}")
# The client answers these, but for a search among the request's own tools, which runs nothing.
_HARMLESS_TYPE = re.compile(
    r"(bash|text_editor|memory|wait|computer|computer_toolset|browser_toolset)_\d{8}"
    r"|tool_search_tool_(bm25|regex)(_\d{8})?"
)


class MessagesBodies(Bodies):
    required_fields = ("max_tokens",)

    def is_marked(self, body: Json) -> bool:
        return (
            any(name in body for name in _OWN_FIELDS)
            or any(map(_is_own_tool, list_objects(body.get("tools"))))
            or any(map(_is_own_block, list_blocks(body)))
            or "budget_tokens" in as_object(body.get("thinking"))
        )

    def read(self, body: Json) -> ParsedRequest:
        return read_request(body)

    def read_system_prompt(self, body: Json) -> str:
        return read_prompt(body.get("system"))

    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        if not prompt:
            return omit(body, "system")
        match body.get("system"):
            case [*_, {"type": "text"} as last]:  # It may have a mark for the cache.
                return body | {"system": [last | {"text": prompt}]}
        return body | {"system": prompt}

    def extend(self, body: Json, request: Request) -> Json:
        # The server's own search goes back only if the tools that it found are still listed.
        added = write_messages(replace(request, tools=read_tools(body.get("tools"))))
        return body | {"messages": body["messages"] + added}

    def add_results(self, body: Json, request: Request) -> Json:
        _reply, results = write_messages(request)
        return body | {"messages": [*body["messages"], results]}

    def release_choice(self, body: Json) -> Json:
        choice = body.get("tool_choice")
        if not isinstance(choice, dict) or choice.get("type") not in ("any", "tool"):
            return dict(body)
        return body | {"tool_choice": omit(choice, "name") | {"type": "auto"}}

    def set_controls(self, body: Json, request: Request) -> Json:
        choice = write_tool_choice(request)
        if choice is None:
            return dict(body)
        own = as_object(body.get("tool_choice"))
        if request.controls.choice.mode == "auto" and own.get("type") in ("any", "tool", "none"):
            choice = own if own["type"] == "none" else choice | omit(own, _ONE_CALL)
        return body | {"tool_choice": choice}

    def set_effort(self, body: Json, effort: str) -> Json:
        if effort == "none":
            disabled = {"thinking": {"type": "disabled"}}
            return set_inner(body, "output_config", "effort", "") | disabled
        return set_inner(body, "output_config", "effort", "low" if effort == "minimal" else effort)

    def set_result(self, body: Json, position: int, earlier: int, text: str) -> Json:
        blocks = as_list(body["messages"][position]["content"])
        results = [at for at, block in enumerate(blocks) if _is_result(block)]
        blocks = set_at(blocks, (results[earlier], "content"), text)
        return body | {"messages": set_at(body["messages"], (position, "content"), blocks)}

    def cut(self, body: Json, position: int, kept: Sequence[Part]) -> Json:
        messages = body["messages"]
        if not kept:
            return body | {"messages": messages[:position]}
        texts = [part.text for part in kept if isinstance(part, Message)]
        results = list(filter(_is_result, as_list(messages[position]["content"])))
        blocks = results[: len(kept) - len(texts)]
        blocks += [{"type": "text", "text": text} for text in texts]
        kept_messages = set_at(messages[: position + 1], (position, "content"), blocks)
        return body | {"messages": kept_messages}

    def is_harmless_tool(self, entry: Json) -> bool:
        is_known = _HARMLESS_TYPE.fullmatch(str(entry.get("type"))) is not None
        return is_known or super().is_harmless_tool(entry)


def _is_result(block: Any) -> bool:
    return as_object(block).get("type") == "tool_result"


def _is_own_tool(tool: Json) -> bool:
    return "input_schema" in tool or bool(_DATED_TYPE.fullmatch(str(tool.get("type"))))


def _is_own_block(block: Json) -> bool:
    is_about_tool = str(block.get("type")).endswith(("tool_use", "tool_result"))
    return is_about_tool or "source" in block or "signature" in block
