"""Draws a call as a card in the calls pane, and as one line in the conversation."""

from collections.abc import Iterator

from rich.text import Text
from textual.strip import Strip

from toolchat.core.events import CallEnded
from toolchat.core.tools import Json
from toolchat.sdk.api import Effect
from toolchat.ui.render.block import EMPTY_ROW, Block
from toolchat.ui.render.call_states import STATE_STYLES, CardState
from toolchat.ui.render.card_arguments import draw_arguments, parse_partial_arguments
from toolchat.ui.render.excerpts import first_rows, last_rows, wrap_message
from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.theme import ACCENT, EFFECT_STYLES, GOOD, MUTED
from toolchat.util.formatting import format_duration

MAX_RESULT_ROWS = 3
MAX_PROGRESS_ROWS = 6
MAX_DEBUG_ROWS = 4
MIN_BODY_WIDTH = 8

_INDENT = "    "
_OUTPUT_GUTTER = "┆ "
_RESULT_ARROW = "→ "


class CallCard(Block):
    """What is known of one call so far. Whoever changes an attribute must call `invalidate`."""

    def __init__(self, name: str, index: int | None) -> None:
        """The index is the call's position in its reply, if it came in one."""
        self.name = name
        self.index = index
        self.state: CardState = "streaming"
        self.effect: Effect | None = None
        # The fragments are the arguments as they came. They are shown until `arguments` is set.
        self.fragments: list[str] = []
        self.arguments: Json | None = None
        self.notes: list[str] = []
        self.progress = ""
        self.ended: CallEnded | None = None
        self.summary: Block = _SummaryLine(self)

    def invalidate(self) -> None:
        super().invalidate()
        self.summary.invalidate()

    def draw(self, width: int) -> list[Strip]:
        indent = make_line(_INDENT)
        body_width = max(MIN_BODY_WIDTH, width - len(_INDENT))
        rows = [to_strip(self._draw_heading(width), width)]
        rows += [to_strip(indent + line, width) for line in self._draw_body(body_width)]
        rows.append(EMPTY_ROW)
        return rows

    def _draw_heading(self, width: int) -> Text:
        style = STATE_STYLES[self.state]
        index = "" if self.index is None else f"[{self.index}] "
        left = make_line(
            (f"{style.shape} ", style.colour),
            (index, MUTED),
            (self.name or "…", "bold"),
        )

        effect = self.effect or ""
        status = (self._describe_status(), style.colour)
        right = make_line((effect, EFFECT_STYLES.get(effect, "")), "  ", status)
        if left.cell_len + right.cell_len >= width:
            right = make_line(status)
        return align_ends(left, right, width)

    def _describe_status(self) -> str:
        parts = []
        if self.state != "done":
            parts.append(STATE_STYLES[self.state].label)
        if self.ended is not None and self.ended.seconds:
            parts.append(format_duration(self.ended.seconds))
        return " ".join(parts)

    def _draw_body(self, width: int) -> Iterator[Text]:
        yield from self._draw_arguments(width)
        for note in self.notes:
            yield from wrap_message(note, width, MUTED)

        if self.ended is None:
            yield from _draw_progress(self.progress, width)
            return
        if self.state == "done":
            yield from _draw_result(self.ended, width)
        else:
            problem = self.ended.shown.removeprefix("[error] ")
            yield from wrap_message(problem, width, STATE_STYLES[self.state].colour)
        yield from _draw_debug(self.ended.debug, width)

    def _draw_arguments(self, width: int) -> Iterator[Text]:
        if self.arguments is not None:
            return draw_arguments(self.arguments, width, is_growing=False)

        # The fragments stay joined, so that the next frame has only a few to add.
        text = "".join(self.fragments)
        self.fragments = [text]
        is_growing = self.state == "streaming" and not text.endswith('"}')
        return draw_arguments(parse_partial_arguments(text), width, is_growing=is_growing)


def _draw_progress(progress: str, width: int) -> Iterator[Text]:
    for row in last_rows(progress.rstrip(), width - len(_OUTPUT_GUTTER), MAX_PROGRESS_ROWS):
        yield make_line((_OUTPUT_GUTTER, ACCENT), row)


def _draw_result(ended: CallEnded, width: int) -> Iterator[Text]:
    # One row too many tells whether the result goes on.
    rows = first_rows(ended.result.strip(), width - len(_RESULT_ARROW), MAX_RESULT_ROWS + 1)
    prefix = _RESULT_ARROW
    for row in rows[:MAX_RESULT_ROWS]:
        yield make_line((prefix, GOOD), row)
        prefix = "  "

    size = f"  {len(ended.result):,} characters"
    if ended.whole is not None:
        yield make_line((f"{size}; the model saw {len(ended.shown):,}", MUTED))
    elif len(rows) > MAX_RESULT_ROWS:
        yield make_line((size, MUTED))


def _draw_debug(debug: str, width: int) -> Iterator[Text]:
    """Show the end of the traceback, or of what the plugin printed."""
    for row in last_rows(debug, width - len(_OUTPUT_GUTTER), MAX_DEBUG_ROWS):
        yield make_line((_OUTPUT_GUTTER + row, MUTED))


class _SummaryLine(Block):
    """The line that stands for a call in the conversation."""

    def __init__(self, card: CallCard) -> None:
        self._card = card

    def draw(self, width: int) -> list[Strip]:
        style = STATE_STYLES[self._card.state]
        label = "" if self._card.state == "done" else f"  {style.label}"
        line = make_line((f"  {style.shape} ", style.colour), self._card.name, (label, MUTED))
        return [to_strip(line, width)]
