"""Case files, which say what call a model should make for a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.schema import NoUnknownKeys
from toolchat.config.text_files import read_user_text
from toolchat.core.names import namespace_of
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.sdk.files import replace_file
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep


@dataclass(frozen=True)
class Case(NoUnknownKeys):
    prompt: str
    tool: str = ""
    """The tool is empty when no call is expected."""
    arguments: Json = field(default_factory=dict)
    """The call must have these arguments, and may have others besides."""


@dataclass(frozen=True)
class _CaseFile(NoUnknownKeys):
    case: list[Case]


def read_cases(path: Path, tools: Sequence[ToolSpec]) -> list[Case]:
    """Read a file whose cases must all name one of these tools. This blocks on the disk."""
    document = Document(path, read_user_text(path))
    cases = document.validate(_CaseFile, document.data).case
    for position, case in enumerate(cases):
        if case.tool and find_tool(tools, case.tool) is None:
            raise document.error_at(["case", position, "tool"], f"no tool is named {case.tool!r}")
    return cases


def append_case(path: Path, case: Case) -> None:
    """Add a case to a file, which need not exist. This blocks on the disk."""
    import tomlkit

    fields = _without_nulls(vars(case))
    table = {name: value for name, value in fields.items() if value}
    data = tomlkit.dumps({"case": [table]}).encode()
    if path.exists():
        data = path.read_bytes().rstrip() + b"\n\n" + data
    replace_file(path, data)


def _without_nulls(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    return value


def case_from_turn(steps: Sequence[AnyStep], position: int) -> Case | None:
    """Make a case that expects what happened in the turn of this step, if it is in a turn."""
    for start in range(position, -1, -1):
        step = steps[start]
        if isinstance(step, MessageStep) and step.speaker == "user":
            return _expect_first_call(step.text, steps[start + 1 :])
    return None


def _expect_first_call(prompt: str, later_steps: Sequence[AnyStep]) -> Case:
    for step in later_steps:
        if isinstance(step, MessageStep) and step.speaker == "user":
            break
        # A tool with no namespace is toolchat's own, such as the search for tools.
        if isinstance(step, CallStep) and step.ready and namespace_of(step.tool):
            return Case(prompt, step.ready.tool, step.ready.arguments)
    return Case(prompt)
