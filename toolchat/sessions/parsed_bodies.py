"""Parses a session's request bodies in order, without parsing their shared history again."""

from collections.abc import Iterable, Iterator, Sequence
from uuid import uuid4

from toolchat.core.tools import Json
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.bodies import DiffStep, apply_diff

_UNUSED_KEY = uuid4().hex
# What follows an item of a list in a body is whole JSON after this.
_OPEN_LIST = f'{{"{_UNUSED_KEY}":[0'


def parse_bodies(diffs: Iterable[Sequence[DiffStep]]) -> Iterator[Json | None]:
    """Yield each body, or None for one that is no JSON object. Bodies share their values."""
    pieces: list[str] = []
    body: Json | None = None
    for diff in diffs:
        shared_count = _count_shared(pieces, diff)
        old_end = "".join(pieces[shared_count:])
        apply_diff(pieces, diff)
        new_end = "".join(pieces[shared_count:])
        if body is not None and pieces and shared_count:
            body = _replace_end(body, old_end, new_end)
        else:
            body = None
        if body is None:
            body = _parse("".join(pieces))
        yield body


def _count_shared(pieces: list[str], diff: Sequence[DiffStep]) -> int:
    """Count the pieces at the start that stay, back to where an item of a list may end."""
    if not diff or isinstance(diff[0], str) or diff[0][0] != 0:
        return 0
    count = min(diff[0][1], len(pieces) - 1)
    while count > 0 and not pieces[count].lstrip().startswith((",", "]")):
        count -= 1
    return max(count, 0)


def _replace_end(body: Json, old_end: str, new_end: str) -> Json | None:
    """Return None unless both ends begin after an item of one of the body's own lists."""
    if old_end == new_end:
        return body
    old = _parse(_OPEN_LIST + old_end)
    new = _parse(_OPEN_LIST + new_end)
    if old is None or new is None:
        return None
    old_items = old.pop(_UNUSED_KEY)
    new_items = new.pop(_UNUSED_KEY)

    kept = {key: value for key, value in body.items() if key not in old}
    field = next(reversed(kept), "")
    items = kept.get(field)
    if not isinstance(items, list):
        return None
    kept_count = len(items) - len(old_items[1:])
    if kept_count < 1:
        return None
    return kept | {field: items[:kept_count] + new_items[1:]} | new


def _parse(text: str) -> Json | None:
    try:
        parsed = read_json(text)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
