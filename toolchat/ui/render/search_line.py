"""Draws a search: the row with its query, and its marks on the text."""

import re
from collections import defaultdict

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.render.search import Mark, Search, find_marks
from toolchat.ui.render.selection import highlight_span
from toolchat.ui.render.viewport import Position
from toolchat.ui.theme import ACCENT, CAUTION, MUTED

# The two differ in more than colour, for a terminal that has none.
MATCH_STYLE = Style(color=MUTED, reverse=True, bold=False, underline=False, dim=False)
CURRENT_STYLE = Style(color=ACCENT, reverse=True, bold=True, underline=True, dim=False)

_PROMPT = "/"
_CURSOR = (" ", "reverse")
_MIN_QUERY_CELLS = 12


def draw_search_line(
    query: str, search: Search | None, keys: str, width: int, *, is_typing: bool
) -> Strip:
    """The keys are named only if there is room for them."""
    has_failed = search is not None and not search.is_counting and not search.total
    right = make_line((_describe_progress(search), CAUTION if has_failed else ""))
    named_keys = make_line((f"   {keys}", MUTED))
    if width - right.cell_len - named_keys.cell_len > max(_MIN_QUERY_CELLS, cell_len(query) + 3):
        right += named_keys

    # The end of a long query stays in sight, since that is where it is typed.
    room = max(1, width - right.cell_len - len(_PROMPT) - 2)
    shown = make_line(query).plain[-room:]
    while cell_len(shown) > room:
        shown = shown[1:]
    left = make_line((_PROMPT, f"bold {ACCENT}"), shown, _CURSOR if is_typing else "")
    return to_strip(align_ends(left, right, width), width)


def _describe_progress(search: Search | None) -> str:
    if search is None:
        return ""
    if search.is_counting:
        return f"{search.total:,} so far…" if search.total else "searching…"
    if not search.total:
        return "no match"
    if search.current is None:
        return f"{search.total:,} found"
    return f"{search.number:,} of {search.total:,}"


class Marker:
    """Marks the matches in rows, and keeps those of the blocks that stay in sight unchanged."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._known: dict[int, _BlockMarks] = {}

    def draw(self, blocks: list[Block], positions: list[Position], width: int) -> list[Strip]:
        known = {}
        changed = []
        for index in dict.fromkeys(position.block for position in positions):
            marks = self._known.get(index)
            if marks is None or marks.rows is not blocks[index].rows(width):
                marks = _BlockMarks(blocks[index], width, self._search.pattern)
                changed.append(index)
            known[index] = marks
        self._known = known
        self._search.recount(changed)

        strips = []
        for index, row in positions:
            strip = known[index].rows[row]
            for mark in known[index].by_row[row]:
                is_current = (index, mark.ordinal) == self._search.current
                style = CURRENT_STYLE if is_current else MATCH_STYLE
                strip = highlight_span(strip, mark.span, style)
            strips.append(strip)
        return strips


class _BlockMarks:
    def __init__(self, block: Block, width: int, pattern: re.Pattern[str]) -> None:
        self.rows = block.rows(width)
        self.by_row: defaultdict[int, list[Mark]] = defaultdict(list)
        for mark in find_marks(block, width, pattern):
            self.by_row[mark.row].append(mark)
