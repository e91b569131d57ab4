"""The panel of calls, in which one can be selected and acted on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.message import Message

from toolchat.ui.chat.call_log import CallLog
from toolchat.ui.render.viewport import Position
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint

if TYPE_CHECKING:
    from toolchat.ui.render.card import CallCard

MIN_OUTPUT_ROWS = 3
MAX_OUTPUT_ROWS = 20

_WHY = KeyHint("w", "why", "focused.command('why')")

# The selected card has a heading, a count and remarks too, and its neighbours should show.
_ROWS_BESIDE_OUTPUT = 5


class CallList(BlockView):
    # The mark would stand where each card has its outcome.
    HAS_END_MARK = False

    BINDINGS = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("home", "select_first", show=False),
        Binding("end", "select_last", show=False),
        Binding("f", "select_failure", show=False),
        Binding("enter", "open", show=False),
        Binding("y", "copy_result", show=False),
        Binding("c", "copy_arguments", show=False),
        Binding("r", "command('run')", show=False),
        Binding("i", "command('inspect')", show=False),
        Binding("w", "command('why')", show=False),
    ]

    class Selected(Message):
        """The list's `selected` is another card, or None."""

    def __init__(self, log: CallLog, *, is_live: bool) -> None:
        """Only in a live session can a call be run again or inspected."""
        super().__init__(log.blocks, id="calls", follow=True)
        self.selected: CallCard | None = None
        self._log = log
        self._is_live = is_live

    def show_log(self, log: CallLog) -> None:
        self.select(None)
        self._log = log
        self.show(log.blocks)

    @property
    def hints(self) -> list[KeyHint]:
        """These are the keys that apply to the selected call."""
        if self.selected is None:
            return [KeyHint("↑↓", "select")]
        call = self.selected.call
        hints = [KeyHint("enter", "open", "focused.open")]
        if self._is_live and call.has_failed:
            hints.append(_WHY)
        if call.output or call.shows_diff:
            hints.append(KeyHint("y", "copy", "focused.copy_result"))
        if self._is_live and call.number is not None:
            if call.ended is not None:
                hints.append(KeyHint("r", "run again", "focused.command('run')"))
            hints.append(KeyHint("i", "inspect", "focused.command('inspect')"))
        if self._log.has_failures:
            hints.append(KeyHint("f", "previous failure", "focused.select_failure"))
        # A tapped program's call can be at fault with no failure to show for it.
        if self._is_live and call.number is not None and not call.has_failed:
            hints.append(_WHY)
        return hints

    # Selecting

    def select(self, card: CallCard | None) -> None:
        if self.selected is not None:
            self.selected.deselect()
        self.selected = card
        self._show_selected()
        self.post_message(self.Selected())

    def _show_selected(self) -> None:
        if self.selected is None:
            self.paint()
            return
        room = self.size.height - _ROWS_BESIDE_OUTPUT
        self.selected.select(max(MIN_OUTPUT_ROWS, min(MAX_OUTPUT_ROWS, room)))
        index = self.blocks.index(self.selected)
        if self._log.find_card(self.blocks[index - 1]) is None:
            self.reveal(index - 1)  # A turn's first call brings its divider along.
        self.reveal(index)

    def paint_changes(self) -> None:
        """Follow new calls only as far as the selected one stays in sight, since keys act on it."""
        if self.selected is not None and self._viewport.keeps_to_end:
            for index, row in self.visible_positions:
                if row == 0 and self.blocks[index] is self.selected:
                    self.reveal(index)
                    return
        self.paint()

    def show_match(self, position: Position) -> None:
        """Select the card, or the keys would act on another than the one that was found."""
        card = self._log.find_card(self.blocks[position.block])
        if card is not None and card is not self.selected:
            self.select(card)
        super().show_match(position)

    def on_resize(self) -> None:
        if self.selected is not None:
            self._show_selected()

    def action_step(self, steps: int) -> None:
        cards = self._log.cards
        if self.selected is None:
            self.action_select_last()
        else:
            index = cards.index(self.selected) + steps
            self.select(cards[max(0, min(index, len(cards) - 1))])

    def action_select_first(self) -> None:
        self.select(self._log.cards[0])

    def action_select_last(self) -> None:
        self.select(self._log.cards[-1])

    def action_select_failure(self) -> None:
        """Go up to the nearest failure, and from the first one round to the last."""
        cards = self._log.cards
        start = len(cards) if self.selected is None else cards.index(self.selected)
        for card in reversed([*cards[start:], *cards[:start]]):
            if card.call.has_failed:
                self.select(card)
                return
        self.notify("No call has failed.", timeout=2)

    # Acting on the selected call

    def action_open(self) -> None:
        # The first paint does not wait for the pager.
        from toolchat.ui.chat.call_pages import CallPager

        # A dialog may have opened since the key was read, and must stay on top.
        if self.selected is not None and self.screen.is_active:
            self.app.push_screen(CallPager(self.selected.call))

    def action_copy_result(self) -> None:
        from toolchat.ui.chat.call_pages import list_pages

        if self.selected is None:
            return
        call = self.selected.call
        if call.output or call.shows_diff:
            self.app.copy_to_clipboard(list_pages(call)[0].text)
        else:
            self.notify("This call has no output to copy.", timeout=2)

    def action_copy_arguments(self) -> None:
        from toolchat.ui.chat.call_pages import copy_arguments

        if self.selected is not None:
            self.app.copy_to_clipboard(copy_arguments(self.selected.call))

    async def action_command(self, verb: str) -> None:
        if self._is_live and self.selected is not None and self.selected.call.number is not None:
            await self.run_action(f"app.command('call', '{self.selected.call.number} {verb}')")
