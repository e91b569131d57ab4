"""Reads the arguments that follow a prompt's name, by position or as `name=value`."""

import re
from dataclasses import dataclass
from itertools import pairwise

from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Prompt
from toolchat.util.text import one_line

_MAX_SHOWN_CHARS = 200

# A quote counts only around a whole value, so an apostrophe or pasted code needs no escaping.
_WORD = re.compile(
    r"""
    (?: (?P<name>[\w.-]++) = )?
    (?: "(?P<double>[^"]*+)" | '(?P<single>[^']*+)' | (?P<bare>\S*+) )
    (?!\S)
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Word:
    name: str | None
    value: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    return [
        Word(word["name"], word["double"] or word["single"] or word["bare"] or "", *word.span())
        for word in _WORD.finditer(text)
        if word[0]
    ]


def can_be_named(name: str) -> bool:
    """Any other argument is given by position, or in the form."""
    return re.fullmatch(r"[\w.-]+", name) is not None


def write_value(value: str) -> str:
    """Quote a value if it would not be read back as one word."""
    if re.fullmatch(r"""[^\s"'=]+""", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def read_arguments(prompt: Prompt, text: str) -> dict[str, str]:
    """Return the values that are given, or raise ToolchatError with the bare cause.

    Values without a name fill the other arguments in order, and the last takes all that is left.
    """
    names = list(dict.fromkeys(argument.name for argument in prompt.arguments))
    values: dict[str, str] = {}
    unnamed = []
    for word in split_words(text):
        if word.name not in names:
            unnamed.append(word)
        elif word.name in values:
            raise _mistake(prompt, f"is given {word.name} twice")
        else:
            values[word.name] = word.value

    free_names = [name for name in names if name not in values]
    for name, word in zip(free_names, unnamed, strict=False):
        if word.name is not None:
            raise _mistake(prompt, f"has no argument {one_line(word.name, _MAX_SHOWN_CHARS)}")
        values[name] = word.value
    if len(unnamed) > len(free_names):
        rest = unnamed[len(free_names) - 1 :]
        if not free_names or not _are_adjacent(rest, text):
            raise _mistake(prompt, "is given too many values")
        values[free_names[-1]] = text[rest[0].start : rest[-1].end]
    return values


def _are_adjacent(words: list[Word], text: str) -> bool:
    pairs = pairwise(words)
    return all(text[before.end : after.start].isspace() for before, after in pairs)


def _mistake(prompt: Prompt, fault: str) -> ToolchatError:
    if not prompt.arguments:
        return ToolchatError("it takes no argument")
    usage = one_line(prompt.usage, _MAX_SHOWN_CHARS)
    return ToolchatError(
        f"it {fault}. It takes: {usage}. Put quotes around a value that has a space or a = in it"
    )
