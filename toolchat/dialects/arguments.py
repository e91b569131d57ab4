"""A call's arguments, from text into an object. What is cut is never repaired."""

import ast
import json
import math
import re
import warnings
from itertools import pairwise
from typing import Any, NoReturn

from toolchat.events import Call
from toolchat.specs import CUSTOM_INPUT
from toolchat.text import one_line, to_json
from toolchat.wire.limits import NESTING, too_deep

_TOO_DEEP = f"the arguments are nested past the limit of {NESTING} levels"
_JSON_WORDS = {"true": True, "false": False, "null": None}


class ArgumentsError(Exception):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise ArgumentsError(f"{name} is not a JSON number")


def _finite(digits: str) -> float:
    return number if math.isfinite(number := float(digits)) else _refuse_constant(digits)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ArgumentsError(f"the key {one_line(key, 60)!r} is given twice")
        found[key] = value
    return found


# Not strict: a raw line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique, parse_constant=_refuse_constant, parse_float=_finite, strict=False
)


def parse_json(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ArgumentsError(_TOO_DEEP) from None
    except ValueError as error:
        raise ArgumentsError(f"the arguments are not valid JSON ({error}): {one_line(text, 200)}") from None
    if too_deep(value):
        raise ArgumentsError(_TOO_DEEP)
    return json.loads(to_json(value)) if "\\ud" in text or "\\uD" in text else value


def parse_object(text: str) -> dict[str, Any]:
    value = parse_json(text) if text.strip() else None
    if isinstance(value, str) and value.lstrip().startswith("{"):  # Encoded twice.
        value = parse_json(value)
    if value is not None and not isinstance(value, dict):
        raise ArgumentsError(f"the arguments must be a JSON object, not {one_line(text, 200)}")
    return value or {}


def is_whole_object(text: str) -> bool:
    try:
        return isinstance(parse_json(text), dict)
    except ArgumentsError:
        return False


def join_fragments(fragments: list[str]) -> str:
    """The plain concatenation, unless it is broken and a known habit of servers explains why."""
    joined = "".join(fragments)
    if len(fragments) < 2 or is_whole_object(joined):
        return joined
    if all(later.startswith(earlier) for earlier, later in pairwise(fragments)):
        return fragments[-1]  # Each delta restated everything.
    if fragments[0].strip() == "{}" and is_whole_object(rest := "".join(fragments[1:])):
        return rest
    if is_whole_object(fragments[-1]) and "".join(fragments[:-1]) == fragments[-1]:
        return fragments[-1]  # The last delta restated everything.
    return joined


def read_arguments(call: Call, schema: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The arguments, and how they were read if that took a guess."""
    if call.cut:
        raise ArgumentsError(
            f"the call was cut off before its end: {one_line(call.arguments, 120) or 'no arguments came'}. "
            "Send it whole, in smaller parts if it is long"
        )
    if call.style == "custom":
        return {CUSTOM_INPUT: call.arguments}, ""
    if call.style == "json":
        return parse_object(call.arguments), ""
    return _read_marker(call.arguments.strip(), schema)


def _read_marker(text: str, schema: dict[str, Any]) -> tuple[dict[str, Any], str]:
    if text.startswith("("):
        if not text.rstrip("; \n").endswith(")"):
            raise ArgumentsError("the call lacks its closing parenthesis")
        text = text.rstrip("; \n")[1:-1].strip()
    elif text and not text.startswith("{"):
        raise ArgumentsError('write the call as <tool>name({"parameter": "value"})</tool>')
    if not text or is_whole_object(text):
        return parse_object(text), ""
    try:
        values, keywords = _python_arguments(text)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        if re.match(r"""[{\["']|\w+\s*=""", text):
            raise ArgumentsError(f"the arguments are not a whole JSON object: {one_line(text, 200)}") from None
        values, keywords = [text], {}
    if not values:
        return keywords, "read as keyword arguments"
    if len(values) == 1 and isinstance(values[0], dict) and not keywords:
        return values[0], "read as a Python dict"
    candidates = schema.get("required") or list(schema.get("properties", {}))
    if len(values) > 1 or len(candidates) != 1 or candidates[0] in keywords:
        raise ArgumentsError('name each argument, as in {"parameter": "value"}')
    if schema["properties"][candidates[0]].get("type") == "string" and isinstance(values[0], int | float):
        values = [text if not keywords else values[0]]
    return {candidates[0]: values[0], **keywords}, f"bare value read as {candidates[0]}"


def _python_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"):  # An unknown escape warns on the terminal.
        node = ast.parse(f"f({text}\n)", mode="eval").body
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        raise ValueError("not one call")
    keywords = _unique([(keyword.arg or "", _literal(keyword.value)) for keyword in node.keywords])
    values, keywords = parse_json(to_json([[_literal(value) for value in node.args], keywords]))
    return values, keywords


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item) for item in items]
        case ast.Dict(keys=keys, values=values) if all(keys):
            names = [key.id if isinstance(key, ast.Name) else str(_literal(key)) for key in keys if key]
            return _unique(list(zip(names, map(_literal, values), strict=True)))
    return ast.literal_eval(node)
