"""The line above the composer."""

import asyncio
import time
from collections.abc import Sequence

from textual.content import Content

from toolchat.ui.chat.activity import GETTING_READY, MAX_NAME_CHARS
from toolchat.ui.chat.frames import FRAME_SECONDS, find_next_beat
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.util.text import one_line

MAX_QUEUED_CHARS = 40

SPIN_SECONDS = 8 * FRAME_SECONDS
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class StatusLine(Bar):
    """Has the activity and the queue on its left. Its timer runs only while its spinner turns."""

    def __init__(self) -> None:
        super().__init__()
        self._activity: str | None = None
        self._progress: str | None = None
        self._loading: Sequence[str] = ()
        self._is_waiting_for_user = False
        self._paused_subject: str | None = None
        self._asking_server: str | None = None
        self._began_at = 0.0
        self._next_spin: asyncio.TimerHandle | None = None
        self._queued: Sequence[str] = ()
        self._figures: Sequence[str] = ()
        self._turn_usage = ""
        self._modes: Sequence[str] = ()

    def show_activity(self, activity: str | None) -> None:
        """Say what is going on, and count its seconds."""
        if activity != self._activity:
            self._activity = activity
            self._began_at = time.monotonic()
            self._update()

    def show_progress(self, progress: str | None) -> None:
        """The local model's progress stands in place of the activity while it lasts."""
        if self._activity is None and self._progress is None:
            self._began_at = time.monotonic()
        self._progress = progress
        self._update()

    def show_loading(self, namespaces: Sequence[str]) -> None:
        """These are named while a turn gets ready, since it may be waiting for them."""
        self._loading = namespaces
        self._update()

    def show_waiting_for_user(self, is_waiting: bool) -> None:
        self._is_waiting_for_user = is_waiting
        self._began_at = time.monotonic()
        self._update()

    def show_breakpoint(self, subject: str | None) -> None:
        """Name the tool or the plugin that waits in pdb, out of sight."""
        self._paused_subject = subject
        self._update()

    def show_form(self, server: str | None) -> None:
        """Name the MCP server whose form is open, or waits for its turn."""
        self._asking_server = server
        self._update()

    def show_queue(self, queued: Sequence[str]) -> None:
        self._queued = queued
        self._update()

    def show_figures(self, figures: Sequence[str]) -> None:
        self._figures = figures
        self._update()

    def show_turn(self, usage: str, modes: Sequence[str]) -> None:
        """Say what the turn has spent, and which controls the next one will have."""
        self._turn_usage = usage
        self._modes = modes
        self._update()

    def on_unmount(self) -> None:
        self._stop_spinning()

    @property
    def _is_spinning(self) -> bool:
        is_waiting = self._is_waiting_for_user or self._paused_subject or self._asking_server
        return bool(self._progress or self._activity) and not is_waiting

    def _update(self) -> None:
        self.show(self._make_left_end(), self._turn_usage, *self._figures, *self._modes)
        if not self._is_spinning or not self.is_attached:
            self._stop_spinning()
        elif self._next_spin is None:
            now = time.monotonic()
            delay = find_next_beat(now, SPIN_SECONDS) - now
            self._next_spin = asyncio.get_running_loop().call_later(delay, self._spin)

    def _spin(self) -> None:
        self._next_spin = None
        self._update()

    def _stop_spinning(self) -> None:
        if self._next_spin is not None:
            self._next_spin.cancel()
            self._next_spin = None

    def _make_left_end(self) -> Content:
        activity = self._describe_activity()
        if not self._queued:
            return activity
        first = one_line(self._queued[0], MAX_QUEUED_CHARS)
        return activity + safe_content(f"   queued ({len(self._queued)}): {first}", "$warning")

    def _describe_activity(self) -> Content:
        if self._is_waiting_for_user:
            return Content.styled("? Waiting for you", "$primary")
        if self._asking_server is not None:
            server = one_line(self._asking_server, MAX_NAME_CHARS)
            return safe_content(f"? {server} waits for your answer", "$primary")
        if self._paused_subject is not None:
            text = f"? {self._paused_subject} waits at a breakpoint. F9 opens pdb."
            return safe_content(text, "$warning")
        if not self._is_spinning:
            return Content()
        now = time.monotonic()
        frame = _SPINNER[int(now / SPIN_SECONDS) % len(_SPINNER)]
        words = self._progress or self._activity
        if words == GETTING_READY and self._loading:
            words = f"Loading {one_line(', '.join(self._loading), MAX_NAME_CHARS)}"
        activity = safe_content(f"{frame} {words}", "$primary")
        return activity + Content.styled(format_elapsed(now - self._began_at), "$text-muted")


def format_elapsed(seconds: float) -> str:
    minutes, whole_seconds = divmod(int(seconds), 60)
    if minutes:
        return f" · {minutes} min {whole_seconds} s"
    if whole_seconds:
        return f" · {whole_seconds} s"
    return ""
