"""Keeps a bounded record of a server's traffic, and gives each running call its share."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from heapq import merge

from toolchat.core.traffic import TrafficKind, TrafficLine
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import repair_surrogates

MAX_LINE_CHARS = 2_000
MAX_FRAME_CHARS = 16_000

# A call shows its first lines as they come, and its last ones when it ends.
MAX_FIRST_LINES = 200
MAX_FIRST_CHARS = 64_000
MAX_LAST_LINES = 30
MAX_LAST_FRAMES = 10
INTERVAL_SECONDS = 0.1

MAX_SERVER_LINES = 500
MAX_SERVER_FRAMES = 100
MAX_BURST_LINES = 60
# Of one server's lines, all calls together show this much as it comes, in each period.
MAX_PERIOD_CHARS = 1_000_000
PERIOD_SECONDS = 600

TrafficHandler = Callable[[list[TrafficLine]], None]


class _Tail:
    """Holds the newest lines. Requests and responses have room that no flood of others can take."""

    def __init__(self, max_lines: int, max_frames: int) -> None:
        self.count = 0
        """This counts the lines that were not kept, too."""
        self._lines: deque[tuple[int, TrafficLine]] = deque(maxlen=max_lines)
        self._frames: deque[tuple[int, TrafficLine]] = deque(maxlen=max_frames)

    def add(self, line: TrafficLine, *, is_exchange: bool) -> None:
        kept = self._frames if is_exchange else self._lines
        kept.append((self.count, line))
        self.count += 1

    def read(self) -> list[TrafficLine]:
        lines = []
        expected = 0
        for number, line in merge(self._lines, self._frames):
            if number > expected:
                gap = f"{pluralize(number - expected, 'line')} omitted"
                lines.append(TrafficLine(line.at, "omitted", gap))
            lines.append(line)
            expected = number + 1
        return lines


class _Allowance:
    def __init__(self) -> None:
        self._left = 0
        self._ends_at = time.monotonic()

    def take(self, chars: int) -> bool:
        if time.monotonic() >= self._ends_at:
            self._left = MAX_PERIOD_CHARS
            self._ends_at = time.monotonic() + PERIOD_SECONDS
        self._left -= chars
        return self._left >= 0


class CallTraffic:
    """Passes on one call's lines, each once and in order."""

    def __init__(self, show: TrafficHandler | None, allowance: _Allowance) -> None:
        self._show = show
        self._allowance = allowance
        self._line_count = 0
        self._char_count = 0
        self._unshown: list[TrafficLine] = []
        self._tail = _Tail(MAX_LAST_LINES, MAX_LAST_FRAMES)
        self._timer: asyncio.TimerHandle | None = None

    def add(self, line: TrafficLine, *, is_exchange: bool) -> None:
        self._line_count += 1
        self._char_count += len(line.text)
        has_room = self._line_count <= MAX_FIRST_LINES and self._char_count <= MAX_FIRST_CHARS
        if has_room and not self._tail.count and self._allowance.take(len(line.text)):
            self._unshown.append(line)
            if self._timer is None:
                self._timer = asyncio.get_running_loop().call_later(INTERVAL_SECONDS, self._flush)
        else:
            self._tail.add(line, is_exchange=is_exchange)

    @property
    def is_full(self) -> bool:
        return self._tail.count > 0

    def skip(self, count: int) -> None:
        self._tail.count += count

    def finish(self) -> None:
        self._unshown += self._tail.read()
        self._flush()
        self._show = None

    def _flush(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        lines = self._unshown
        self._unshown = []
        if lines and self._show is not None:
            self._show(lines)


class ServerTraffic:
    """Outlives the server's processes and sessions."""

    def __init__(self, masker: Masker) -> None:
        self.calls: list[CallTraffic] = []
        """These calls are running."""
        self._masker = masker
        self._tail = _Tail(MAX_SERVER_LINES, MAX_SERVER_FRAMES)
        self._allowance = _Allowance()

    def read(self) -> list[TrafficLine]:
        return self._tail.read()

    @contextmanager
    def capture(self, show: TrafficHandler | None) -> Iterator[CallTraffic]:
        call = CallTraffic(show, self._allowance)
        self.calls.append(call)
        try:
            yield call
        finally:
            self.calls.remove(call)
            call.finish()

    def add(
        self,
        kind: TrafficKind,
        text: str,
        calls: Collection[CallTraffic],
        *,
        is_exchange: bool = False,
    ) -> None:
        """Record a line, also for these calls. An exchange is a request or its response."""
        limit = MAX_FRAME_CHARS if is_exchange else MAX_LINE_CHARS
        line = TrafficLine(time.time(), kind, mask_and_cut(text, self._masker, limit))
        self._tail.add(line, is_exchange=is_exchange)
        for call in calls:
            call.add(line, is_exchange=is_exchange)

    def add_printed(self, kind: TrafficKind, texts: list[str]) -> None:
        """Record printed lines for every running call, since none says which it is from.

        Of a burst, what no call has room for is only counted, apart from its end.
        """
        last_start = len(texts) - MAX_BURST_LINES
        start = 0
        while start < last_start and not all(call.is_full for call in self.calls):
            self.add(kind, texts[start], self.calls)
            start += 1
        skipped = max(0, last_start - start)
        self._tail.count += skipped
        for call in self.calls:
            call.skip(skipped)
        for text in texts[start + skipped :]:
            self.add(kind, text, self.calls)


def mask_and_cut(text: str, masker: Masker, limit: int) -> str:
    """Cut a text where no key is split, so that the cost does not grow with its length."""
    if len(text) > limit:
        text = text[: masker.find_safe_cut(text[:limit])] + "… [cut]"
    return repair_surrogates(masker.mask(text))
