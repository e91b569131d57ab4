"""Reads the start of an iterator, plain or async, which may be endless."""

import gc
import inspect
import sys
from collections.abc import AsyncIterable, Callable, Iterator
from typing import Any

from toolchat.sdk.host.data.kinds import MAX_ITEMS

# The items of an async iterator are all held before any is converted.
_MAX_HELD_BYTES = 100_000_000


def take(items: Iterator[Any], has_room: Callable[[], bool]) -> Iterator[Any]:
    """Yield the items that fit. If there are more, the last one says so."""
    try:
        for count, item in enumerate(items):
            if count == MAX_ITEMS or not has_room():
                yield f"[stopped after {count:,} items; there are more]"
                return
            yield item
    finally:
        if inspect.isgenerator(items):  # Its `finally` may hold a connection.
            items.close()


async def collect(items: AsyncIterable[Any]) -> list[Any]:
    """Read one item more than `take` will, all in one task, as a generator's `with` may need."""
    collected: list[Any] = []
    held_bytes = 0
    iterator = aiter(items)
    try:
        async for item in iterator:
            if held_bytes > _MAX_HELD_BYTES:
                collected.append(f"[stopped after {len(collected):,} items; there are more]")
                break
            collected.append(item)
            held_bytes += sum(map(sys.getsizeof, [item, *_list_contents(item)]))
            if len(collected) > MAX_ITEMS:
                break
    finally:
        if inspect.isasyncgen(iterator):
            await iterator.aclose()
    return collected


def _list_contents(item: object) -> list[object]:
    return [each for each in gc.get_referents(item) if isinstance(each, str | bytes)]
