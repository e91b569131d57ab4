"""Reads a call's arguments from text into an object. What is cut is never repaired."""

import json
import re
from dataclasses import dataclass, field, replace

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.calls.literals import (
    ArgumentsError,
    PythonArguments,
    build_object,
    parse_json,
    parse_python_arguments,
)
from toolchat.dialects.schemas.aliases import find_aliases
from toolchat.sdk.api import CUSTOM_INPUT
from toolchat.util.text import one_line

__all__ = [
    "ArgumentsError",
    "ParsedArguments",
    "is_whole_object",
    "parse_json",
    "parse_object",
    "read_arguments",
]

# Text that starts so was meant as an object, a list, a string or a keyword argument.
_STRUCTURED_START = re.compile(r"""[{\["']|\w+\s*=""")


@dataclass(frozen=True)
class ParsedArguments:
    values: Json
    guess: str = ""
    """If the call was loosely spelled, this says how it was read, as in CallReady."""
    mends: list[str] = field(default_factory=list)


def parse_object(text: str) -> Json:
    """Parse arguments that must be a JSON object. No text, and null, count as an empty one."""
    return _read_object(text).values


def _read_object(text: str) -> ParsedArguments:
    if not text.strip():
        return ParsedArguments({})
    mends = []
    value = parse_json(text)
    is_encoded_twice = isinstance(value, str) and value.lstrip().startswith("{")
    if is_encoded_twice:
        mends.append("decoded the arguments twice, since they came as a JSON string")
        text = value
        value = parse_json(text)

    if value is None:
        return ParsedArguments({}, mends=["read null as no arguments"])
    if not isinstance(value, dict):
        raise ArgumentsError(f"the arguments must be a JSON object, not {one_line(text, 200)}")

    if _has_raw_controls(text):
        mends.append("accepted a line break or control character that was not escaped")
    return ParsedArguments(value, mends=mends)


def _has_raw_controls(text: str) -> bool:
    """The text has been parsed leniently, so nothing else can be wrong with it."""
    try:
        json.loads(text)
    except ValueError:
        return True
    return False


def is_whole_object(text: str) -> bool:
    try:
        return isinstance(parse_json(text), dict)
    except ArgumentsError:
        return False


def read_arguments(call: ev.Call, schema: Json) -> ParsedArguments:
    """Read a call of any style. The tool's schema only helps to find the names of its values."""
    return _restore_names(_read_call(call, schema), schema)


def _restore_names(parsed: ParsedArguments, schema: Json) -> ParsedArguments:
    """The gate and the tool get the real names, whichever server was sent aliases."""
    names = {alias: name for name, alias in find_aliases(schema).items() if alias in parsed.values}
    if not names:
        return parsed
    values = build_object((names.get(key, key), value) for key, value in parsed.values.items())
    mends = [f"read {alias} as {one_line(name, 80)}" for alias, name in names.items()]
    return replace(parsed, values=values, mends=parsed.mends + mends)


def _read_call(call: ev.Call, schema: Json) -> ParsedArguments:
    if call.cut:
        received = one_line(call.arguments, 120) or "no arguments came"
        raise ArgumentsError(
            f"the call was cut off before its end: {received}. "
            "Send it whole, in smaller parts if it is long"
        )
    if call.style == "custom":
        return ParsedArguments({CUSTOM_INPUT: call.arguments})
    if call.style == "json":
        return _read_object(call.arguments)

    parsed = _read_marker(call, schema)
    if not call.was_in_code:
        return parsed
    guesses = filter(None, ["a code block was meant as a call", parsed.guess])
    return replace(parsed, guess="; ".join(guesses))


def _read_marker(call: ev.Call, schema: Json) -> ParsedArguments:
    if call.written_as:
        return _read_family_format(call)

    text = _strip_parentheses(call.arguments.strip())
    if not text or is_whole_object(text):
        return _read_object(text)
    return _guess_arguments(text, schema)


def _read_family_format(call: ev.Call) -> ParsedArguments:
    if not is_whole_object(call.arguments):
        raise ArgumentsError(
            f"the call is not well-formed {call.written_as}; "
            'write it as <tool>name({"parameter": "value"})</tool>'
        )
    return replace(_read_object(call.arguments), guess=f"read as {call.written_as}")


def _strip_parentheses(text: str) -> str:
    if not text or text.startswith("{"):
        return text
    if not text.startswith("("):
        raise ArgumentsError('write the call as <tool>name({"parameter": "value"})</tool>')
    text = text.rstrip("; \n")
    if not text.endswith(")"):
        raise ArgumentsError("the call lacks its closing parenthesis")
    return text[1:-1].strip()


def _guess_arguments(text: str, schema: Json) -> ParsedArguments:
    """Read a marker's arguments that are not JSON, if they can have only one meaning."""
    arguments = parse_python_arguments(text)
    if arguments is None:
        if _STRUCTURED_START.match(text):
            raise ArgumentsError(
                f"the arguments are not a whole JSON object: {one_line(text, 200)}"
            )
        arguments = PythonArguments(positional=[text], keywords={})

    match arguments.positional:
        case []:
            return ParsedArguments(arguments.keywords, "read as keyword arguments")
        case [dict() as values] if not arguments.keywords:
            return ParsedArguments(values, "read as a Python dict")
    return _name_bare_value(text, arguments, schema)


def _name_bare_value(text: str, arguments: PythonArguments, schema: Json) -> ParsedArguments:
    candidates = schema.get("required") or list(schema.get("properties", {}))
    is_unambiguous = len(arguments.positional) == 1 and len(candidates) == 1
    if not is_unambiguous or candidates[0] in arguments.keywords:
        raise ArgumentsError('name each argument, as in {"parameter": "value"}')

    name = candidates[0]
    value = arguments.positional[0]
    wants_string = schema["properties"].get(name, {}).get("type") == "string"
    # A number where a string is wanted keeps its spelling, such as 1.10.
    if wants_string and isinstance(value, int | float) and not arguments.keywords:
        value = text
    return ParsedArguments({name: value, **arguments.keywords}, f"bare value read as {name}")
