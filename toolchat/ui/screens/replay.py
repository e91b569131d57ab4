"""Plays a past session through the panes of a live one."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from textual import work
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen

from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.replay import TimedEvent
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints, format_hints

MAX_SPEED = 16
MAX_TITLE_CHARS = 40

_HINTS = (
    KeyHint("escape", "back", "screen.dismiss"),
    KeyHint("space", "pause", "screen.pause"),
    KeyHint("right", "step", "screen.step"),
    KeyHint("f", "faster", "screen.faster"),
    KeyHint("end", "skip to the end", "screen.skip_to_end"),
)

# These change nothing in the panes, so a step goes on past them.
_UNSEEN_EVENTS = (ev.RequestSent, ev.ToolsLoaded, ev.ContextTrimmed)


class ReplayScreen(Screen[None]):
    BINDINGS = [*bind_hints(*_HINTS)]

    def __init__(self, info: SessionInfo, events: Sequence[TimedEvent], limits: Limits) -> None:
        super().__init__()
        self._info = info
        self._event_count = len(events)
        self._remaining = deque(events)
        self._speed = 1
        self._is_paused = False
        self._heading = Bar()
        self._panes = Panes(Transcript(), limits)

    @classmethod
    async def load(cls, workspace: Workspace, info: SessionInfo) -> "ReplayScreen":
        events = await workspace.sessions.read_replay(info.id)
        return cls(info, events, workspace.settings.limits)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._panes
        yield Bar(format_hints(*_HINTS))

    def on_mount(self) -> None:
        self._restart_player()

    def _restart_player(self) -> None:
        self.workers.cancel_node(self)
        self._show_heading()
        if not self._is_paused:
            self._play()

    @work
    async def _play(self) -> None:
        due = time.monotonic()
        while self._remaining:
            due += self._remaining[0].wait / self._speed
            wait = due - time.monotonic()
            if wait > 0:
                self._show_heading()
                await asyncio.sleep(wait)
            self._show_next_event()
        self._show_heading()

    def _show_next_event(self) -> ev.Event:
        event = self._remaining.popleft().event
        self._panes.apply(event)
        return event

    def _show_heading(self) -> None:
        title = safe_content(self._info.title[:MAX_TITLE_CHARS])
        left = Content.assemble(("Replay", "bold $primary"), "   ", title)
        position = f"{self._event_count - len(self._remaining)}/{self._event_count}"
        self._heading.show(left, self._info.model, position, self._describe_state())

    def _describe_state(self) -> str:
        if not self._remaining:
            return "ended"
        if self._is_paused:
            return "paused"
        return f"playing ×{self._speed}"

    def action_pause(self) -> None:
        self._is_paused = not self._is_paused
        self._restart_player()

    def action_step(self) -> None:
        self._is_paused = True
        while self._remaining:
            event = self._show_next_event()
            if not isinstance(event, _UNSEEN_EVENTS):
                break
        self._restart_player()

    def action_faster(self) -> None:
        self._speed = 1 if self._speed == MAX_SPEED else self._speed * 2
        self._restart_player()

    def action_skip_to_end(self) -> None:
        while self._remaining:
            self._show_next_event()
        self._restart_player()
