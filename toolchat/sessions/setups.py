"""Finds the system prompt and the tools that a session's requests had, where they are new."""

import json
from dataclasses import dataclass, field

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.sessions.bodies import apply_diff
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.trace import Trace
from toolchat.util.formatting import pluralize


@dataclass(frozen=True)
class SetupChange:
    """What a request tells the model besides the history, if the one before it did not."""

    system_prompt: str | None = None
    """This is None if the prompt is as it was, and empty if it has gone."""
    tools: list[tuple[str, Json]] = field(default_factory=list)
    """These are the name and the definition of each tool that is new or has changed."""
    removed_tools: list[str] = field(default_factory=list)
    is_first: bool = False

    @property
    def prompt_title(self) -> str:
        if self.is_first:
            return "System prompt"
        return "System prompt, changed" if self.system_prompt else "System prompt, removed"

    @property
    def tools_title(self) -> str:
        count = pluralize(len(self.tools), "tool")
        return count if self.is_first else f"{count}, new or changed"


@dataclass(frozen=True)
class _Setup:
    system_prompt: str = ""
    tools: list[tuple[str, Json]] = field(default_factory=list)


def find_setup_changes(trace: Trace) -> dict[int, SetupChange]:
    """Return the changes by their requests' numbers. A damaged request is passed over."""
    changes = {}
    previous: _Setup | None = None
    pieces: list[str] = []
    head: list[str] = []
    is_history_last = not any(_is_foreign(event) for _, event in trace.records)
    for request in trace.requests:
        apply_diff(pieces, request.sent.body)
        # Each body repeats the whole history, so parsing them all would take quadratic time.
        if is_history_last and head and pieces[: len(head)] == head:
            continue
        head = _find_head(pieces)
        body = _parse(pieces)
        if body is None:
            continue

        dialect = dialect_of(request.sent)
        setup = _Setup(dialect.read_system_prompt(body), dialect.read_tools(body))
        if setup != (previous or _Setup()):
            changes[request.number] = _compare(previous, setup)
        previous = setup
    return changes


def _is_foreign(event: ev.Event) -> bool:
    """Another program's body has its fields in any order."""
    if isinstance(event, ev.RequestSent):
        return event.sender != "toolchat"
    return isinstance(event, ev.RequestLoaded)


def _find_head(pieces: list[str]) -> list[str]:
    """Return the pieces up to the first item of the history, which is a body's last list."""
    list_starts = [position for position, piece in enumerate(pieces) if piece.endswith("[")]
    if not list_starts:
        return pieces.copy()
    return pieces[: list_starts[-1] + 2]


def _parse(pieces: list[str]) -> Json | None:
    try:
        body = json.loads("".join(pieces))
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None


def _compare(previous: _Setup | None, current: _Setup) -> SetupChange:
    if previous is None:
        return SetupChange(current.system_prompt or None, current.tools, is_first=True)
    before = dict(previous.tools)
    after = dict(current.tools)
    has_new_prompt = current.system_prompt != previous.system_prompt
    return SetupChange(
        system_prompt=current.system_prompt if has_new_prompt else None,
        tools=[(name, tool) for name, tool in current.tools if before.get(name) != tool],
        removed_tools=[name for name in before if name not in after],
    )
