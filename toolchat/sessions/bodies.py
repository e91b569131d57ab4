"""Writes each request body as a difference from the previous one.

Every request repeats the whole history, so a session that kept them whole would grow quadratically.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from toolchat.sdk.exact_json import write_json
from toolchat.util.text import repair_surrogates

# A step is a new piece, or the (start, count) of a run of the previous request's pieces.
DiffStep = str | tuple[int, int]

_encode = partial(write_json, ensure_ascii=False, separators=(",", ":"))

_MAX_WHOLE_PIECE_CHARS = 2000
_MIN_CUT_PIECE_CHARS = 200
_LINES_TO_A_CUT = 8

_read_value = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
_BEFORE_KEY = re.compile(r"\s*[{,]\s*")
_BEFORE_VALUE = re.compile(r"\s*:\s*")
_BEFORE_ITEM = re.compile(r"\s*,?\s*")
_LINE_BREAK = re.compile(r"\\n|\n")


@dataclass(frozen=True)
class EncodedBody:
    """One request body, in the two forms that are needed of it."""

    data: bytes
    """These bytes go to the server."""
    diff: list[DiffStep]
    """This goes into `RequestSent.body`."""


def split_body(body: Mapping[str, object]) -> list[str]:
    """Return pieces that join into the body's JSON: one for each field, tool and message."""
    pieces = []
    opening = "{"
    for key, value in body.items():
        head = f"{opening}{_encode(key)}:"
        if isinstance(value, list):
            pieces.append(head + "[")
            pieces += _split_items(value)
            pieces.append("]")
        else:
            pieces.append(head + _encode(value))
        opening = ","
    pieces.append("}")
    return [repair_surrogates(piece) for piece in pieces]


def _split_items(items: list[object]) -> list[str]:
    first = [_encode(item) for item in items[:1]]
    others = ["," + _encode(item) for item in items[1:]]
    return first + others


def split_text(text: str) -> list[str]:
    """Cut another program's body where `split_body` would, and change none of its characters.

    What is not JSON stays in the last piece. A long piece is cut further, so that a prompt with
    the time of day in it is not stored whole with each request.
    """
    cuts = [0]
    with suppress(ValueError, RecursionError):
        for cut in _find_cuts(text):
            cuts.append(cut)
    pieces = (text[start:end] for start, end in pairwise([*cuts, len(text)]))
    return [part for piece in pieces for part in _split_long(piece) if part]


def _find_cuts(text: str) -> Iterator[int]:
    position = 0
    while True:
        _, position = _read_value(text, _skip(_BEFORE_KEY, text, position))
        position = _skip(_BEFORE_VALUE, text, position)
        if text.startswith("[", position):
            position += 1
            yield position
            while not text.startswith("]", start := _skip(_BEFORE_ITEM, text, position)):
                _, position = _read_value(text, start)
                yield position
            position = start + 1
        else:
            _, position = _read_value(text, position)
        yield position


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    if found is None:
        raise ValueError("The object ends here.")
    return found.end()


def _split_long(piece: str) -> Iterator[str]:
    """A line's own text decides on a cut after it, so a change elsewhere does not move that."""
    start = 0
    if len(piece) > _MAX_WHOLE_PIECE_CHARS:
        line_start = 0
        for line_break in _LINE_BREAK.finditer(piece):
            end = line_break.end()
            is_chosen = zlib.crc32(piece[line_start:end].encode()) % _LINES_TO_A_CUT == 0
            if is_chosen and end - start >= _MIN_CUT_PIECE_CHARS:
                yield piece[start:end]
                start = end
            line_start = end
    yield piece[start:]


def make_diff(previous: list[str], pieces: list[str]) -> list[DiffStep]:
    """Return the steps that lead from the previous request's pieces to these."""
    previous_positions = {piece: position for position, piece in enumerate(previous)}
    diff: list[DiffStep] = []
    position = 0
    while position < len(pieces):
        start = previous_positions.get(pieces[position])
        if start is None:
            diff.append(pieces[position])
            position += 1
            continue

        max_count = min(len(previous) - start, len(pieces) - position)
        count = 1
        while count < max_count and previous[start + count] == pieces[position + count]:
            count += 1
        diff.append((start, count))
        position += count
    return diff


def apply_diff(pieces: list[str], diff: Sequence[DiffStep]) -> None:
    """Turn one request's pieces into the next one's, in place.

    If it builds on a request that was lost, no pieces are left.
    """
    if any(not isinstance(step, str) and sum(step) > len(pieces) for step in diff):
        pieces.clear()
        return

    # Most of a request is the start that it shares with the previous one, so that is not copied.
    shared_count = 0
    if diff and not isinstance(diff[0], str):
        start, count = diff[0]
        if start == 0:
            shared_count = count
            diff = diff[1:]

    rest: list[str] = []
    for step in diff:
        if isinstance(step, str):
            rest.append(step)
        else:
            start, count = step
            rest += pieces[start : start + count]
    pieces[shared_count:] = rest
