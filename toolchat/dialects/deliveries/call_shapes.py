"""Finds whatever is shaped like a call of any API, wherever in a reply it is."""

import re
from collections.abc import Iterator
from typing import Any

from toolchat.core.tools import Json

# The provider has run these items of the Responses API by the time that the program sees them.
_HOSTED_ITEMS = (
    "clock_call",
    "code_interpreter_call",
    "file_search_call",
    "image_generation_call",
    "mcp_call",
    "web_search_call",
)
# These hold a call's own arguments, a part of the request, or counts.
_DATA_FIELDS = frozenset(
    {"arguments", "input", "instructions", "metadata", "text", "tool_choice", "tools", "usage"}
)
_ITEM_TYPE = re.compile(r"\w+_(call|approval_request)")
_CALL_IN_TEXT = re.compile(
    r'"tool_calls"\s*:\s*\[\s*\{|"function_call"\s*:\s*\{'
    r'|"type"\s*:\s*"(tool_use|\w+_call|\w+_approval_request)"'
)


def is_program_item(item: Json) -> bool:
    """Say whether an item of the Responses API asks the program to act. An unknown call does."""
    kind = item.get("type")
    if kind in ("function_call", "custom_tool_call"):
        return True
    if not isinstance(kind, str) or kind in _HOSTED_ITEMS or item.get("execution") == "server":
        return False
    return bool(_ITEM_TYPE.fullmatch(kind))


def find_call_shapes(data: Any) -> Iterator[Json]:
    """Yield each object that is a call, or a piece of one in Chat Completions."""
    pending = [data]
    for value in pending:
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            if value.get("type") == "tool_use" or is_program_item(value):
                yield value
                continue
            yield from _list_chat_pieces(value)
            pending += [child for key, child in value.items() if key not in _DATA_FIELDS]


def _list_chat_pieces(message: Json) -> list[Json]:
    listed = message.get("tool_calls")
    pieces = listed if isinstance(listed, list) else [listed]
    return [each for each in (*pieces, message.get("function_call")) if isinstance(each, dict)]


def has_call_in_text(data: bytes) -> bool:
    """Search a body that cannot be parsed. Without its zero bytes, UTF-16 reads as ASCII."""
    return bool(_CALL_IN_TEXT.search(data.replace(b"\0", b"").decode(errors="ignore")))
