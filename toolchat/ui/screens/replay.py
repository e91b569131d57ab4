"""Plays a past session through the panes of a live one."""

import asyncio
import time
from collections import deque

from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen

from toolchat import events as ev
from toolchat.config.schema import Limits
from toolchat.engine.replay import timed_events
from toolchat.sessions.recovery import read_closed
from toolchat.sessions.store import SessionInfo, Store
from toolchat.ui.panes import Panes
from toolchat.ui.screens.browser import bound
from toolchat.ui.widgets import Bar, foreign, hints

_KEYS = (
    ("escape", "back", "screen.dismiss"),
    ("space", "pause", "screen.pause"),
    ("right", "step", "screen.step"),
    ("f", "faster", "screen.faster"),
    ("end", "skip to the end", "screen.finish"),
)
_UNSEEN = (ev.RequestSent, ev.ToolsLoaded, ev.ContextTrimmed)


class Replay(Screen[None]):
    BINDINGS = [*bound(*_KEYS)]

    def __init__(self, store: Store, info: SessionInfo, limits: Limits) -> None:
        super().__init__()
        self._info, self._remaining = info, deque(timed_events(read_closed(store, info.id)))
        self._total, self._speed, self._paused = len(self._remaining), 1, False
        self._heading, self.panes = Bar(), Panes(limits)

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.panes, Bar(hints(*_KEYS)))

    def on_mount(self) -> None:
        self._play()

    def _play(self) -> None:
        self.workers.cancel_node(self)
        self._show_heading()
        if not self._paused:
            self.run_worker(self._run())

    async def _run(self) -> None:
        due = time.monotonic()
        while self._remaining:
            due += self._remaining[0][0] / self._speed
            if (wait := due - time.monotonic()) > 0:
                self._show_heading()
                await asyncio.sleep(wait)
            self._advance()
        self._show_heading()

    def _advance(self) -> ev.Event:
        self.panes.apply(event := self._remaining.popleft()[1])
        return event

    def _show_heading(self) -> None:
        state = "ended" if not self._remaining else "paused" if self._paused else f"playing ×{self._speed}"
        title = Content.assemble(("Replay", "bold $primary"), "   ", foreign(self._info.title[:40]))
        self._heading.show(title, self._info.model, f"{self._total - len(self._remaining)}/{self._total}", state)

    def action_pause(self) -> None:
        self._paused = not self._paused
        self._play()

    def action_step(self) -> None:
        self._paused = True
        while self._remaining and isinstance(self._advance(), _UNSEEN):
            pass
        self._play()

    def action_faster(self) -> None:
        self._speed = self._speed * 2 % 31  # 1, 2, 4, 8, 16 and round again.
        self._play()

    def action_finish(self) -> None:
        while self._remaining:
            self._advance()
        self._play()
