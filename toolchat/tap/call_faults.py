"""Checks a tapped program's calls against its own tools, for the record and for `why`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from toolchat.core import events as ev
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import Dialect
from toolchat.dialects.calls.arguments import ArgumentsError, parse_object
from toolchat.dialects.calls.conform import conform
from toolchat.dialects.client_calls import is_to_client_tool
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema
from toolchat.util.masking import MASK


@dataclass(frozen=True)
class ProgramTools:
    """The tools that one request offers."""

    specs: Mapping[str, ToolSpec] = field(default_factory=dict)
    listed_names: frozenset[str] = frozenset()
    are_all_known: bool = False

    @classmethod
    def of(cls, dialect: Dialect, body: Json, specs: Mapping[str, ToolSpec]) -> "ProgramTools":
        listed_names = frozenset(name for name, _ in dialect.read_tools(body))
        # A prompt that the server has stored brings its own tools.
        return cls(specs, listed_names, are_all_known=not isinstance(body.get("prompt"), dict))

    def is_invented(self, call: ev.Call) -> bool:
        is_offered = call.tool in self.specs or call.name in self.listed_names
        return self.are_all_known and not is_offered and not is_to_client_tool(call)

    def find_misfit(self, call: ev.Call, *, was_coped_with: bool) -> str | None:
        """Say what is wrong with a call's arguments. This blocks.

        If the program has coped with the call, what validators commonly forgive is no fault,
        such as "3" for 3.
        """
        if call.style != "json" or is_to_client_tool(call):
            return None
        try:
            arguments = parse_object(call.arguments) if was_coped_with else _parse(call.arguments)
        except ArgumentsError as error:
            return str(error)
        spec = self.specs.get(call.tool)
        # What the mask stands for may have fitted.
        if spec is None or MASK in call.arguments:
            return None
        with suppress(UnusableSchemaError):
            schema = mend_schema(spec.parameters).exact
            if was_coped_with:
                arguments = conform(arguments, schema).arguments
            return _find_mismatch(schema, arguments)
        return None


def _parse(text: str) -> Json:
    """Parse as a program's own `json.loads` would, which forgives less than the gate."""
    arguments = parse_object(text)
    try:
        if not isinstance(json.loads(text.strip() or "{}"), dict):
            raise ArgumentsError("the arguments are JSON, but not an object")
    except ValueError as error:
        raise ArgumentsError(f"the arguments are not valid JSON: {error}") from None
    return arguments


def _find_mismatch(schema: Json, arguments: Json) -> str | None:
    # jsonschema is slow to import, and only a reply with a call needs it.
    from toolchat.toolsets.schemas.mismatches import explain_mismatch
    from toolchat.toolsets.schemas.validation import list_errors

    try:
        errors = list_errors(schema, arguments)
    except Exception:  # A schema that cannot be checked, or not in time, proves nothing.
        return None
    return explain_mismatch(errors, schema) if errors else None
