"""Writes each request body as a difference from the previous one.

Every request repeats the whole history, so a session that kept them whole would grow quadratically.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from toolchat.sdk.exact_json import write_json
from toolchat.util.text import repair_surrogates

# A step is a new piece, or the (start, count) of a run of the previous request's pieces.
DiffStep = str | tuple[int, int]

_COMPARED_AT_ONCE = (256, 16, 1)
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
    return BodyEncoder().split(body)


class BodyEncoder:
    """Encodes one session's requests, but not the part of a history that the last one had too.

    It keeps that history to compare the next with, so no item of it may be changed afterwards.
    """

    def __init__(self) -> None:
        self._history: list[object] = []
        self._history_pieces: list[str] = []

    def split(self, body: Mapping[str, object], history_field: str = "") -> list[str]:
        """The other fields are always encoded anew, since `==` is blind to the order of keys."""
        pieces = []
        opening = "{"
        for key, value in body.items():
            head = f"{opening}{_encode(key)}:"
            opening = ","
            if not isinstance(value, list):
                pieces.append(head + _encode(value))
                continue
            pieces.append(head + "[")
            if key == history_field:
                pieces += self._split_history(value)
            else:
                pieces += [_encode_item(value, position) for position in range(len(value))]
            pieces.append("]")
        pieces.append("}")
        return pieces

    def _split_history(self, items: list[object]) -> list[str]:
        pieces: list[str] = []
        while len(pieces) < len(items):
            position = len(pieces)
            count = _count_equal(self._history, position, items, position)
            if count:
                pieces += self._history_pieces[position : position + count]
            else:
                pieces.append(_encode_item(items, position))
        self._history = list(items)
        self._history_pieces = pieces
        return pieces


def _encode(value: object) -> str:
    return repair_surrogates(write_json(value, ensure_ascii=False, separators=(",", ":")))


def _encode_item(items: list[object], position: int) -> str:
    separator = "," if position else ""
    return separator + _encode(items[position])


def _count_equal(old: Sequence[object], old_start: int, new: Sequence[object], start: int) -> int:
    """Count how many items match from these positions on. Whole slices are compared in C."""
    max_count = min(len(old) - old_start, len(new) - start)
    count = 0
    for step in _COMPARED_AT_ONCE:
        while count + step <= max_count:
            old_items = old[old_start + count : old_start + count + step]
            if old_items != new[start + count : start + count + step]:
                break
            count += step
    return count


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
    # Most of a request is the start that it shares with the previous one, so that is not indexed.
    position = _count_equal(previous, 0, pieces, 0)
    diff: list[DiffStep] = [(0, position)] if position else []
    previous_positions = {piece: at for at, piece in enumerate(previous[position:], position)}
    while position < len(pieces):
        start = previous_positions.get(pieces[position])
        if start is None:
            diff.append(pieces[position])
            position += 1
            continue

        count = _count_equal(previous, start, pieces, position)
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
