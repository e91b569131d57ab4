"""Checks arguments against a server's schema, within a time limit."""

import inspect
import sys
import time
import traceback
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import referencing
from jsonschema import Draft202012Validator, ValidationError, validators

from toolchat.core.errors import CallError
from toolchat.core.tools import Json
from toolchat.dialects import patterns
from toolchat.dialects.schemas import map_subschemas, omit, type_of
from toolchat.sdk.json_data import list_keys
from toolchat.toolsets.mcp.errors import describe_error
from toolchat.toolsets.mcp.mismatches import explain_mismatch

# Only a pattern that backtracks, or references that multiply, come near this.
MAX_CHECK_SECONDS = 5
# This many frames are enough for the deepest schema that lies between two references.
_SPARE_FRAMES = 250

Errors = Iterator[ValidationError]


def check_arguments(schema: Json, arguments: Json) -> None:
    """Raise CallError unless the arguments fit a schema that is in 2020-12. This blocks."""
    try:
        errors = _Check(arguments).list_errors(schema)
    except TimeoutError:
        raise CallError(
            f"the arguments could not be checked within {MAX_CHECK_SECONDS} s. "
            "Make sure that each one matches its pattern, or send shorter ones"
        ) from None
    except Exception as error:  # Such as a reference that leads only to itself.
        cause = describe_error(error)
        raise CallError(f"the server's schema for this tool is unusable ({cause})") from None
    if errors:
        raise CallError(explain_mismatch(errors, schema))


class _Check:
    """One validation. It replaces the keywords that the library reads wrongly or without end."""

    def __init__(self, arguments: Json) -> None:
        self._arguments = arguments
        self._keys = list(dict.fromkeys(list_keys(arguments)))
        self._deadline = time.monotonic() + MAX_CHECK_SECONDS

    def list_errors(self, schema: Json) -> list[ValidationError]:
        keywords = {
            "pattern": self._check_pattern,
            "$ref": self._check_reference,
            "multipleOf": _check_multiple,
        }
        validator_type = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
        # The registry is empty, so that no reference in a server's schema is fetched.
        validator = validator_type(self._match_keys(schema), registry=referencing.Registry())
        return list(validator.iter_errors(self._arguments))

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
        if time.monotonic() > self._deadline:
            raise TimeoutError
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
