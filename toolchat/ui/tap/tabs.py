"""The row of a tap's conversations, which costs the same however many there are."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from toolchat.ui.render.line import safe_content
from toolchat.util.text import one_line

MAX_TABS = 7
MIN_TAB_WIDTH = 18
MAX_TAB_WIDTH = 52

_MUTED = "$text-muted"
_GAP = "   "


class Tab(NamedTuple):
    number: int
    title: str
    is_busy: bool
    is_waiting: bool
    has_failure: bool

    @property
    def mark(self) -> str:
        if self.is_waiting:
            return "? "
        if self.is_busy:
            return "◌ "
        return "✗ " if self.has_failure else ""


def skip_shared_start(title: str, neighbours: Sequence[str]) -> str:
    """The messages of a batch begin alike, so start a word before the one that differs."""
    others = [other for other in neighbours if other != title]
    starts = [commonprefix([title, other]) for other in others]  # noqa: RUF071  These are no paths.
    shared = max(starts, key=len, default="")
    skipped = " ".join(shared.split(" ")[:-2])
    if len(shared) < MIN_TAB_WIDTH or not skipped:
        return title
    return f"…{title.removeprefix(skipped).lstrip()}"


class ConversationTabs(Widget):
    """Has the tabs around the shown one on its left, and a summary of all on its right."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._tabs: Sequence[Tab] = ()
        self._shown_number = 0
        self._count = 0
        self._summary = ""

    def show(self, tabs: Sequence[Tab], shown_number: int, count: int, summary: str) -> None:
        """`tabs` are neighbours in order, with the shown one among them, out of `count`."""
        self._tabs = tabs
        self._shown_number = shown_number
        self._count = count
        self._summary = summary
        self.display = count > 1
        self.refresh()

    def render(self) -> Content:
        if not self._tabs:
            return Content()
        summary = Content.styled(f"{_GAP}{self._summary} ", _MUTED)
        room = self.size.width - summary.cell_length
        return self._draw_tabs(room).truncate(max(1, room), pad=True) + summary

    def _draw_tabs(self, room: int) -> Content:
        room -= len("‹  ›")
        tab_count = max(1, min(len(self._tabs), room // MIN_TAB_WIDTH))
        position = self._shown_number - self._tabs[0].number
        start = max(0, min(position - tab_count // 2, len(self._tabs) - tab_count))
        tabs = self._tabs[start : start + tab_count]
        width = max(MIN_TAB_WIDTH, min(MAX_TAB_WIDTH, room // tab_count))

        row = Content().join(self._draw_tab(tab, width) for tab in tabs)
        if tabs[0].number > 1:
            row = Content.styled(" ‹", _MUTED) + row
        if tabs[-1].number < self._count:
            row += Content.styled(" ›", _MUTED)
        return row

    def _draw_tab(self, tab: Tab, width: int) -> Content:
        label = safe_content(f" {tab.number} {tab.mark}{one_line(tab.title, width)}")
        label = label.truncate(width - 1, ellipsis=True) + " "
        if tab.number == self._shown_number:
            style = "bold $primary on $background"
        elif tab.is_waiting:
            style = "$warning"
        else:
            style = "$foreground" if tab.is_busy else _MUTED
        return label.stylize(style).stylize(Style.from_meta({"conversation": tab.number}))

    async def on_click(self, event: events.Click) -> None:
        number = event.style.meta.get("conversation", "")
        await self.run_action(f"app.command('conversation', '{number}')")
