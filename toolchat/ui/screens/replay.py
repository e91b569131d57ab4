"""Plays a past session through the panes of a live one."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.replay import TimedEvent
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.line import safe_content
from toolchat.ui.screens.keyed import BACK, KeyedScreen
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

MAX_SPEED = 16
MAX_TITLE_CHARS = 40

_PAUSE = KeyHint("space", "pause", "screen.pause", "pause, or play on")
_STEP = KeyHint("→", "step", "screen.step")
_FASTER = KeyHint("+", "faster", "screen.faster", "double the speed, up to ×16 and then ×1 again")
_SKIP = KeyHint("end", "skip to the end", "screen.skip_to_end")
_CALLS = KeyHint("tab", "calls", "screen.focus_calls", "select a call, to open or copy it")
_SEARCH = KeyHint("/", "search", "screen.search")
_SCROLL = KeyHint("pgup pgdn", "scroll")
_PLAYER_KEYS = (_PAUSE, _STEP, _FASTER, _SKIP, _CALLS, _SEARCH)

# These change nothing in the panes, so a step goes on past them.
_UNSEEN_EVENTS = (ev.RequestSent, ev.ToolsLoaded, ev.ContextTrimmed)


class ReplayScreen(KeyedScreen[None]):
    """The player has the keys until a pane takes the focus."""

    AUTO_FOCUS = ""
    KEYS = (*_PLAYER_KEYS, _SCROLL, BACK)
    BINDINGS = [
        *bind_hints(*_PLAYER_KEYS),
        *bind_also(_FASTER, "f"),
        *bind_also(_SEARCH, "^f"),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
    ]

    def __init__(self, info: SessionInfo, events: Sequence[TimedEvent], limits: Limits) -> None:
        super().__init__()
        self._info = info
        self._event_count = len(events)
        self._remaining = deque(events)
        self._speed = 1
        self._is_paused = False
        self._heading = Bar()
        self._panes = Panes(Transcript(), limits, is_live=False)

    @classmethod
    async def load(cls, workspace: Workspace, info: SessionInfo) -> "ReplayScreen":
        events = await workspace.sessions.read_replay(info.id)
        return cls(info, events, workspace.limits)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._panes
        yield self.footer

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
        self.show_hints()

    def _describe_state(self) -> str:
        if not self._remaining:
            return "ended"
        if self._is_paused:
            return "paused"
        return f"playing ×{self._speed}"

    def list_hints(self) -> list[KeyHint]:
        pause = _PAUSE._replace(label="play") if self._is_paused else _PAUSE
        pane_hints = self._panes.hints
        if pane_hints is not None:
            is_typing = isinstance(self.focused, BlockView) and self.focused.is_typing
            return [*pane_hints, pause] if self._remaining and not is_typing else [*pane_hints]

        hints = [pause, _STEP, _FASTER, _SKIP] if self._remaining else []
        if self._panes.has_calls:
            hints.append(_CALLS)
        return [*hints, _SEARCH, BACK]

    def on_panes_hints_changed(self) -> None:
        self.show_hints()

    def on_panes_left(self) -> None:
        self.set_focus(None)
        self.show_hints()

    def action_back(self) -> None:
        if self._panes.hints is None:
            self.dismiss()
        else:
            self._panes.action_leave()

    def action_focus_calls(self) -> None:
        self._panes.focus_calls()

    def action_search(self) -> None:
        self._panes.search()

    def action_page(self, pages: int) -> None:
        self._panes.turn_page(pages)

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
