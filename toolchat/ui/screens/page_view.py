"""Shows a page whose sections open and fold, by click, by key and for a search."""

from dataclasses import dataclass

from textual.binding import Binding
from textual.message import Message

from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.marks import MarkedText
from toolchat.ui.render.search import compile_query
from toolchat.ui.render.viewport import Position
from toolchat.ui.screens.section import Section
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.key_hint import KeyHint

SELECT = KeyHint("↑↓", "select", help="select a row; on the page, a section, or else scroll")
FOLD = KeyHint("enter", "unfold", "focused.fold", "go to the page; there, unfold or fold a section")
FOLD_ALL = KeyHint(
    "e", "unfold all", "focused.fold_all", "on the page, unfold or fold every section"
)

# This much of the view shows what comes before a mark.
_SHARE_ABOVE_MARK = 1 / 3

_OWN_ACTIONS = ("step", "fold", "fold_all")


class PageView(BlockView):
    """A section's content follows it as blocks of their own, so only what is in sight is drawn."""

    BINDINGS = [
        Binding("up", "step(-1)", show=False, priority=True),
        Binding("down", "step(1)", show=False, priority=True),
        Binding("enter,space", "fold", show=False, priority=True),
        Binding("e", "fold_all", show=False, priority=True),
    ]

    class Changed(Message):
        """Another section is selected, or one has opened or folded."""

    @dataclass
    class MatchesEnded(Message):
        """The page has no further match. The screen may show another, or call `wrap_search`."""

        direction: int

    def __init__(self, *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.selected: Section | None = None
        self._page: list[Block] = []
        self._sections: list[Section] = []
        self._opened_by_search: set[Section] = set()
        self._section_to_reveal: Section | None = None
        self._is_mark_due = False

    def show_page(self, page: list[Block]) -> None:
        """Show another page, from its start."""
        if self.search_text or self.has_search_line:
            self.close_search()
        self._take_page(page)
        self._select(None)
        self.show(self._expand())

    def update_page(self, page: list[Block]) -> None:
        """Show a newer form of the same page, and keep the place, the folds and the search."""
        previous = {section.title: section for section in self._sections}
        selected = self.selected
        self._take_page(page)
        self._select(None)
        for section in self._sections:
            if section.title in previous:
                section.set_open(previous[section.title].is_open)
            if selected is not None and section.title == selected.title:
                self._select(section)
        self._rearrange()

    def _take_page(self, page: list[Block]) -> None:
        self._page = page
        self._sections = [block for block in page if isinstance(block, Section)]
        self._opened_by_search = set()
        self._section_to_reveal = None

    def reveal_end_of(self, title: str) -> None:
        """Scroll to the last rows of a section, if the page has it, as soon as there is a size."""
        sections = {section.title: section for section in self._sections}
        self._section_to_reveal = sections.get(title)
        self.paint()

    def reveal_mark(self) -> None:
        """Scroll to the marked lines, if the page has any, as soon as there is a size."""
        self._is_mark_due = True
        self.paint()

    def _scroll_to_mark(self) -> None:
        self._fit_width()
        for index, block in enumerate(self.blocks):
            if isinstance(block, MarkedText):
                rows_above = int(self.text_height * _SHARE_ABOVE_MARK)
                self._viewport.scroll_from(Position(index, 0), -rows_above)
                return

    def paint(self) -> None:
        if self._is_mark_due and self.size:
            self._is_mark_due = False
            self._scroll_to_mark()
        section = self._section_to_reveal
        if section is not None and self.size:
            self._section_to_reveal = None
            self._fit_width()
            after = Position(self.blocks.index(section) + len(section.content) + 1, 0)
            self._viewport.scroll_from(after, -self.text_height)
        super().paint()

    def _expand(self) -> list[Block]:
        blocks = []
        for block in self._page:
            blocks.append(block)
            if isinstance(block, Section) and block.is_open:
                blocks += block.content
        return blocks

    def _rearrange(self) -> None:
        """Take in what has opened or folded, and leave the top row where it is."""
        top = self._replace_blocks()
        if self.search_text:
            # A search knows its matches by their blocks' indexes, which have just shifted.
            self.restart_search(top)
            self.scroll_to_position(top)

    def _replace_blocks(self) -> Position:
        """Return the place that the top row has now."""
        blocks = self._expand()
        in_sight = self._rows_in_sight
        top = _follow(in_sight[0], self.blocks, blocks) if in_sight else Position(0, 0)
        self.blocks = blocks
        self.scroll_to_position(top)
        self.post_message(self.Changed())
        return top

    @property
    def _rows_in_sight(self) -> list[Position]:
        """The last frame may be of another page, since a hidden view draws none."""
        return [each for each in self.visible_positions if each.block < len(self.blocks)]

    def on_show(self) -> None:
        self.paint()

    # Sections

    @property
    def fold_hints(self) -> list[KeyHint]:
        if not self._sections:
            return []
        hints = [SELECT]
        if self.selected is not None:
            hints = [FOLD._replace(label="fold") if self.selected.is_open else FOLD]
        return [*hints, FOLD_ALL if self._has_folded else FOLD_ALL._replace(label="fold all")]

    @property
    def _has_folded(self) -> bool:
        return not all(section.is_open for section in self._sections)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _OWN_ACTIONS:
            return not self.is_typing
        return super().check_action(action, parameters)

    def _select(self, section: Section | None) -> None:
        if self.selected is not None:
            self.selected.set_selected(False)
        if section is not None:
            section.set_selected(True)
        self.selected = section
        self.post_message(self.Changed())

    def action_step(self, direction: int) -> None:
        """Select the next section if it is in sight, and scroll towards it otherwise."""
        section = self._find_next_in_sight(direction)
        if section is None:
            self.action_move(direction)
            section = self._find_next_in_sight(direction)
        if section is not None:
            self._select(section)
            self.paint()

    def _find_next_in_sight(self, direction: int) -> Section | None:
        selected_index = None if self.selected is None else self.blocks.index(self.selected)
        for index, _row in self._rows_in_sight[::direction]:
            block = self.blocks[index]
            is_ahead = selected_index is None or (index - selected_index) * direction > 0
            if is_ahead and isinstance(block, Section):
                return block
        return None

    def action_fold(self) -> None:
        if self.selected is not None:
            self._toggle(self.selected)

    def action_fold_all(self) -> None:
        is_open = self._has_folded
        for section in self._sections:
            section.set_open(is_open)
        self._opened_by_search = set()
        self._rearrange()

    def on_block_view_block_clicked(self, click: BlockView.BlockClicked) -> None:
        if isinstance(click.block, Section) and click.block in self._sections:
            if self.has_focus:
                self._select(click.block)
            self._toggle(click.block)

    def _toggle(self, section: Section) -> None:
        section.set_open(not section.is_open)
        self._opened_by_search.discard(section)
        self._rearrange()
        index = self.blocks.index(section)
        if section.is_open:
            # At the bottom of the view, opening would otherwise show nothing new.
            self.reveal(index + len(section.content))
        self.reveal(index)

    def on_blur(self) -> None:
        # Nothing has the focus while the terminal's window is in the background.
        if (
            self.selected is not None
            and self.is_attached
            and self.screen.focused not in (self, None)
        ):
            self._select(None)
            self.paint()

    # Searching

    def action_next_match(self, direction: int) -> None:
        if self.has_match_ahead(direction):
            super().action_next_match(direction)
        else:
            self.post_message(self.MatchesEnded(direction))

    def wrap_search(self, direction: int) -> None:
        """Go on from the page's last match to its first, or the other way round."""
        super().action_next_match(direction)

    def prepare_search(self, text: str) -> None:
        """Open the sections that have the text, and fold those that an earlier text opened."""
        self._section_to_reveal = None
        in_sight = {self.blocks[index] for index, _row in self._rows_in_sight}
        pattern = compile_query(text, ignore_case=True)
        was_open = [section.is_open for section in self._sections]
        for section in self._opened_by_search:
            # What the user has found and is reading stays open after the search.
            section.set_open(not text and not in_sight.isdisjoint(section.content))
        self._opened_by_search = set()
        for section in self._sections:
            if text and not section.is_open and section.has_match(pattern, self.wrap_width):
                section.set_open(True)
                self._opened_by_search.add(section)
        if was_open != [section.is_open for section in self._sections]:
            self._replace_blocks()


def _follow(position: Position, before: list[Block], after: list[Block]) -> Position:
    """Find a row again, after blocks have come, gone or been made anew."""
    block = before[position.block]
    if block is not GAP and block in after:
        return Position(after.index(block), position.row)

    headings = {each.title: index for index, each in enumerate(after) if isinstance(each, Section)}
    for index in range(position.block, -1, -1):
        section = before[index]
        if isinstance(section, Section) and section.title in headings:
            offset = position.block - index
            if not section.is_open and block is not GAP and block in section.content:
                return Position(headings[section.title], 0)
            return Position(headings[section.title] + offset, position.row)
    return position
