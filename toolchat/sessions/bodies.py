"""Writes each request body as a difference from the previous one.

Every request repeats the whole history, so a session that kept them whole would grow quadratically.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from toolchat.sdk.exact_json import write_json
from toolchat.util.text import repair_surrogates

# A step is a new piece, or the (start, count) of a run of the previous request's pieces.
DiffStep = str | tuple[int, int]

_encode = partial(write_json, ensure_ascii=False, separators=(",", ":"))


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
