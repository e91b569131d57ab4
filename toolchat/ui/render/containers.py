"""Follows the quotes and list items that each line of Markdown is in."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from toolchat.ui.render.line import TAB_SIZE

QUOTE_BAR = "▎ "
BULLET = "• "

# A deeper marker is shown as text, so that a line of them cannot take up the whole row.
MAX_DEPTH = 8

# A line that is indented this much deeper than its surroundings is code.
CODE_INDENT = 4

# Markdown wants an item's lines under its text, but models often indent by two after `1. `.
_MIN_ITEM_INDENT = 2

_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_QUOTE = re.compile(r" {0,3}> ?")
# A number with nothing after it, such as `42.`, is text.
_MARKER = r"[-*+]|(?P<number>[0-9]{1,9}[.)])(?!$)"
_ITEM = re.compile(rf"[ \t]*(?:{_MARKER})(?: {{1,4}}(?![ \t])|[ \t]|$)")


@dataclass(frozen=True)
class Container:
    marker: str
    """This is drawn before the container's first row."""
    marker_indent: int = 0
    text_indent: int = 0

    @property
    def is_quote(self) -> bool:
        return self.marker == QUOTE_BAR

    @property
    def margin(self) -> str:
        """This is drawn before the other rows."""
        return QUOTE_BAR if self.is_quote else " " * len(self.marker)


class Inside(NamedTuple):
    """Some containers, from the outermost, and what a line has inside them."""

    containers: tuple[Container, ...]
    rest: str


def measure_indent(line: str) -> int:
    blank_chars = len(line) - len(line.lstrip(" \t"))
    return len(line[:blank_chars].expandtabs(TAB_SIZE))


def remove_indent(line: str, columns: int) -> str:
    """Remove up to this many columns. Tabs after them are kept."""
    column = 0
    start = 0
    while column < columns and line.startswith((" ", "\t"), start):
        column += TAB_SIZE - column % TAB_SIZE if line[start] == "\t" else 1
        start += 1
    return " " * (column - columns) + line[start:]


def continue_containers(containers: tuple[Container, ...], line: str) -> Inside:
    """Find how many of the open containers a line is still in."""
    for depth, container in enumerate(containers):
        if container.is_quote:
            quote = _QUOTE.match(line)
            if quote is None:
                return Inside(containers[:depth], line)
            line = line[quote.end() :]
        elif line.strip():
            if measure_indent(line) < container.marker_indent + _MIN_ITEM_INDENT:
                return Inside(containers[:depth], line)
            line = remove_indent(line, container.text_indent)
    return Inside(containers, line)


def open_containers(line: str, depth: int, *, is_in_list: bool) -> Inside:
    """Find the containers that begin in a line, which is already this deep."""
    opened: list[Container] = []
    while depth + len(opened) < MAX_DEPTH and not _RULE.fullmatch(line):
        quote = _QUOTE.match(line)
        item = _ITEM.match(line)
        if quote is not None:
            opened.append(Container(QUOTE_BAR))
            line = line[quote.end() :]
        elif item is not None and (is_in_list or measure_indent(line) < CODE_INDENT):
            marker = BULLET if item["number"] is None else item["number"] + " "
            text_indent = len(item[0].expandtabs(TAB_SIZE))
            opened.append(Container(marker, measure_indent(line), text_indent))
            line = line[item.end() :]
        else:
            break
    return Inside(tuple(opened), line)
