"""Tells the engine what the relay sees, without ever waiting for it."""

import asyncio
import itertools
import time

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.channel import Channel

# Messages are sent in batches, so that the engine is not woken for each chunk of each stream.
_BATCH_SECONDS = 0.01
_REPEAT_SECONDS = 30
_MAX_RECENT_WARNINGS = 20


class Reporter:
    def __init__(self, channel: Channel, limits: m.Limits) -> None:
        self.limits = limits
        self.flow_ids = itertools.count()
        self.is_stopping = False
        self._channel = channel
        self._batch: list[object] = []
        self._batch_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self._request_count = 0
        self._told_count = 0
        self._warned_at: dict[str, float] = {}

    @property
    def is_behind(self) -> bool:
        return self._batch_bytes + self._channel.unsent_bytes > self.limits.backlog_bytes

    def count_request(self) -> None:
        self._request_count += 1
        self._flush_soon()

    def warn(self, text: str) -> None:
        """A program that retries in a loop must not flood the screen."""
        now = time.monotonic()
        recent = {each: at for each, at in self._warned_at.items() if now - at < _REPEAT_SECONDS}
        if text not in recent and len(recent) < _MAX_RECENT_WARNINGS:
            self._warned_at = recent | {text: now}
            self.tell(m.Warned(text))

    def tell(self, message: object) -> None:
        self._batch.append(message)
        match message:
            case m.Began(body=data) | m.Chunk(data=data):
                self._batch_bytes += len(data)
        self._flush_soon()

    def tell_now(self, message: object) -> None:
        self._batch.append(message)
        self.flush()

    def flush(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if self._told_count != self._request_count:
            self._told_count = self._request_count
            self._batch.insert(0, m.Counted(self._request_count))
        if self._batch:
            self._channel.send(*self._batch)
            self._batch = []
            self._batch_bytes = 0

    def _flush_soon(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self.flush)
