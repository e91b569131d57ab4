"""Checks a result against its tool's `outputSchema`, for the server's author."""

from collections.abc import Iterable
from typing import Any

from jsonschema import ValidationError

from toolchat.core.tools import ToolSpec
from toolchat.dialects.schemas.basics import type_of
from toolchat.toolsets.mcp.errors import describe_error
from toolchat.toolsets.schemas import UnusableSchemaError, translate_schema
from toolchat.toolsets.schemas.mismatches import explain_mismatch
from toolchat.toolsets.schemas.validation import MAX_CHECK_SECONDS, list_errors

MAX_FAULTS = 3
_MAX_QUOTED_CHARS = 40


def find_output_faults(structured: Any, spec: ToolSpec) -> list[str]:
    """Write a sentence for each fault of a call that succeeded. This blocks."""
    if spec.output_schema is None:
        return []
    try:
        schema, _ = translate_schema(spec.output_schema)
        errors = list_errors(schema, structured, MAX_FAULTS + 1)
    except UnusableSchemaError as error:
        return [_write_unchecked(str(error))]
    except TimeoutError:
        return [_write_unchecked(f"that took over {MAX_CHECK_SECONDS} s")]
    except Exception as error:  # Such as a reference that leads only to itself.
        return [_write_unchecked(describe_error(error))]

    # The library does not tell a null from a missing field, and a schema may ask for a null.
    if structured is None and (errors or "type" not in schema):
        return ["The result has no structuredContent, though the tool has an outputSchema."]
    _drop_long_values(errors)
    mismatches = [explain_mismatch([error], schema, "the root") for error in errors[:MAX_FAULTS]]
    faults = [f"The result breaks its outputSchema at {mismatch}." for mismatch in mismatches]
    if len(errors) > MAX_FAULTS:
        faults.append("The result breaks its outputSchema in further places.")
    return faults


def _drop_long_values(errors: Iterable[ValidationError]) -> None:
    """A message that is cut would lose its reason, and could end in half a key, past masking."""
    for error in errors:
        quoted = repr(error.instance)
        if len(quoted) > _MAX_QUOTED_CHARS:
            error.message = error.message.replace(quoted, f"the {type_of(error.instance)}")
        _drop_long_values(error.context or ())


def _write_unchecked(cause: str) -> str:
    return f"The result could not be checked against its outputSchema: {cause}."
