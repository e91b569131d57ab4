"""Does the model pick the right tool? Cases run against a profile, and no tool is executed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolchat import events as ev
from toolchat.config.reading import Document
from toolchat.config.schema import Closed
from toolchat.engine.chat import Chat
from toolchat.engine.helpers import TOOL_SEARCH
from toolchat.engine.session import Session
from toolchat.errors import ToolchatError
from toolchat.files import read_user_text, replace_file
from toolchat.sessions.store import SessionInfo
from toolchat.specs import ToolSpec
from toolchat.toolbox.catalog import find_tool
from toolchat.toolbox.namespace import CallError
from toolchat.wire.arguments import ArgumentsError, read_arguments
from toolchat.wire.schemas import conform

HIT, NO_CALL = "hit", "no call"
_MOST_SEARCHES = 3


@dataclass(frozen=True)
class Case(Closed):
    prompt: str
    tool: str = ""
    """Empty when no call is expected."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """The call may have others besides."""


@dataclass(frozen=True)
class _CaseFile(Closed):
    case: list[Case]


def read_cases(path: Path, tools: list[ToolSpec]) -> list[Case]:
    document = Document(path, read_user_text(path))
    cases = document.validate(_CaseFile, document.data).case
    for position, case in enumerate(cases):
        if case.tool and not find_tool(tools, case.tool):
            raise document.mistake(["case", position, "tool"], f"no tool is named {case.tool!r}")
    return cases


def save_case(path: Path, case: Case) -> None:
    import tomlkit

    def without_nulls(value: Any) -> Any:  # TOML has none.
        if isinstance(value, dict):
            return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
        return [without_nulls(inner) for inner in value if inner is not None] if isinstance(value, list) else value

    entry = {key: value for key, value in without_nulls(vars(case)).items() if value}
    before = path.read_bytes().rstrip() + b"\n\n" if path.exists() else b""
    replace_file(path, before + tomlkit.dumps({"case": [entry]}).encode())


async def run_case(chat: Chat, case: Case, runs: int, advance: Callable[[], None]) -> Counter[str]:
    """How often it was a hit, and what came instead."""
    outcomes: Counter[str] = Counter()
    for _ in range(runs):
        outcomes[await _outcome(chat, case, await _first_calls(chat, case.prompt))] += 1
        advance()
    return outcomes


async def _first_calls(chat: Chat, prompt: str) -> list[ev.Call]:
    session = Session(SessionInfo.new(chat.bench.workspace), None)
    session.emit(ev.TurnStarted(prompt))
    turn = await chat.plan(session)
    for _ in range(_MOST_SEARCHES):
        reply = await turn.ask()
        if reply.ending == "failed":
            raise ToolchatError(reply.problem)
        if not reply.calls or any(call.tool != TOOL_SEARCH.name for call in reply.calls):
            break
        await turn.answer(reply.calls, None)  # Searching is toolchat's own, and changes nothing.
    return reply.calls


async def _outcome(chat: Chat, case: Case, calls: list[ev.Call]) -> str:
    tools = chat.bench.catalog.tools
    expected = find_tool(tools, case.tool)
    if not calls:
        return NO_CALL if expected else HIT
    outcome = calls[0].tool
    for call in calls:
        if expected and find_tool(tools, call.name, call.namespace) == expected:
            try:
                given = conform(read_arguments(call, expected.parameters)[0], expected.parameters, expected.parameters)
                await chat.bench.catalog.namespaces[expected.namespace].runner.prepare(expected, given)
            except (ArgumentsError, CallError):
                outcome = "invalid arguments"
                continue
            defaults = {name: each.get("default") for name, each in expected.parameters["properties"].items()}
            if all((defaults | given).get(name) == value for name, value in case.arguments.items()):
                return HIT
            outcome = "other arguments"
    return outcome
