"""Chooses how a tool's result is best read: as JSON, a diff, coloured output, or a file's code."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from toolchat.ui.render.ansi import ansi_blocks, has_colours
from toolchat.ui.render.block import Block
from toolchat.ui.render.diff import is_diff, whole_diff_blocks
from toolchat.ui.render.languages import language_of
from toolchat.ui.render.text_blocks import verbatim_blocks
from toolchat.util.text import to_json

# Indenting more than this would hold up the screen, so longer JSON is shown as it came.
MAX_INDENTED_CHARS = 500_000
MAX_INDENT_LEVELS = 20

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[][{},:]|[^][{},:\s]+')


class Formatted(NamedTuple):
    """A text as it is to be read, and the way to draw it or any run of its lines."""

    text: str
    make_blocks: Callable[[str], list[Block]]


def result_blocks(text: str, path: str = "") -> list[Block]:
    formatted = format_result(text, path)
    return formatted.make_blocks(formatted.text)


def format_result(text: str, path: str = "") -> Formatted:
    """If the result is the text of a file, `path` names it."""
    text = text.replace("\r\n", "\n").removesuffix("\n")
    if has_colours(text):
        return Formatted(text, ansi_blocks)

    language = language_of(path)
    if language:
        return Formatted(text, partial(verbatim_blocks, language=language))
    if is_diff(text):
        return Formatted(text, whole_diff_blocks)
    if _is_json(text):
        return Formatted(indent_json(text), partial(verbatim_blocks, language="json"))
    return Formatted(text, verbatim_blocks)


def _is_json(text: str) -> bool:
    if len(text) > MAX_INDENTED_CHARS or not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def indent_json(text: str) -> str:
    """Work on the tokens, since parsing would round numbers and drop repeated keys."""
    parts = []
    depth = 0
    for token in _JSON_TOKEN.findall(text):
        if token in ("{", "["):
            depth += 1
            parts += [token, _new_line(depth)]
        elif token in ("}", "]"):
            depth -= 1
            parts += [_new_line(depth), token]
        elif token == ",":
            parts += [token, _new_line(depth)]
        elif token == ":":
            parts.append(": ")
        elif "\\u" in token:
            parts.append(_spell_plainly(token))
        else:
            parts.append(token)
    return "".join(parts)


def _spell_plainly(string: str) -> str:
    try:
        return to_json(json.loads(string))
    except ValueError:  # The text was cut inside this string.
        return string


def _new_line(depth: int) -> str:
    return "\n" + "  " * min(depth, MAX_INDENT_LEVELS)
