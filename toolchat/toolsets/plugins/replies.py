"""Turns a host's replies into toolchat's own values.

A plugin shares its process with the host's code, so nothing that the host has checked is relied on.
"""

import re
from dataclasses import dataclass, replace

from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.sdk.protocol import MAX_RESULT_CHARS, TOOL_NAME, Loaded, Skipped, ToolDescription
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema
from toolchat.util.text import head_and_tail, one_line, repair_surrogates


@dataclass(frozen=True)
class PluginContents:
    description: str
    tools: list[ToolSpec]
    skipped: list[Skipped]
    """This is all that the host or toolchat had to leave out."""
    other_functions: list[str]
    single_thread: bool


def to_text(text: str) -> str:
    return repair_surrogates(head_and_tail(text, MAX_RESULT_CHARS))


def to_contents(loaded: Loaded, namespace: str) -> PluginContents:
    specs = []
    skipped = list(loaded.skipped)
    for tool in loaded.tools:
        try:
            specs.append(to_spec(tool, namespace))
        except CallError as error:
            name = tool.name.removeprefix(f"{namespace}.")
            skipped.append(Skipped(name, str(error), tool.file, tool.line))
    return PluginContents(
        description=to_text(loaded.description),
        tools=specs,
        skipped=list(map(_to_skipped, skipped)),
        other_functions=list(map(to_text, loaded.other_functions)),
        single_thread=loaded.single_thread,
    )


def _to_skipped(skipped: Skipped) -> Skipped:
    name = one_line(to_text(skipped.name), 80)
    reason = one_line(to_text(skipped.reason), 500)
    return Skipped(name, reason, to_text(skipped.file), skipped.line)


def to_spec(tool: ToolDescription, namespace: str) -> ToolSpec:
    if not re.fullmatch(rf"{re.escape(namespace)}\.{TOOL_NAME}", tool.name):
        raise CallError(f"{tool.name!r} cannot be the name of one of its tools")
    if not tool.timeout > 0:
        raise CallError("its timeout is not a positive number of seconds")
    try:
        schema = mend_schema(tool.parameters)
    except UnusableSchemaError as error:
        raise CallError(str(error)) from None
    fields = dict(vars(tool))
    del fields["has_plain_schema"]
    return replace(
        ToolSpec(**fields),
        exact_parameters=schema.exact if tool.has_plain_schema else None,
        description=to_text(tool.description),
        returns=to_text(tool.returns),
        parameters=schema.sent,
        schema_mends=schema.mends,
    )
