"""Delta debugging that spends few tests: about log2(n) for each piece that the failure needs."""

from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
Test = Callable[[list[Item]], Awaitable[bool]]

_MIN_CROWD = 3


async def find_needed(items: list[Item], suspects: list[Item], fails: Test[Item]) -> list[Item]:
    """Return some of the items with which the test still fails, as it does with all of them.

    Earlier items are preferred. Each list that fails is a part of the one that failed before it.
    """
    if await fails([]):
        return []
    rest = items
    if 0 < len(suspects) < len(items):
        suspected = set(suspects)
        others = [item for item in items if item not in suspected]
        rest = suspects if await fails(suspects) else suspects + others

    # The needed items fail together with the rest, and not without.
    needed: list[Item] = []
    while True:
        count = await _find_shortest_prefix(needed, rest, fails)
        is_in_a_row = bool(needed) and count == len(rest)
        needed.append(rest[count - 1])
        rest = rest[: count - 1]
        if not rest or await fails(needed):
            return needed
        if is_in_a_row and len(rest) >= _MIN_CROWD:
            fewer = await _drop_a_sample(needed, rest, fails)
            if fewer is None:
                # It is their number or size that fails. Proving that of each would cost too much.
                return rest + needed
            rest = fewer


async def _find_shortest_prefix(needed: list[Item], rest: list[Item], fails: Test[Item]) -> int:
    passing = 0
    failing = len(rest)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if await fails(needed + rest[:middle]):
            failing = middle
        else:
            passing = middle
    return failing


async def _drop_a_sample(
    needed: list[Item],
    rest: list[Item],
    fails: Test[Item],
) -> list[Item] | None:
    """Return the rest less its first or its middle item, or None if the failure needs both."""
    for position in (0, len(rest) // 2):
        fewer = rest[:position] + rest[position + 1 :]
        if await fails(needed + fewer):
            return fewer
    return None
