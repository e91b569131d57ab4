"""One request of another program, as each API has it, and a reply with its call."""

from tests.support.server import asking, blocks, items, tool_use

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "string"}, "limit": {"type": "integer", "default": 5}},
    "required": ["id"],
}
_FUNCTION = {"name": "get__order", "description": "Old words.", "parameters": SCHEMA}
_MESSAGE = {"role": "user", "content": "Where is A1?"}
_COMMON = {"model": "theirs", "stream": True}

CHAT = _COMMON | {
    "tools": [{"type": "function", "function": _FUNCTION}],
    "messages": [{"role": "system", "content": "Old prompt."}, _MESSAGE],
}
RESPONSES = _COMMON | {
    "instructions": "Old prompt.",
    "tools": [{"type": "function", **_FUNCTION}],
    "input": [_MESSAGE],
}
MESSAGES = _COMMON | {
    "max_tokens": 100,
    "system": "Old prompt.",
    "tools": [{"name": "get__order", "description": "Old words.", "input_schema": SCHEMA}],
    "messages": [_MESSAGE],
}

_ITEM = {"type": "function_call", "call_id": "c0", "name": "get__order", "arguments": '{"id":"A1"}'}
EXCHANGES = {
    "chat": (CHAT, asking(("get__order", {"id": "A1"}))),
    "responses": (RESPONSES, items(_ITEM)),
    "messages": (MESSAGES, blocks(tool_use("get__order", {"id": "A1"}))),
}
