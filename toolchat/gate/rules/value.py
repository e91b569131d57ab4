"""Patterns for plain values, such as the arguments of a tool that has no typed parameter."""

import os
import re
import unicodedata
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from toolchat.gate.rules import path, url
from toolchat.gate.rules.address import parse_address
from toolchat.gate.rules.spellings import from_windows, list_readings, read_leniently
from toolchat.sdk.exact_json import exact_value, map_written, spell_one_way, write_json

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# Several recipients are often one string, and each may have a name before it.
_LIST_PUNCTUATION = re.compile(r"[,;<>]")
_MAX_PATH_CHARS = 4096


def allows(pattern: str, leaf: Any) -> bool:
    if not isinstance(leaf, str):
        return _matches_other(pattern, leaf)
    if not leaf or not fnmatchcase(leaf, pattern):
        return False
    # The tool may take the text for an address or a path, in which a star must not go astray.
    if "://" in pattern and _is_address(leaf):
        return url.allows(pattern, leaf)
    return "/" not in pattern or ".." in pattern or ".." not in leaf.split("/")


def denies(pattern: str, leaves: list[Any], roots: path.Roots) -> bool:
    texts = [leaf for leaf in leaves if isinstance(leaf, str)]
    others = [leaf for leaf in leaves if not isinstance(leaf, str)]
    return (
        any(_denies_other(pattern, leaf) for leaf in others)
        or any(_denies_text(pattern, text) for text in texts)
        or any(url.denies(pattern, text) for text in texts if _is_address(text))
        or _denies_as_paths(pattern, texts, roots)
    )


def denies_phrase(pattern: str, text: str) -> bool:
    # With the space, `git push *` also denies a bare `git push`.
    return fnmatchcase(text, pattern) or fnmatchcase(f"{text} ", pattern)


def _matches_other(pattern: str, leaf: Any) -> bool:
    """Match what is not text as JSON or Python spells it, and a number by its value."""
    if isinstance(leaf, int | float) and not isinstance(leaf, bool) and _NUMBER.fullmatch(pattern):
        return exact_value(leaf) == Decimal(pattern)
    # As it was written, 1e9 would pass for three digits.
    leaf = map_written(leaf, spell_one_way)
    return fnmatchcase(write_json(leaf), pattern) or fnmatchcase(str(leaf), pattern)


def _denies_other(pattern: str, leaf: Any) -> bool:
    if _matches_other(pattern, leaf) or fnmatchcase(str(leaf), pattern):
        return True
    # A float has lost the far digits that the pattern may have.
    return type(leaf) is float and bool(_NUMBER.fullmatch(pattern)) and leaf == float(pattern)


def _denies_text(pattern: str, text: str) -> bool:
    if fnmatchcase(text, pattern):
        return True
    pattern = _fold(pattern)
    text = _fold(text)
    pieces = {text, *_LIST_PUNCTUATION.split(text)}
    if "@" in pattern:
        pieces.update(text.split())
    return any(denies_phrase(pattern, piece.strip()) for piece in pieces)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _is_address(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://")) and parse_address(text) is not None


def _denies_as_paths(pattern: str, texts: list[str], roots: path.Roots) -> bool:
    """An MCP server's paths are plain strings. They are tidied, but no link is followed."""
    if not any("/" in reading for reading in list_readings(pattern)):
        return False
    filters = path.compile_denial(pattern, roots)
    # `/home/**` must not deny text/plain, just because the workspace is in /home.
    relative_filters = [each for each in filters if not each.absolute]
    # Under WSL, a server may be a Windows program.
    for text in {*texts, *map(from_windows, texts)}:
        if not _looks_like_a_path(text, roots):
            continue
        written = roots.home / text[2:] if text.startswith("~/") else roots.workspace / text
        tidied = Path(os.path.normpath(written))
        is_from_workspace = not text.startswith(("/", "~/", "../"))
        applying = relative_filters if is_from_workspace else filters
        names = {tidied, read_leniently(tidied, roots.workspace)}
        if any(path.is_denied(name, applying, roots.workspace) for name in names):
            return True
    return False


def _looks_like_a_path(text: str, roots: path.Roots) -> bool:
    if not text or len(text) > _MAX_PATH_CHARS or "\n" in text:
        return False
    return "/" in text or os.path.lexists(roots.workspace / text)
