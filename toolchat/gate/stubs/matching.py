"""Says whether a call has the arguments that a stub asks for."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time
from typing import Any

from toolchat.core.approval import MadeUpResult
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.stubs.reading import Stub
from toolchat.sdk.exact_json import exact_value, read_json

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str, date, time),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def find_result(
    stubs: Sequence[Stub],
    call: ValidatedCall,
    tools: Sequence[ToolSpec],
) -> MadeUpResult | None:
    """Return the result of the first stub that is for this call, if one is."""
    spellings = {stub.tool for stub in stubs if find_tool([call.spec], stub.tool)}
    # `a__b` means a plugin's `a.b` only where no tool is declared under that very name.
    named = {each: find_tool(tools, each) or call.spec for each in spellings}
    for stub in stubs:
        is_for_tool = stub.tool in named and named[stub.tool].name == call.spec.name
        if is_for_tool and has_arguments(call, stub.arguments):
            return stub.result
    return None


def has_arguments(call: ValidatedCall, wanted: Json) -> bool:
    """A value counts as the model wrote it, and as the tool would get it, with its default."""
    for name, value in wanted.items():
        schema = _find_schema(call.spec, name)
        spellings = [call.values.get(name, schema.get("default"))]
        if name in call.arguments:
            spellings.append(call.arguments[name])
        if _takes_number_as_text(schema):
            spellings += _read_numbers(spellings)
        if not any(_fits(value, each) for each in spellings):
            return False
    return True


def _fits(wanted: Any, given: Any) -> bool:
    """A table asks for at least its keys, at any depth. An array asks for just its items."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_fits(wanted[key], given.get(key)) for key in wanted)
    if isinstance(wanted, list):
        is_as_long = isinstance(given, list) and len(given) == len(wanted)
        return is_as_long and all(map(_fits, wanted, given))
    if isinstance(wanted, date | time):
        with suppress(TypeError, ValueError):
            return wanted == type(wanted).fromisoformat(given)
        return False
    if _is_number(wanted) and _is_number(given):
        return exact_value(wanted) == exact_value(given)
    return type(wanted) is type(given) and bool(wanted == given)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _takes_number_as_text(schema: Json) -> bool:
    """A Decimal does."""
    kinds = [each.get("type") for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    return "number" in kinds and "string" in kinds


def _read_numbers(values: list[Any]) -> list[Any]:
    numbers = []
    for value in values:
        with suppress(TypeError, ValueError, RecursionError):
            numbers.append(read_json(value))
    return list(filter(_is_number, numbers))


def _list_properties(spec: ToolSpec) -> Json:
    properties = spec.checked_parameters.get("properties")
    return properties if isinstance(properties, dict) else {}


def _find_schema(spec: ToolSpec, name: str) -> Json:
    schema = _list_properties(spec).get(name)
    return schema if isinstance(schema, dict) else {}


def explain_misfit(spec: ToolSpec, name: str, wanted: Any) -> str | None:
    """Say why a stub's argument is probably a mistake, which would let the real tool run."""
    properties = _list_properties(spec)
    takes_others = spec.checked_parameters.get("additionalProperties", not properties)
    if name not in properties and takes_others is False:
        return f"{spec.name} has no such parameter"
    kind = _find_schema(spec, name).get("type")
    if not isinstance(kind, str) or kind not in _JSON_TYPES or wanted is None:
        return None
    if isinstance(wanted, _JSON_TYPES[kind]) and isinstance(wanted, bool) == (kind == "boolean"):
        return None
    return f"{spec.name} takes it as type {kind}"
