"""Checks a schema that someone wrote. A plugin's is generated, so its lint needs no jsonschema."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for

from toolchat.devtools.lint.definitions import MAX_QUOTED_CHARS
from toolchat.devtools.lint.findings import Fault
from toolchat.toolsets.schemas import UnusableSchemaError, translate_schema
from toolchat.util.text import one_line


def find_schema_problem(schema: Any) -> str | None:
    try:
        _, unfollowed = translate_schema(schema)
    except UnusableSchemaError as error:
        return str(error)
    try:
        draft = validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
        # Formats are not checked, since Python reads fewer patterns than JSON Schema allows.
        draft.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        return f"{error.json_path}: {one_line(error.message, MAX_QUOTED_CHARS)}"
    except ValueError:
        return "its $schema is no address"
    return next(iter(unfollowed), None)


def find_input_schema_problem(schema: Any) -> str | None:
    problem = find_schema_problem(schema)
    if problem is None and schema.get("type") != "object":
        return 'it lacks the type "object"'
    return problem


def blame_input_schema(field: str, problem: str) -> Fault:
    return Fault(
        check="input-schema",
        problem=f"its {field} is invalid: {problem}",
        fix='write {"type": "object", "properties": {...}}, in valid JSON Schema',
    )
