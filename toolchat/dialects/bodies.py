"""Request bodies as differences from the previous one, so that a session's record grows linearly."""

import json
from collections.abc import Sequence
from typing import Any

from toolchat.text import whole_characters

Step = str | tuple[int, int]
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def split_body(body: dict[str, Any]) -> list[str]:
    """Pieces that join into the body's JSON: one for each field, tool and message."""
    pieces = []
    for position, (key, value) in enumerate(body.items()):
        head = f"{',' if position else '{'}{_encode(key)}:"
        if isinstance(value, list):
            items = [("," if n else "") + _encode(item) for n, item in enumerate(value)]
            pieces += [head + "[", *items, "]"]
        else:
            pieces.append(head + _encode(value))
    return [*map(whole_characters, pieces), "}"]


def difference(previous: list[str], pieces: list[str]) -> list[Step]:
    positions = {piece: position for position, piece in enumerate(previous)}
    steps: list[Step] = []
    at = 0
    while at < len(pieces):
        start = positions.get(pieces[at])
        if start is None:
            steps.append(pieces[at])
            at += 1
            continue
        count, most = 1, min(len(previous) - start, len(pieces) - at)
        while count < most and previous[start + count] == pieces[at + count]:
            count += 1
        steps.append((start, count))
        at += count
    return steps


def advance(pieces: list[str], steps: Sequence[Step]) -> None:
    """Turn one request's pieces into the next one's, in place: the shared start is not copied."""
    kept = 0
    if steps and not isinstance(steps[0], str) and steps[0][0] == 0:
        kept, steps = steps[0][1], steps[1:]
    rest: list[str] = []
    for step in steps:
        rest += [step] if isinstance(step, str) else pieces[step[0] : step[0] + step[1]]
    pieces[kept:] = rest
