"""Draws a search: the row with its query, and its marks on the text."""

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.render.search import Search
from toolchat.ui.render.selection import highlight_span
from toolchat.ui.render.viewport import Position
from toolchat.ui.theme import ACCENT, CAUTION, MUTED

# The two differ in more than colour, for a terminal that has none.
_MATCH_STYLE = Style(color=MUTED, reverse=True, bold=False, underline=False, dim=False)
_CURRENT_STYLE = Style(color=ACCENT, reverse=True, bold=True, underline=True, dim=False)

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


def draw_marked_rows(search: Search, positions: list[Position]) -> list[Strip]:
    placed = search.place_matches({position.block for position in positions})
    strips = []
    for index, row in positions:
        strip = placed[index].rows[row]
        for ordinal, span in placed[index].marks_in(row):
            is_current = (index, ordinal) == search.current
            strip = highlight_span(strip, span, _CURRENT_STYLE if is_current else _MATCH_STYLE)
        strips.append(strip)
    return strips
