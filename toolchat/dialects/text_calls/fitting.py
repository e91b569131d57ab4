"""Finds what a call has in any format: a tool's name, and soon after it one of its arguments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from toolchat.core.tools import ToolSpec

_MAX_CHARS_TO_ARGUMENT = 120
_MAX_MENTIONS = 1000

_WORD = re.compile(r"\w[\w\-]*+(?:\.[\w\-]++)*+")
_NAME_PREFIX = re.compile(r"\A(?:functions|default_api|tools?)\.")
_KEY = r"[\w\-]{1,64}+"
_ARGUMENT = re.compile(
    rf"""
      ["'](?P<json>{_KEY})["']\s*+:(?!\s*+\{{\s*+"type")  # With a type, it is a definition.
    | (?:name|key)=["']?(?P<attribute>{_KEY})
    | (?<![\w\-])(?P<keyword>{_KEY})=
    | <(?P<tag>{_KEY})>
    | (?:arguments|args|parameters|input):\s++(?P<yaml>{_KEY}):
    | (?P<empty>\{{\s*+\}})
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class FittingCall:
    name_start: int
    argument_start: int


class ToolIndex:
    """Knows the offered tools by each spelling of their names."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self.by_whole_name = {spec.name: spec for spec in tools}
        self.by_whole_name |= {spec.sent_name: spec for spec in tools}
        self.by_short_name: dict[str, list[ToolSpec]] = defaultdict(list)
        for spec in tools:
            self.by_short_name[spec.short_name].append(spec)

    def find(self, name: str) -> ToolSpec | None:
        spec = self.by_whole_name.get(name)
        if spec is None and "." in name:
            return self.by_whole_name.get(_NAME_PREFIX.sub("", name))
        return spec

    def may_be_named_in(self, text: str) -> bool:
        """Rule out a text in which no search for a tool's name could succeed."""
        if any(name in text for name in self.by_whole_name):
            return True
        # A short name counts only as all of a value.
        short_names = [name for name in self.by_short_name if name in text]
        return any(opener + name in text for name in short_names for opener in "\"'>")

    def find_fitting_calls(self, text: str) -> Iterator[FittingCall]:
        if not self.may_be_named_in(text):
            return
        for word, tool in islice(self._find_mentions(text), _MAX_MENTIONS):
            limit = word.end() + _MAX_CHARS_TO_ARGUMENT
            for argument in _ARGUMENT.finditer(text, word.end(), limit):
                if _fits(argument, tool):
                    yield FittingCall(word.start(), argument.start())
                    break

    def _find_mentions(self, text: str) -> Iterator[tuple[re.Match[str], ToolSpec]]:
        for word in _WORD.finditer(text):
            tool = self.find(word[0])
            if tool:
                yield word, tool
            # A short name, such as "find", is an ordinary word unless it is all of a value.
            elif word[0] in self.by_short_name and _is_whole_value(word):
                for tool in self.by_short_name[word[0]]:
                    yield word, tool


def _is_whole_value(word: re.Match[str]) -> bool:
    before = word.string[word.start() - 1 : word.start()]
    after = word.string[word.end() : word.end() + 1]
    return before + after in ("><", '""')


def _fits(argument: re.Match[str], tool: ToolSpec) -> bool:
    if argument["empty"]:
        return not tool.parameters.get("required")
    assert argument.lastgroup  # Every branch of the pattern has a group.
    return argument[argument.lastgroup] in (tool.parameters.get("properties") or {})
