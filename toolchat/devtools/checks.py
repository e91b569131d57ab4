"""Measures whether a model picks the right tool. No tool is run."""

from dataclasses import dataclass

from toolchat.core.errors import CallError
from toolchat.core.events import Call
from toolchat.core.loose_names import resolve_name
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.devtools.cases import Case
from toolchat.dialects.arguments import read_arguments
from toolchat.engine.conversation import Conversation
from toolchat.engine.toolbox import Toolbox

NO_CALL = "no call"


@dataclass(frozen=True)
class Miss:
    instead: str
    """These few words say what the model did, such as another tool's name."""


async def check_case(case: Case, conversation: Conversation, tools: Toolbox) -> Miss | None:
    """Ask the model once, and return None if it does as the case expects."""
    calls = await conversation.propose_calls(case.prompt)
    expected = find_tool(tools.specs, case.tool)
    if not calls:
        return None if expected is None else Miss(NO_CALL)

    miss = Miss(calls[0].tool)
    for call in calls:
        named = resolve_name(tools.specs, call.name, call.namespace)
        if expected is None or named is None or named.spec != expected:
            continue
        arguments = await _read_valid_arguments(call, expected, tools)
        if arguments is None:
            miss = Miss("invalid arguments")
        elif _has_expected_values(arguments, expected, case):
            return None
        else:
            miss = Miss("other arguments")
    return miss


async def _read_valid_arguments(call: Call, spec: ToolSpec, tools: Toolbox) -> Json | None:
    try:
        parsed = read_arguments(call, spec.parameters)
        validated = await tools.check_arguments(spec, parsed.values)
    except CallError:
        return None
    return validated.arguments


def _has_expected_values(arguments: Json, spec: ToolSpec, case: Case) -> bool:
    properties = spec.parameters["properties"]
    defaults = {name: schema.get("default") for name, schema in properties.items()}
    values = defaults | arguments
    return all(values.get(name) == value for name, value in case.arguments.items())
