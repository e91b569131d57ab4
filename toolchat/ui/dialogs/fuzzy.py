"""Finds what a few typed letters mean. Textual's matcher tries every way to match, without end."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import TypeVar

Item = TypeVar("Item")


class _Fit(IntEnum):
    """How well a typed word fits an item, from the best to the worst."""

    WHOLE = 0
    START = 1
    INSIDE = 2
    IN_DETAIL = 3
    SCATTERED = 4


def rank(
    typed: str,
    items: Iterable[Item],
    key: Callable[[Item], str],
    detail: Callable[[Item], str] = lambda _item: "",
) -> list[Item]:
    """Return the items that every typed word fits, best first and otherwise in their order.

    A word's letters may be scattered over the key. In the detail, which is prose, they may not.
    """
    words = typed.casefold().split()
    scored = []
    for item in items:
        fits = [_find_fit(word, key(item).casefold(), detail(item).casefold()) for word in words]
        found = [fit for fit in fits if fit is not None]
        if len(found) == len(words):
            scored.append((sum(found), item))
    scored.sort(key=lambda pair: pair[0])
    return [item for _, item in scored]


def _find_fit(word: str, name: str, detail: str) -> _Fit | None:
    if word == name:
        return _Fit.WHOLE
    if name.startswith(word):
        return _Fit.START
    if word in name:
        return _Fit.INSIDE
    if word in detail:
        return _Fit.IN_DETAIL
    # Each search goes on in the iterator from where the last one ended.
    remaining = iter(name)
    if all(letter in remaining for letter in word):
        return _Fit.SCATTERED
    return None
