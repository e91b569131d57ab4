"""Writes a case as TOML that is easy to edit."""

import tomllib
from collections.abc import Callable, Sequence

from toolchat.core.events import Media
from toolchat.core.tools import Json
from toolchat.devtools.cases.case import Case, StubbedCall, Words
from toolchat.gate.stubs.reading import to_json_data
from toolchat.gate.stubs.writing import write_string, write_text, write_value
from toolchat.util.text import to_json

# This stores a picture or a document, and returns its file's name.
Attach = Callable[[Media], str | None]


def write_case(case: Case, files: dict[str, str], attach: Attach) -> str:
    """`files` has the keys that name the case's other files."""
    lines = ["[[case]]"]
    if case.name:
        lines.append(f"name = {write_string(case.name)}")
    if case.prompt is not None:
        lines.append(f"prompt = {write_text(case.prompt)}")
    lines += _write_single_call(case)
    if case.never:
        lines.append(f"never = {write_value(list(case.never))}")
    if case.system is not None:
        lines.append(f"system = {write_text(case.system)}")
    if case.tools or (case.tools is not None and not case.definitions):
        lines.append(f"tools = {write_value(list(case.tools))}")
    if case.tools_from:
        lines.append(f"tools_from = {write_text(case.tools_from)}")
    lines += [f"{key} = {write_string(name)}" for key, name in files.items()]

    for item in case.history:
        lines += ["", "[[case.history]]", *_write_item(item)]
        if names := [name for media in item.media if (name := attach(media))]:
            lines.append(f"attachments = {write_value(names)}")
    for call in case.calls:
        lines += ["", "[[case.calls]]", *_write_item(call)]
    return "\n".join([*lines, ""])


def write_expectation(case: Case) -> str:
    """Write what `read_expectation` reads."""
    tables = ["\n".join(["[[calls]]", *_write_item(call)]) for call in case.calls]
    if tables or not case.tool:
        return "\n\n".join(tables)
    return f"tool = {write_string(case.tool)}\narguments = {_write_arguments(case.arguments)}"


def _write_single_call(case: Case) -> Sequence[str]:
    return _write_item(StubbedCall(case.tool, case.arguments)) if case.tool else []


def _write_item(item: Words | StubbedCall) -> list[str]:
    if isinstance(item, Words):
        return [f"{item.speaker} = {write_text(item.text)}"]
    lines = [f"tool = {write_string(item.tool)}"]
    if item.together:
        lines.append("together = true")
    if item.arguments:
        lines.append(f"arguments = {_write_arguments(item.arguments)}")
    if item.result is not None:
        key = "error" if item.result.is_error else "result"
        lines.append(f"{key} = {write_text(item.result.text)}")
    return lines


def _write_arguments(arguments: Json) -> str:
    """A table has no null, and may round a number. JSON in a string has neither fault."""
    arguments = to_json_data(arguments)
    try:
        table = write_value(arguments)
        if tomllib.loads(f"table = {table}")["table"] == arguments:
            return table
    except ValueError:
        pass
    return write_text(to_json(arguments))
