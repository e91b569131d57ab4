"""Chooses the tools of a rehearsal, which need not be those that are loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from toolchat.core.tools import ToolSpec


@dataclass(frozen=True)
class ToolScope:
    """By default, it offers the loaded tools as they are."""

    patterns: Sequence[str] | None = None
    """Only the loaded tools that match one of these are offered. None offers all."""
    definitions: Sequence[ToolSpec] = ()
    """These declared tools are offered besides."""

    def choose(self, loaded: Sequence[ToolSpec]) -> list[ToolSpec]:
        if self.patterns is not None:
            loaded = match_tools(loaded, self.patterns)
        defined = {spec.sent_name for spec in self.definitions}
        kept = [spec for spec in loaded if spec.sent_name not in defined]
        return [*self.definitions, *kept]  # The chat has them in this order.


def match_tools(tools: Sequence[ToolSpec], patterns: Sequence[str]) -> list[ToolSpec]:
    """Keep the tools that one of the patterns names, in any spelling."""
    return [
        spec
        for spec in tools
        if any(fnmatchcase(name, each) for each in patterns for name in (spec.name, spec.sent_name))
    ]
