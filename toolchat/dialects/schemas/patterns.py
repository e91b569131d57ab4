"""Matches a server's regular expressions, in whichever dialect, within a time limit."""

import time
from functools import lru_cache

import regex

# Compiling writes a counted repeat out, which takes memory and cannot be interrupted.
MAX_UNROLLED_LENGTH = 100_000

_TOKEN = regex.compile(
    r"""
      \\u\{ (?P<code_point> [0-9A-Fa-f]{1,6} ) \}
    | \\k< (?P<group> \w+ ) >
    | \\c (?P<control> [A-Za-z] )
    | \\.
    | \{ (?P<count> \d{1,12} ) (?: ,\d* )? \}
    | \[\^\]
    | .
    """,
    regex.VERBOSE | regex.DOTALL,
)


def search(pattern: str, text: str, deadline: float) -> bool | None:
    """Return None if the pattern cannot be read. Raise TimeoutError at the monotonic deadline."""
    compiled = _compile(pattern)
    if compiled is None:
        return None
    seconds_left = deadline - time.monotonic()
    if seconds_left <= 0:
        raise TimeoutError
    return compiled.search(text, timeout=seconds_left, concurrent=True) is not None


@lru_cache(maxsize=256)
def _compile(pattern: str) -> regex.Pattern[str] | None:
    tokens = list(_TOKEN.finditer(pattern))
    if _measure_unrolled(tokens) > MAX_UNROLLED_LENGTH:
        return None
    try:
        return regex.compile("".join(map(_respell, tokens)))
    except Exception:  # A bad pattern fails in many ways.
        return None


def _respell(token: regex.Match[str]) -> str:
    """Write what only JavaScript has in the syntax of `regex`."""
    if token["code_point"]:
        return f"\\U{int(token['code_point'], 16):08x}"
    if token["group"]:
        return f"(?P={token['group']})"
    if token["control"]:
        return f"\\x{ord(token['control']) % 32:02x}"
    if token[0] == "[^]":
        return r"[\s\S]"
    return token[0]


def _measure_unrolled(tokens: list[regex.Match[str]]) -> int:
    """Estimate a pattern's length with its counted repeats written out."""
    open_lengths = [0]
    last_length = 0
    is_in_class = False
    for token in tokens:
        if is_in_class:
            is_in_class = token[0] != "]"
        elif token[0] == "(":
            open_lengths.append(0)
        elif token[0] == ")" and len(open_lengths) > 1:
            last_length = open_lengths.pop()
            open_lengths[-1] += last_length
        elif token["count"]:
            open_lengths[-1] += last_length * max(int(token["count"]) - 1, 0)
        else:
            is_in_class = token[0] == "["
            last_length = 1
            open_lengths[-1] += 1
        if open_lengths[-1] > MAX_UNROLLED_LENGTH:
            break
    return sum(open_lengths)
