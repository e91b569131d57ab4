"""Compares a request with the one before it, and says what became of the server's cache."""

from collections.abc import Collection
from dataclasses import dataclass

from toolchat.core.tools import Json
from toolchat.util.text import to_json


@dataclass(frozen=True)
class RequestChanges:
    """How a request differs from the previous one."""

    verdict: str
    """This sentence says what became of the cached prefix."""
    lines: list[str]
    """Each line starts with `-` or `+`, and holds one field or one item of a list."""
    breaks_cache: bool = False


def compare_bodies(
    previous: Json,
    current: Json,
    *,
    prompt_fields: Collection[str],
    tools_fields: Collection[str],
) -> RequestChanges:
    lines = []
    breaking = []
    for key in previous | current:
        before = previous.get(key)
        after = current.get(key)
        if before == after:
            continue

        if isinstance(before, list) and isinstance(after, list):
            shared_count, item_lines = _compare_lists(key, before, after)
            lines += item_lines
            # The tools come first in the prompt, so even one added at their end moves the rest.
            if shared_count < len(before) or key in tools_fields:
                breaking.append(f"{key}[{shared_count}]")
            continue

        if key in previous:
            lines.append(f"- {key} {to_json(before)}")
        if key in current:
            lines.append(f"+ {key} {to_json(after)}")
        if key in prompt_fields:
            breaking.append(key)

    if not breaking:
        return RequestChanges("The cached prefix is intact: the prompt only grew.", lines)
    verdict = f"The cached prefix is broken, by a change in {' and '.join(breaking)}."
    return RequestChanges(verdict, lines, breaks_cache=True)


def _compare_lists(key: str, before: list[object], after: list[object]) -> tuple[int, list[str]]:
    """Return how many items the lists share at their start, and a line for each that differs."""
    items_before = [to_json(item) for item in before]
    items_after = [to_json(item) for item in after]
    shared_count = 0
    for item_before, item_after in zip(items_before, items_after, strict=False):
        if item_before != item_after:
            break
        shared_count += 1

    # An item that has only moved is no news.
    moved = set(items_before[shared_count:]) & set(items_after[shared_count:])
    lines = []
    for sign, items in (("-", items_before), ("+", items_after)):
        for index in range(shared_count, len(items)):
            if items[index] not in moved:
                lines.append(f"{sign} {key}[{index}] {items[index]}")
    return shared_count, lines
