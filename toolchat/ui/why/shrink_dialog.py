"""Shows where a shrinking would send, and at what cost, before anything is sent."""

import time
from collections.abc import Awaitable, Callable

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Static

from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.guard import Clock, TypeAheadGuard
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import BAD, MUTED
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint

MAX_BUDGET = 9999

_BAD_BUDGET = f"The budget is a number of requests, from 1 to {MAX_BUDGET}."


class ShrinkDialog(Dialog[int]):
    """Ctrl+Y dismisses it with the budget, but only with one whose cost is on the screen."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        CLOSE_BINDING,
        Binding("ctrl+y", "confirm", show=False, priority=True),
        Binding("up,pageup", "page(-1)", show=False, priority=True),
        Binding("down,pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        budget: int,
        describe_plan: Callable[[int], Awaitable[list[Block]]],
        clock: Clock = time.monotonic,
    ) -> None:
        super().__init__()
        self._title = title
        self._describe_plan = describe_plan
        self._input = Input(str(budget), restrict=r"[0-9]*", max_length=len(str(MAX_BUDGET)))
        self._page = BlockView(id="page", count_hidden=True)
        self._guard = TypeAheadGuard(clock)
        self._shown_budget: int | None = None

    def compose(self) -> ComposeResult:
        budget = Horizontal(Static("Budget, in requests "), self._input, id="budget")
        hints = [KeyHint("^y", "send", "screen.confirm")]
        yield make_frame(self._title, self._page, budget, hints=hints)

    def on_screen_resume(self) -> None:
        self._guard.reset()
        self.call_after_refresh(self._guard.start)

    def on_input_changed(self) -> None:
        self._show_plan()

    @property
    def _typed_budget(self) -> int:
        return int(self._input.value or 0)

    @work(exclusive=True)
    async def _show_plan(self) -> None:
        budget = self._typed_budget
        if self._shown_budget is None:  # The first estimate waits for the prices to load.
            self._page.show(wrapped_blocks("Estimating the cost…", MUTED))
        blocks = await self._describe_plan(budget) if budget else wrapped_blocks(_BAD_BUDGET, BAD)
        self._page.show(blocks)
        self._shown_budget = budget or None

    def action_page(self, pages: int) -> None:
        self._page.action_page(pages)

    def action_confirm(self) -> None:
        if self._guard.has_expired and self._shown_budget == self._typed_budget:
            self.dismiss(self._shown_budget)
