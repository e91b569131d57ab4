"""What the word before the cursor could become, and the list that shows it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.ui.widgets.row_list import RowList
from toolchat.util.text import visible_in_place

# In a wider row, the key at its end would be far from its command.
MAX_ROW_WIDTH = 116
MAX_DETAIL_CHARS = 160
# Only this many of the first completions widen the first column with their usage.
_MEASURED_USAGES = 8
_GAP = "  "


@dataclass(frozen=True, kw_only=True)
class Completion:
    text: str
    """This takes the place of what was typed."""
    label: str
    usage: str = ""
    detail: str = ""
    key: str = ""
    awaits_value: bool = False
    """The list stays open after this, although no space follows it."""


@dataclass(frozen=True, kw_only=True)
class Completions:
    """The completions of one word, with the best first."""

    items: Sequence[Completion] = ()
    typed: str = ""
    """This is the text before the cursor that a completion replaces."""
    query: str = ""
    """These letters are marked in the labels."""
    is_unfinished: bool = False
    """What was typed cannot be meant as it is, so Enter takes a completion and sends nothing."""


NO_COMPLETIONS = Completions()

# This is given the draft before the cursor.
Completer = Callable[[str], Awaitable[Completions]]


class CompletionList(RowList[Completion], can_focus=False):
    """Lies over what is above the composer, which keeps the focus and passes on its keys."""

    class Clicked(Message):
        """The current completion was clicked."""

    def __init__(self) -> None:
        super().__init__(self._draw_completion)
        self.completions = NO_COMPLETIONS
        self.is_seen = False
        """These completions have been drawn."""
        self.display = False
        self._label_column = 0
        self.is_browsed = False

    @property
    def wants_enter(self) -> bool:
        """Enter is to take the current completion, in place of sending what was typed."""
        return self.is_browsed or self.completions.is_unfinished

    def offer(self, completions: Completions) -> None:
        """Show other completions. With none, the list closes."""
        if completions == self.completions:
            return
        self.completions = completions
        self.is_seen = False
        self.is_browsed = False
        self._label_column = _measure_labels(completions.items)
        self.display = bool(completions.items)
        self.show(completions.items, "")

    def browse(self, steps: int) -> None:
        """With no cursor shown, the first step down puts it on the first completion."""
        if not self.wants_enter and steps > 0:
            steps -= 1
        self.is_browsed = True
        self.move_to((self.cursor + steps) % len(self.completions.items))

    def render_line(self, y: int) -> Strip:
        """The cursor is shown only while Enter would take what it is on."""
        if self.wants_enter or self.current is None or y + self.scroll_offset.y != self.cursor:
            return super().render_line(y)
        width = self.scrollable_content_region.width
        row = make_line(_GAP) + self._draw_completion(self.current, width - len(_GAP) - 1)
        return to_strip(row, width).adjust_cell_length(width).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        offset = event.get_content_offset(self)
        if offset is not None:
            self.move_to(offset.y + self.scroll_offset.y)
            self.post_message(self.Clicked())

    def _draw_completion(self, completion: Completion, width: int) -> Text:
        self.is_seen = True
        width = min(width, MAX_ROW_WIDTH)
        column = min(self._label_column, width * 2 // 3)
        label = _shorten_from_left(visible_in_place(completion.label), column)
        name = make_line(label, (f" {completion.usage}".rstrip(), MUTED))
        for position in find_matched_letters(self.completions.query, label):
            name.stylize(f"bold underline {ACCENT}", position, position + 1)
        name.truncate(column, overflow="ellipsis", pad=True)
        row = name + make_line(_GAP, (completion.detail, MUTED))
        return align_ends(row, make_line(completion.key), width)


def _measure_labels(items: Sequence[Completion]) -> int:
    labels = [item.label for item in items]
    with_usage = [f"{item.label} {item.usage}".rstrip() for item in items[:_MEASURED_USAGES]]
    return max(map(cell_len, labels + with_usage), default=0)


def _shorten_from_left(label: str, width: int) -> str:
    """A path's end says the most."""
    if cell_len(label) <= width:
        return label
    while label and cell_len(label) >= width:
        label = label[1:]
    return f"…{label}"


def find_matched_letters(query: str, label: str) -> list[int]:
    """Find a query's letters in a label: in one run if they are there so, or else scattered."""
    query = query.lower()
    # Lowering the whole label could shift its letters.
    label = "".join(letter.lower()[0] for letter in label)
    start = label.rfind(query)
    if start >= 0:
        return list(range(start, start + len(query)))

    positions = []
    end = len(label)
    for letter in reversed(query):
        end = label.rfind(letter, 0, end)
        if end < 0:
            return []
        positions.append(end)
    return positions[::-1]
