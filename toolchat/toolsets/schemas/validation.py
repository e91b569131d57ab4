"""Checks arguments or a result against a tool's schema, within a time limit."""

import inspect
import json
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any

import referencing
from jsonschema import Draft202012Validator, ValidationError, validators

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.dialects.schemas import patterns
from toolchat.dialects.schemas.basics import map_subschemas, omit, type_of
from toolchat.dialects.schemas.defaults import drop_defaults, fill_defaults
from toolchat.sdk.json_data import list_keys
from toolchat.toolsets.schemas.mismatches import explain_mismatch
from toolchat.util.text import one_line

# Only a pattern that backtracks, references that multiply, or a huge result come near this.
MAX_CHECK_SECONDS = 5
# This many frames are enough for the deepest schema that lies between two references.
_SPARE_FRAMES = 250
_MAX_CAUSE_CHARS = 300

Errors = Iterator[ValidationError]


def validate_by_schema(spec: ToolSpec, arguments: Json) -> ValidatedCall:
    """Validate a call of a tool whose schema is all that is known of it. This blocks."""
    schema = spec.checked_parameters
    check_arguments(schema, arguments)
    values = json.dumps(fill_defaults(arguments, schema), sort_keys=True)
    chosen = json.dumps(drop_defaults(arguments, schema))
    return ValidatedCall(spec, arguments, values, chosen_arguments=chosen)


def check_arguments(schema: Json, arguments: Json) -> None:
    """Raise CallError unless the arguments fit a schema that is in 2020-12. This blocks."""
    try:
        errors = list_errors(schema, arguments)
    except TimeoutError:
        raise CallError(
            f"the arguments could not be checked within {MAX_CHECK_SECONDS} s. "
            "Make sure that each one matches its pattern, or send shorter ones"
        ) from None
    except Exception as error:  # Such as a reference that leads only to itself.
        cause = one_line(str(error) or repr(error), _MAX_CAUSE_CHARS)
        raise CallError(f"the schema of this tool is unusable ({cause})") from None
    if errors:
        raise CallError(explain_mismatch(errors, schema))


def list_errors(schema: Json, value: Any, limit: int | None = None) -> list[ValidationError]:
    """Find the first errors, or raise TimeoutError. A faulty schema can raise anything."""
    return list(islice(_Check(value).find_errors(schema), limit))


class _Check:
    """One validation. It replaces the keywords that the library reads wrongly or without end."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._keys = list(dict.fromkeys(list_keys(value)))
        self._deadline = time.monotonic() + MAX_CHECK_SECONDS

    def find_errors(self, schema: Json) -> Errors:
        keywords: dict[str, Any] = Draft202012Validator.VALIDATORS | {
            "pattern": self._check_pattern,
            "$ref": self._check_reference,
            "multipleOf": _check_multiple,
            "uniqueItems": _check_unique,
        }
        timed = {name: partial(self._check_in_time, check) for name, check in keywords.items()}
        validator_type = validators.extend(Draft202012Validator, timed)  # type: ignore[no-untyped-call]
        # The registry is empty, so that no reference in a schema is fetched.
        validator = validator_type(self._match_keys(schema), registry=referencing.Registry())
        yield from validator.iter_errors(self._value)

    def _check_in_time(self, check: Callable[..., Errors | None], *arguments: Any) -> Errors | None:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return check(*arguments)

    def _match_keys(self, schema: Json) -> Json:
        """Turn patternProperties into properties, since the library would match them with `re`."""
        schema = map_subschemas(schema, self._match_keys)
        if "patternProperties" not in schema:
            return schema
        properties = dict(schema.get("properties", {}))
        for pattern, child in schema["patternProperties"].items():
            for key in self._keys:
                is_match = patterns.search(pattern, key, self._deadline)
                if is_match is None:
                    properties.setdefault(key, True)
                elif is_match:
                    properties[key] = {"allOf": [properties.get(key, True), child]}
        return omit(schema, "patternProperties") | {"properties": properties}

    def _check_pattern(self, validator: Any, pattern: str, value: Any, schema: Json) -> Errors:
        # A pattern that cannot be read is left to the server.
        if isinstance(value, str) and patterns.search(pattern, value, self._deadline) is False:
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    def _check_reference(self, validator: Any, reference: str, value: Any, schema: Json) -> Errors:
        # If the stack overflowed inside the library's Rust code, that would panic.
        if _is_stack_nearly_full():
            raise RecursionError("its references go round in a circle, or too deep")
        yield from Draft202012Validator.VALIDATORS["$ref"](validator, reference, value, schema)


def _is_stack_nearly_full() -> bool:
    depth = sum(1 for _ in traceback.walk_stack(inspect.currentframe()))
    return depth > sys.getrecursionlimit() - _SPARE_FRAMES


def _check_multiple(validator: Any, divisor: float, value: Any, schema: Json) -> Errors:
    """Divide the decimals as written. As floats, 19.99 is no multiple of 0.01."""
    if type_of(value) in ("integer", "number") and Fraction(str(value)) % Fraction(str(divisor)):
        yield ValidationError(f"{value!r} is not a multiple of {divisor}")


def _check_unique(validator: Any, is_unique: bool, value: Any, schema: Json) -> Errors:
    """The library would compare each object with every other."""
    if is_unique and isinstance(value, list) and len(set(map(_spell_alike, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _spell_alike(value: Any) -> str:
    """Write JSON that is the same for equal values. Python's `==` would take true for 1."""
    plain = json.loads(json.dumps(value), parse_float=_read_number)
    return json.dumps(plain, sort_keys=True)


def _read_number(digits: str) -> float:
    number = float(digits)
    return int(number) if number.is_integer() else number
