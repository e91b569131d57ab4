"""A full screen for reading long text, with the keys of less."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.key_help import HELP, make_key_help
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import make_line
from toolchat.ui.render.line_numbers import describe_lines
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.footer import Footer
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.tabs import format_tabs

_BACK_HINT = KeyHint("esc", "back", "screen.dismiss")
_SEARCH_HINT = KeyHint("/", "search", "screen.search")
_COPY_HINT = KeyHint("y", "copy", "screen.copy")
_TABS_HINT = KeyHint("←→", "tabs", "screen.turn_page(1)")
_SCROLL_HINTS = (KeyHint("space b", "page"), KeyHint("j k", "line"), KeyHint("g G", "top, end"))
_TYPING_HINTS = (KeyHint("enter", "done"), KeyHint("^u", "clear"))

_ALL_KEYS = (
    KeyHint("j k", "scroll a line down or up"),
    KeyHint("space b", "scroll a page"),
    KeyHint("d u", "scroll half a page"),
    KeyHint("g G", "go to the top or the end"),
    KeyHint("←→", "show another tab"),
    _SEARCH_HINT,
    KeyHint("n N", "go to the next or the previous match"),
    _COPY_HINT._replace(help="copy this tab's text"),
    _BACK_HINT,
)


class Page(NamedTuple):
    title: str
    make_blocks: Callable[[], list[Block]]
    """This is called when the page is first shown."""
    text: str
    """This is what `y` copies."""
    follows: bool = False
    """The page opens at its end, and keeps to it until it is scrolled up."""


class _PageView(BlockView):
    BINDINGS = [
        Binding("j,enter", "move(1)", show=False),
        Binding("k", "move(-1)", show=False),
        Binding("space,f", "page(1)", show=False),
        Binding("b", "page(-1)", show=False),
        Binding("d", "half_page(1)", show=False),
        Binding("u", "half_page(-1)", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
    ]

    @dataclass
    class Painted(Message, namespace="page_view"):
        pass

    @property
    def can_scroll(self) -> bool:
        return bool(self._scrollbar.thumb)

    def describe_position(self) -> str:
        if not self.visible_positions:
            return ""
        return describe_lines(self.blocks, self.wrap_width, self.visible_positions)

    def paint(self) -> None:
        super().paint()
        self.post_message(self.Painted())

    def action_half_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.text_height // 2))


class Pager(Dialog[None]):
    """Shows one of its pages at a time, and remembers how far each was scrolled."""

    BINDINGS = [
        Binding("escape,q,ctrl+c", "dismiss", show=False),
        Binding("left,shift+tab", "turn_page(-1)", show=False),
        Binding("right,tab", "turn_page(1)", show=False),
        Binding("y", "copy", show=False),
        Binding("ctrl+f", "search", show=False),
        Binding("f1,question_mark", "list_keys", show=False),
    ]

    def __init__(self, title: str, pages: Sequence[Page]) -> None:
        """There must be at least one page, and no two may have the same title."""
        super().__init__()
        self._title = title
        self._pages = pages
        self._index = 0
        self._views = {page.title: _PageView(follow=page.follows) for page in pages}
        self._heading = Bar()
        self._tabs = Bar()
        self._footer = Footer(pinned=HELP)

    @property
    def _view(self) -> _PageView:
        return self._views[self._pages[self._index].title]

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._tabs
        yield from self._views.values()
        yield self._footer

    def on_mount(self) -> None:
        self.action_show_page(0)

    async def show_pages(self, title: str, pages: Sequence[Page]) -> None:
        """Show newer pages. One whose title stays keeps its turn and its scroll position."""
        for page in pages:
            if page.title not in self._views:
                view = _PageView(follow=page.follows)
                view.display = False
                await self.mount(view, before=self._footer)
                self._views[page.title] = view
        for view in self._views.values():
            view.blocks = []

        shown_title = self._pages[self._index].title
        titles = [page.title for page in pages]
        self._title = title
        self._pages = pages
        self.action_show_page(titles.index(shown_title) if shown_title in titles else 0)

    def on_page_view_painted(self) -> None:
        title = Content.styled(make_line(self._title).plain, "bold $primary")
        self._heading.show(title)
        titles = [page.title for page in self._pages]
        tabs = format_tabs(titles, self._index, "screen.show_page")
        self._tabs.show(tabs, self._view.describe_position())
        self._footer.show_hints(*self._list_hints())

    def _list_hints(self) -> list[KeyHint]:
        if self._view.is_typing:
            return list(_TYPING_HINTS)
        # During a search Escape ends that, as the search line says.
        hints = [] if self._view.search_text else [_BACK_HINT]
        hints += [_SEARCH_HINT, _COPY_HINT]
        if len(self._pages) > 1:
            hints.append(_TABS_HINT)
        if self._view.can_scroll:
            hints += _SCROLL_HINTS
        return hints

    def action_show_page(self, index: int) -> None:
        self._index = index
        for view in self._views.values():
            view.display = view is self._view
        if not self._view.blocks:
            self._view.blocks = self._pages[index].make_blocks()
        self.set_focus(self._view)
        self._view.paint()

    def action_turn_page(self, step: int) -> None:
        self.action_show_page((self._index + step) % len(self._pages))

    def action_search(self) -> None:
        self._view.open_search()

    def action_list_keys(self) -> None:
        self.app.push_screen(make_key_help(_ALL_KEYS))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._pages[self._index].text)
