"""Finds the system prompt and the tools that a session's requests had, where they are new."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.sessions.parsed_bodies import parse_bodies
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
    bodies = parse_bodies(request.sent.body for request in trace.requests)
    for request, body in zip(trace.requests, bodies, strict=True):
        if body is None:
            continue

        dialect = dialect_of(request.sent)
        setup = _Setup(dialect.read_system_prompt(body), dialect.read_tools(body))
        if setup != (previous or _Setup()):
            changes[request.number] = _compare(previous, setup)
        previous = setup
    return changes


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
