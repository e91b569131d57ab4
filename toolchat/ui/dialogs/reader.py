"""A dialog that shows a page, and may ask the user to confirm it."""

import time

from textual.app import ComposeResult
from textual.binding import Binding

from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.guard import Clock, TypeAheadGuard
from toolchat.ui.render.block import Block
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint


class Reader(Dialog[bool]):
    """If it has a `confirm_label`, Ctrl+Y dismisses it with True."""

    BINDINGS = [
        CLOSE_BINDING,
        Binding("ctrl+y", "confirm", show=False),
        Binding("ctrl+f", "search", show=False),
    ]

    def __init__(
        self,
        title: str,
        blocks: list[Block],
        *,
        confirm_label: str | None = None,
        clock: Clock = time.monotonic,
    ) -> None:
        super().__init__()
        self._title = title
        self._confirm_label = confirm_label
        self._page = BlockView(blocks, id="page", count_hidden=True)
        self._guard = TypeAheadGuard(clock)

    def compose(self) -> ComposeResult:
        hints = []
        if self._confirm_label is not None:
            hints.append(KeyHint("^y", self._confirm_label, "screen.confirm"))
        hints.append(KeyHint("/", "search", "screen.search"))
        yield make_frame(self._title, self._page, hints=hints, tall=True)

    def on_screen_resume(self) -> None:
        """Count the guard from when the dialog is drawn, also after another has covered it."""
        self._guard.reset()
        self.call_after_refresh(self._guard.start)

    def action_search(self) -> None:
        self._page.open_search()

    def action_confirm(self) -> None:
        if self._confirm_label is not None and self._guard.has_expired:
            self.dismiss(True)
