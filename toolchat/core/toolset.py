"""What the gate needs from any source of tools."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from toolchat.core.events import Media
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.traffic import TrafficLine
from toolchat.sdk.api import Preview
from toolchat.sdk.exact_json import MAX_EXACT_FLOAT, WrittenFloat, read_float
from toolchat.sdk.paths import PathFilter
from toolchat.sdk.resources import Resources


@dataclass(frozen=True)
class ValidatedCall:
    """A call whose arguments fit its tool. This one object is judged, shown and run."""

    spec: ToolSpec
    arguments: Json
    """These are as the model wrote them."""
    canonical_arguments: str
    """This is the JSON of `values`."""
    resources: Resources = field(default_factory=Resources)
    chosen_arguments: str | None = None
    """This is the JSON of `chosen_values`, or None if they are the arguments as written."""

    @property
    def chosen_values(self) -> Json:
        """These are the values that are not at their defaults, at any depth."""
        if self.chosen_arguments is None:
            return self.arguments
        chosen: Json = json.loads(self.chosen_arguments, parse_float=_read_float)
        return chosen

    @cached_property
    def values(self) -> Json:
        """These are what the tool will get: validated, and with every default filled in."""
        values: Json = json.loads(self.canonical_arguments, parse_float=_read_float)
        in_order = [name for name in self.spec.parameters.get("properties", ()) if name in values]
        return dict.fromkeys(in_order) | values


def _read_float(text: str) -> int | float:
    """Read 1.0 as 1, so that a float has one spelling. A Decimal keeps its own."""
    number = read_float(text)
    if isinstance(number, WrittenFloat):
        return number
    if number.is_integer() and abs(number) < MAX_EXACT_FLOAT:
        return int(number)
    return number


# This judges an address that a running call was led to, and raises CallError if it may not go on.
UrlCheck = Callable[[str], Awaitable[None]]


@dataclass(frozen=True, kw_only=True)
class CallContext:
    """What a tool is told beside its arguments. A plugin's `Context` is made from it."""

    settings: Json
    result_chars: int
    sandbox: list[str]
    denied_paths: list[PathFilter]
    withheld_variables: list[str] = field(default_factory=list)
    check_url: UrlCheck | None = None
    """Only a call that has been permitted has this."""
    show_output: Callable[[str], None] | None = None
    """A running call passes this what it prints, piece by piece and masked."""
    show_traffic: Callable[[list[TrafficLine]], None] | None = None
    """A running MCP call passes this its lines, each once and in order, within their limits."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    media: list[Media] = field(default_factory=list)
    debug: str = ""
    """The model never reads this. It holds what the tool printed."""
    outcome: str = ""
    """These are a few words for the user, such as `5 rows`. The model never reads them."""
    faults: list[str] = field(default_factory=list)
    """Each tells the user of a way in which the result breaks its schema or the protocol."""
    definition: str = ""
    """If the result was checked for faults, this is the digest of its tool."""


class ProgressHandler(Protocol):
    def __call__(self, text: str, lines_above: int = 0, /) -> None:
        """Take what a running call has to show. It may be a tail, with more lines above it."""


class Validator(Protocol):
    """Examines calls without running them. Deciding on a call needs no more than this."""

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        """Check the arguments, and find every path, command and address that they touch.

        This must change nothing. It raises CallError, with words that let the model correct
        itself, if the arguments do not fit or a path leads out of the workspace.
        """

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        """Show what the call would do, or return None if the tool has no preview.

        This must change nothing. It raises CallError with no `debug` if the tool foresees that
        the call will fail, and with `debug` if the preview itself is at fault.
        """


class Toolset(Validator, Protocol):
    """Answers calls that the gate has let through."""

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        """Run the call within its tool's timeout, and return a result whose text is not blank.

        Every failure of the tool is raised as CallError. A call that changes anything runs at
        most once, and not at all if its paths no longer lead where `call.resources` says.
        Cancelling stops the work as far as it can be stopped. Several reads may run at once.
        """
