"""Puts the raw lines of a reply into its session."""

import asyncio

from toolchat.core import events as ev
from toolchat.sessions.log import SessionLog

MAX_RECORDED_REFUSAL_CHARS = 100_000
_MAX_UNSAVED_SECONDS = 0.5
_MAX_UNSAVED_CHUNKS = 1500


class StreamRecorder:
    """Gathers a reply's raw lines into few events, so that a kill loses little of them."""

    def __init__(self, session: SessionLog) -> None:
        self._session = session
        self._chunks: list[tuple[float, str]] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, seconds: float, lines: str) -> None:
        self._chunks.append((seconds, lines))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_MAX_UNSAVED_SECONDS, self.flush)
        if len(self._chunks) >= _MAX_UNSAVED_CHUNKS:
            self.flush()

    def flush(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        self._timer = None
        self._session.emit(ev.StreamReceived(self._chunks))
        self._chunks = []
