"""Chooses when a reply's bytes are read.

A burst that was read all at once would starve the keys, and a trickle would wake the process for
every word.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator

from toolchat.core import events as ev
from toolchat.ui.chat.frames import find_next_beat

# Reading pauses after each slice of time. A slice that had few bytes was spent waiting for them.
_SLICE_SECONDS = 0.004
_MIN_BURST_BYTES = 4000
# A trickle is read once for each frame, this long before it is painted.
_LEAD_SECONDS = 0.008

# A key passes through several tasks on its way to the screen.
_LOOP_TURNS_FOR_A_KEY = 8

_PROSE_DELTAS = (ev.TextDelta, ev.ReasoningDelta)


class Pacer:
    """Pauses a reply now and then, so that the keys and the screen get their turn.

    Subscribe `observe` to the conversation that is given `throttle`.
    """

    def __init__(self) -> None:
        self._last_event: ev.Event | None = None

    def observe(self, event: ev.Event) -> None:
        self._last_event = event

    async def throttle(self, chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
        slice_end = time.monotonic() + _SLICE_SECONDS
        byte_count = 0
        async for chunk in chunks:
            self._last_event = None
            yield chunk
            byte_count += len(chunk)
            if time.monotonic() > slice_end:
                await self._pause(is_trickle=byte_count < _MIN_BURST_BYTES)
                slice_end = time.monotonic() + _SLICE_SECONDS
                byte_count = 0

    async def _pause(self, *, is_trickle: bool) -> None:
        # There is no nap in a call's arguments, since the next request waits for their end.
        if is_trickle and isinstance(self._last_event, _PROSE_DELTAS):
            soonest_frame = time.monotonic() + _LEAD_SECONDS
            await asyncio.sleep(find_next_beat(soonest_frame) - soonest_frame)
            return
        for _ in range(_LOOP_TURNS_FOR_A_KEY):
            await asyncio.sleep(0)
