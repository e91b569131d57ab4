"""Waits for a condition, since no test may depend on how quick the machine is."""

import asyncio
import time

PATIENCE_SECONDS = 30


async def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)
