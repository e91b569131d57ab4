"""The pieces of a history: turns, then replies, calls, the user's messages and their contents."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from toolchat.core.tools import Json
from toolchat.dialects.foreign.reading import is_instruction
from toolchat.dialects.lenient import list_objects
from toolchat.dialects.paths import JsonPath, find_at, list_objects_at
from toolchat.dialects.pieces.piece import Piece, make_field_pieces
from toolchat.util.text import to_json

STAND_IN_TEXT = "Hello."
PROMPT_FIELDS = ("system", "instructions")

_SETTING_ITEMS = ("additional_tools", "configuration_update")
# A message needs these, or they hold a signature or reasoning that must stay with its calls.
_KEPT_FIELDS = (
    "role",
    "type",
    "id",
    "content",
    "tools",
    "tool_calls",
    "tool_call_id",
    "function_call",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "extra_content",
)

_Kind = Literal["instruction", "user", "reply", "result"]


@dataclass
class _Unit:
    """One message, or all of a reply's items with the results of its calls."""

    kind: _Kind
    paths: list[JsonPath] = field(default_factory=list)
    calls: list[tuple[JsonPath, str]] = field(default_factory=list)
    results: list[tuple[JsonPath, str]] = field(default_factory=list)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(call_id for _, call_id in self.calls + self.results)

    def as_piece(self) -> Piece:
        label = "this reply with its results" if self.calls else "this message"
        return Piece(label, tuple(self.paths), self.ids)


def list_turns(body: Json) -> list[Piece]:
    """List whole turns, the latest first. The last prompt stays, so that roles still alternate."""
    units = _read_units(body)
    last_prompt = max((at for at, unit in enumerate(units) if unit.kind == "user"), default=-1)
    pieces = make_field_pieces((), [key for key in PROMPT_FIELDS if key in body], "field")
    turns: list[list[_Unit]] = []
    for position, unit in enumerate(units):
        if unit.kind == "instruction":
            pieces.append(unit.as_piece())
        elif position == last_prompt:
            continue
        elif unit.kind == "user" or position > last_prompt or not turns:
            turns.append([unit])
        else:
            turns[-1].append(unit)
    return [*map(_join_units, reversed(turns)), *pieces]


def list_replies(body: Json) -> list[Piece]:
    return [unit.as_piece() for unit in reversed(_read_units(body)) if unit.kind == "reply"]


def list_prompts(body: Json) -> list[Piece]:
    return [unit.as_piece() for unit in reversed(_read_units(body)) if unit.kind == "user"]


def list_parallel_calls(body: Json) -> list[Piece]:
    """The first call of a reply stays, since it has the signature or follows the reasoning."""
    pieces = []
    for unit in _read_units(body):
        for path, call_id in unit.calls[1:]:
            if call_id != unit.calls[0][1]:
                results = [result for result, answered in unit.results if answered == call_id]
                pieces.append(Piece("this call with its result", (path, *results), (call_id,)))
    return pieces


def list_extras(body: Json) -> list[Piece]:
    """List the messages' optional fields, and the blocks of the user's messages and of results."""
    pieces = []
    for path, item in list_objects_at(body, _find_history(body)):
        if item.get("role") not in (None, "function"):
            pieces += make_field_pieces(path, _list_optional(item), "field")
        if _classify(item) in ("user", "result"):
            pieces += _list_spare_blocks(body, (*path, "output" if "output" in item else "content"))
        for at, block in list_objects_at(body, (*path, "content")):
            pieces += make_field_pieces(at, block.keys() & {"cache_control"}, "field")
    return pieces


def list_texts(body: Json, min_chars: int) -> list[Piece]:
    """List the texts and arguments that are longer than this, each with a short stand-in."""
    pieces: list[Piece] = []
    for key in (*PROMPT_FIELDS, "input"):
        if key != "input" or isinstance(body.get(key), str):
            pieces += _list_texts_at(body, (key,))
    for path, item in list_objects_at(body, _find_history(body)):
        if item.get("type") != "reasoning":
            pieces += _list_texts_at(body, (*path, "content"))
            pieces += _list_texts_at(body, (*path, "output"))
        for call, _ in _list_calls(body, path):
            pieces += _list_arguments(body, call)
    return [each for each in pieces if len(to_json(find_at(body, each.paths[0]))) > min_chars]


def find_system_prompt(body: Json) -> JsonPath:
    """Return the path of the first instructions in a body that has some."""
    for key in PROMPT_FIELDS:
        if body.get(key):
            return (key,)
    items = list_objects_at(body, _find_history(body))
    return next((path for path, item in items if is_instruction(item)), ())


def read_opening(body: Json) -> str | None:
    """Say who speaks first, instructions aside. An empty history gives None."""
    kinds = (unit.kind for unit in _read_units(body) if unit.kind != "instruction")
    return next(kinds, None)


def _find_history(body: Json) -> JsonPath:
    return ("messages",) if "messages" in body else ("input",)


def _list_optional(item: Json) -> list[str]:
    return [key for key in item if key not in _KEPT_FIELDS]


def _list_spare_blocks(body: Json, path: JsonPath) -> Iterator[Piece]:
    """Content may not be empty, so a text takes the place of its only picture or file."""
    blocks = list_objects_at(body, path)
    text_type = "text" if "messages" in body else "input_text"
    has_anchor = any(block.get("type") in (text_type, "tool_result") for _, block in blocks)
    for at, block in blocks:
        kind = str(block.get("type"))
        if kind == "tool_result":
            yield from _list_spare_blocks(body, (*at, "content"))
        elif kind != text_type:
            stand_in = None if has_anchor else {"type": text_type, "text": STAND_IN_TEXT}
            has_anchor = True
            yield Piece(f"this `{kind}` block", (at,), (kind,), stand_in)


def _join_units(units: list[_Unit]) -> Piece:
    if len(units) == 1:
        return units[0].as_piece()
    paths = tuple(path for unit in units for path in unit.paths)
    return Piece("this turn", paths, tuple(each for unit in units for each in unit.ids))


def _read_units(body: Json) -> list[_Unit]:
    history = _find_history(body)
    items = find_at(body, history)
    units: list[_Unit] = []
    callers: dict[str, _Unit] = {}
    previous: _Kind | None = None
    for position, item in enumerate(items if isinstance(items, list) else []):
        path = (*history, position)
        kind = _classify(item)
        results = _list_results(body, path) if kind == "result" else []
        # A result goes with its call even if a program has put something between them.
        unit = next((callers[call_id] for _, call_id in results if call_id in callers), None)
        if unit is None:
            if kind != "reply" or previous != "reply":
                units.append(_Unit("reply" if kind == "result" else kind))
            unit = units[-1]
        calls = _list_calls(body, path) if kind == "reply" else []
        callers |= {call_id: unit for _, call_id in calls}
        unit.paths.append(path)
        unit.calls += calls
        unit.results += results
        previous = kind
    return units


def _classify(item: Any) -> _Kind:
    if not isinstance(item, dict) or is_instruction(item) or item.get("type") in _SETTING_ITEMS:
        return "instruction"
    if item.get("role") in ("tool", "function") or str(item.get("type")).endswith("_output"):
        return "result"
    if item.get("role") != "user":
        return "reply"
    blocks = list_objects(item.get("content"))
    return "result" if any(block.get("type") == "tool_result" for block in blocks) else "user"


def _list_calls(body: Json, path: JsonPath) -> list[tuple[JsonPath, str]]:
    item = find_at(body, path)
    if str(item.get("type")).endswith("_call") and "call_id" in item:
        return [(path, str(item["call_id"]))]
    if item.get("function_call"):
        return [((*path, "function_call"), str(None))]
    calls = list_objects_at(body, (*path, "tool_calls")) + _list_blocks(body, path, "tool_use")
    return [(at, str(call.get("id"))) for at, call in calls]


def _list_results(body: Json, path: JsonPath) -> list[tuple[JsonPath, str]]:
    blocks = _list_blocks(body, path, "tool_result")
    if blocks:
        return [(at, str(block.get("tool_use_id"))) for at, block in blocks]
    item = find_at(body, path)
    return [(path, str(item.get("tool_call_id") or item.get("call_id") or item.get("id")))]


def _list_blocks(body: Json, path: JsonPath, kind: str) -> list[tuple[JsonPath, Json]]:
    blocks = list_objects_at(body, (*path, "content"))
    return [(at, block) for at, block in blocks if block.get("type") == kind]


def _list_texts_at(body: Json, path: JsonPath) -> Iterator[Piece]:
    value = find_at(body, path)
    if isinstance(value, str) and value != STAND_IN_TEXT:
        yield Piece("this text", (path,), stand_in=STAND_IN_TEXT)
    for at, block in list_objects_at(body, path):
        key = "content" if block.get("type") == "tool_result" else "text"
        yield from _list_texts_at(body, (*at, key))


def _list_arguments(body: Json, call: JsonPath) -> Iterator[Piece]:
    for keys in (("function", "arguments"), ("arguments",), ("input",)):
        value = find_at(body, (*call, *keys))
        if value not in (None, "{}", {}):
            stand_in: Json | str = {} if keys == ("input",) and isinstance(value, dict) else "{}"
            yield Piece("this call's arguments", ((*call, *keys),), ("arguments",), stand_in)
