"""Cuts the bytes at a fault out of a request or a reply. All is masked before it is cut."""

import re
from dataclasses import dataclass

from toolchat.core.tools import Json
from toolchat.devtools.why.pointers import follow
from toolchat.util.masking import Masker
from toolchat.util.text import head_and_tail, to_json

MAX_LINES = 14
MAX_LINE_CHARS = 400
_LINES_AROUND = 2
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Excerpt:
    lines: list[str]
    marked: range = range(0)
    """The lines with these indexes hold the fault, and the others are around it."""
    language: str = ""


def excerpt_at(body: Json, pointer: str, masker: Masker) -> Excerpt | None:
    """Show the value at a pointer, or else the nearest one on the way to it."""
    path, value = follow(body, pointer)
    if not path:
        return None
    label = f"{to_json(path[-1])}: " if isinstance(path[-1], str) else ""
    lines = masker.mask(label + to_json(value, 2)).split("\n")
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 1], f"… {len(lines) - MAX_LINES + 1:,} more lines"]
    return Excerpt(list(map(_shorten, lines)), language="json")


def excerpt_of_lines(text: str, line: int, masker: Masker) -> Excerpt | None:
    """Show a line of a text, counted from 1, with those around it that are not blank."""
    lines = _LINE_END.split(text)
    if not 1 <= line <= len(lines):
        return None
    before = [each for each in lines[: line - 1] if each][-_LINES_AROUND:]
    after = [each for each in lines[line:] if each][:_LINES_AROUND]
    shown = [_shorten(masker.mask(each)) for each in (*before, lines[line - 1], *after)]
    return Excerpt(shown, range(len(before), len(before) + 1))


def excerpt_of_end(text: str, masker: Masker) -> Excerpt | None:
    """Show the last lines of a text, where an error or a traceback has its cause."""
    if not text.strip():
        return None
    lines = _LINE_END.split(masker.mask(text).strip("\r\n"))
    if len(lines) > MAX_LINES:
        lines = [f"… {len(lines) - MAX_LINES + 1:,} lines above", *lines[1 - MAX_LINES :]]
    return Excerpt(list(map(_shorten, lines)))


def _shorten(line: str) -> str:
    return head_and_tail(line, MAX_LINE_CHARS).replace("\n", " ")
