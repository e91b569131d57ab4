"""Approval as data: the rules, their verdict, what the user is asked, and what they answer."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from toolchat.core.errors import ConfigError
from toolchat.core.names import dotted_name
from toolchat.core.toolset import ValidatedCall
from toolchat.sdk.api import Preview

_RULE = re.compile(r"\s*(?P<tools>[\w*?.:/@-]+)\s*(?:\((?P<pattern>.+)\))?\s*", re.DOTALL)
# A declared tool's name may hold these signs, but after a shipped tool's they start a pattern.
_MISPLACED_PATTERN = re.compile(r"\s*(fs|shell|net)\.[\w*]+[:/]")

# The result of a call that the user edited ends in one line that starts so.
EDIT_NOTE_START = "[The user edited the arguments"


class RuleSource(StrEnum):
    """Where a rule was written. The value is how the user is told."""

    ALLOW_OPTION = "--allow"
    DENY_OPTION = "--deny"
    USER_CONFIG = "config.toml"
    PROJECT_CONFIG = ".toolchat/config.toml"
    BROKEN_PROJECT_CONFIG = "until the deny rules in .toolchat/config.toml can be read"
    WORKSPACE_GRANT = "granted for this workspace"
    SESSION_GRANT = "granted for this session"
    DIALOG = "your edit"

    @property
    def is_grant(self) -> bool:
        return self in (RuleSource.WORKSPACE_GRANT, RuleSource.SESSION_GRANT)


@dataclass(frozen=True)
class Rule:
    """An allow or deny rule, such as `fs.write(docs/**)`. The gate gives it its meaning."""

    tools: str
    """This is a tool's name, a namespace, or a glob over names."""
    pattern: str | None
    source: RuleSource
    flat_tools: str = ""
    """If `tools` was written as `crm__find`, this is how. A declared tool goes by that."""

    @classmethod
    def parse(cls, text: str, source: RuleSource) -> "Rule":
        match = _RULE.fullmatch(text)
        if match is None or _MISPLACED_PATTERN.match(text):
            raise ConfigError(
                f"{text!r} ({source}) is not a rule. Write crm.refund, crm.* or fs.write(docs/**)."
            )
        pattern = match["pattern"]
        # People pad what they type. In a grant, a space at an edge is part of a file's name.
        if pattern is not None and not source.is_grant:
            pattern = pattern.strip()
        written = match["tools"]
        tools = dotted_name(written)
        return cls(tools, pattern, source, "" if tools == written else written)

    @property
    def written_tools(self) -> str:
        return self.flat_tools or self.tools

    def __str__(self) -> str:
        if self.pattern is None:
            return self.written_tools
        return f"{self.written_tools}({self.pattern})"


@dataclass(frozen=True)
class RuleSet:
    allow: list[Rule]
    deny: list[Rule]


@dataclass(frozen=True)
class Verdict:
    """What the policy says of one call."""

    action: Literal["run", "ask", "deny"]
    reason: str
    suggested_rules: tuple[str, ...] = ()
    """For a call that asks, these are the narrowest rules that would let it run."""
    sensitive: bool = False
    """The call touches a secret file or a protected place."""


@dataclass(frozen=True)
class WideGrant:
    """Rules for a whole kind of call, which the user may prefer to the narrowest ones."""

    summary: str
    """This names the kind, such as `all edits`."""
    rules: tuple[str, ...]
    exceptions: str
    """These still ask."""
    warning: str = ""
    """This says what the rules allow beyond what they seem to. The offer always shows it."""


@dataclass(frozen=True, kw_only=True)
class LaterCall:
    """A call that will ask after the one that waits, if nothing changes until then."""

    number: int
    call: ValidatedCall
    prepare: Callable[[], Awaitable["ApprovalRequest"]]
    """This makes its request as things are now, or raises CallError to say why it must wait."""
    is_approved: bool = False
    """The user has approved it beside an earlier call."""


@dataclass(frozen=True)
class RealTool:
    """A plugin or MCP tool that has a declared tool's name, and so could take its call."""

    name: str
    prepare: Callable[[], Awaitable["ApprovalRequest"]]
    """This makes the request for its own call, or raises CallError if that is invalid or denied."""


async def _list_no_calls() -> list[LaterCall]:
    return []


@dataclass(frozen=True, kw_only=True)
class ApprovalRequest:
    """A call that waits for the user."""

    number: int
    call: ValidatedCall
    verdict: Verdict
    preview: Preview | None
    file_digests: dict[str, str]
    """The call runs only if its files are still as the preview saw them."""
    revise: Callable[[str], Awaitable["ApprovalRequest"]]
    """This takes edited arguments as JSON, and raises CallError if they are invalid or denied."""
    edited: bool = False
    wide_grant: WideGrant | None = None
    position: int = 1
    """This counts the calls of its batch that have needed approval, up to this one."""
    list_later: Callable[[], Awaitable[list[LaterCall]]] = _list_no_calls
    """This looks ahead in the batch. It runs nothing, and the model learns nothing from it."""
    has_changed: bool = False
    """The user approved it beside an earlier call, but it is no longer as they saw it."""
    is_typed: bool = False
    """The user started the call, and so expects the question."""
    is_foreign: bool = False
    """The call is a tapped program's. It can be passed on, and nothing is known of its effect."""
    stub_file: Path | None = None
    """An answer by hand would be kept here."""
    real_tool: RealTool | None = None

    @property
    def needs_answer(self) -> bool:
        """The tool has no code, so there is nothing to approve."""
        return self.call.spec.declaration is not None and not self.is_foreign


GrantScope = Literal[RuleSource.SESSION_GRANT, RuleSource.WORKSPACE_GRANT]


@dataclass(frozen=True)
class Grant:
    """Allow rules that the user adds while approving a call."""

    rules: tuple[str, ...]
    scope: GrantScope


@dataclass(frozen=True)
class Approve:
    request: ApprovalRequest
    """This is the request that was on the screen, edited or not. Its call is what runs."""
    grant: Grant | None = None
    by: str = "the user"
    later: tuple[ApprovalRequest, ...] = ()
    """These are approved too. Each runs unasked only if it is still as it was shown."""


@dataclass(frozen=True)
class Deny:
    reason: str = ""
    """The model reads the reason."""
    stop_turn: bool = False
    """The calls after this one are denied too, and the model is not asked again."""


@dataclass(frozen=True)
class MadeUpResult:
    """What a stub or the user gives the model in place of a tool's result."""

    text: str
    is_error: bool = False


# A stub that the user keeps is for calls with the same arguments, or for every call of the tool.
StubScope = Literal["arguments", "tool"]


@dataclass(frozen=True)
class Answer:
    """The user answers the call, as the model wrote it, by hand. Nothing runs."""

    result: MadeUpResult
    keep_for: StubScope | None = None


ApprovalResponse = Approve | Deny | Answer

# A front end's way to ask the user. It may take any time, and is cancelled with its turn.
Approver = Callable[[ApprovalRequest], Awaitable[ApprovalResponse]]


def without_edit_note(result: str) -> str:
    """Return the result of a call that the user edited, without the line that tells the model."""
    rest, _, last_line = result.rpartition("\n")
    if last_line.startswith(EDIT_NOTE_START):
        return rest
    return result
