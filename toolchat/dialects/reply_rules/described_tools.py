"""Reads back the tools that a request of the text API describes in its system prompt."""

import re
from contextlib import suppress

from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.calls.arguments import ArgumentsError, parse_object

_EXAMPLE = re.compile(r"^Example: <tool>([\w.\-]++)\((.*)\)</tool>$", re.MULTILINE)


def read_described_tools(system_prompt: str) -> list[ToolSpec]:
    """Each tool has an example, which gives its name and its required parameters."""
    tools = []
    for name, example in _EXAMPLE.findall(system_prompt):
        required: list[str] = []
        with suppress(ArgumentsError):
            required = list(parse_object(example))
        schema: Json = {"properties": {key: {} for key in required}, "required": required}
        tools.append(
            ToolSpec(name=name, description="", parameters=schema, exact_parameters=schema)
        )
    return tools
