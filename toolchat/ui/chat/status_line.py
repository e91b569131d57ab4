"""The line above the composer."""

from collections.abc import Sequence

from textual.content import Content

from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.util.text import one_line

MAX_SHOWN_COMPLETIONS = 30
MAX_QUEUED_CHARS = 40


class StatusLine(Bar):
    """Has the activity and the queue on its left, unless there are completions to show."""

    def __init__(self) -> None:
        super().__init__()
        self._activity: str | None = None
        self._progress: str | None = None
        self._queued: Sequence[str] = ()
        self._completions: Sequence[str] = ()
        self._modes: Sequence[str] = ()

    def show_activity(self, activity: str | None) -> None:
        self._activity = activity
        self._update()

    def show_progress(self, progress: str | None) -> None:
        """The local model's progress stands in place of the activity while it lasts."""
        self._progress = progress
        self._update()

    def show_queue(self, queued: Sequence[str]) -> None:
        self._queued = queued
        self._update()

    def show_completions(self, completions: Sequence[str]) -> None:
        self._completions = completions
        self._update()

    def show_modes(self, modes: Sequence[str]) -> None:
        self._modes = modes
        self._update()

    def _update(self) -> None:
        self.show(self._make_left_end(), *self._modes)

    def _make_left_end(self) -> Content:
        if self._completions:
            words = " ".join(self._completions[:MAX_SHOWN_COMPLETIONS])
            return Content.assemble(("tab  ", "bold"), safe_content(words, "$text-muted"))

        activity = safe_content(self._progress or self._activity or "", "$primary")
        if not self._queued:
            return activity
        first = one_line(self._queued[0], MAX_QUEUED_CHARS)
        return activity + safe_content(f"   queued ({len(self._queued)}): {first}", "$warning")
