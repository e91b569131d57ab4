"""Checks a file of stubs against the tools that are loaded."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from toolchat.core.names import dotted_name, namespace_of
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.gate.stubs.matching import explain_misfit
from toolchat.gate.stubs.reading import StubFile
from toolchat.util.text import one_line

_MAX_QUOTED_CHARS = 64


def check_stubs(file: StubFile, tools: Sequence[ToolSpec], unready: Collection[str]) -> list[str]:
    """Refuse a stub for an unknown tool, and warn of each that is unlikely ever to match."""
    specs = {name: find_tool(tools, name) for name in {stub.tool for stub in file.stubs}}
    warnings = []
    for position, stub in enumerate(file.stubs):
        spec = specs[stub.tool]
        if spec is not None:
            warnings += _warn_of_misfits(file, position, spec)
        elif namespace_of(dotted_name(stub.tool)) not in unready:
            problem = _describe_unknown(stub.tool, tools)
            raise file.document.error_at(["stub", position, "tool"], problem)
    return warnings


def _describe_unknown(name: str, tools: Sequence[ToolSpec]) -> str:
    problem = f"no tool is named {one_line(name, _MAX_QUOTED_CHARS)!r}"
    near = [spec.name for spec in tools if spec.short_name == name]
    near = near or get_close_matches(name, [spec.name for spec in tools], n=1)
    return f"{problem}; write {near[0]}, or remove the stub" if near else problem


def _warn_of_misfits(file: StubFile, position: int, spec: ToolSpec) -> list[str]:
    warnings = []
    for name, wanted in file.stubs[position].arguments.items():
        misfit = explain_misfit(spec, name, wanted)
        if misfit is not None:
            keys: list[str | int] = ["stub", position, "arguments", name]
            warnings.append(str(file.document.error_at(keys, f"{misfit}, so this may never match")))
    return warnings
