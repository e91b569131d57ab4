"""Draws a call as a card in the panel, and as one line in the conversation."""

from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from toolchat.core.result_sources import mark_made_up
from toolchat.ui.render.block import Block
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.call_states import choose_style
from toolchat.ui.render.call_summary import (
    MAX_ARGUMENT_CHARS,
    describe_outcome,
    main_argument,
    main_argument_name,
)
from toolchat.ui.render.card_body import draw_body, draw_remarks
from toolchat.ui.render.line import Styled, align_ends, make_line, to_strip
from toolchat.ui.theme import ACCENT, CAUTION, MUTED
from toolchat.util.formatting import format_duration
from toolchat.util.text import one_line

MAX_UNSELECTED_ROWS = 5
MAX_NAME_CHARS = 36
MIN_BODY_WIDTH = 8

# A quicker call is not worth a figure on its one line.
MIN_SHOWN_SECONDS = 1

_NAME_COLUMN = len("shell.run")
_MIN_ARGUMENT_CELLS = 8
_MIN_STATUS_CELLS = 12
_KEPT_END_CHARS = 5
_MENDED_MARK = "mended · "
_FAULT_MARK = "fault · "
_INDENT = to_strip(make_line(" " * 6), 6)


class CallCard(Block):
    """Is open while its call streams, runs, has failed or is selected, and one line otherwise.

    Whoever changes `call` must call `invalidate`.
    """

    def __init__(self, call: CallFacts) -> None:
        self.call = call
        self.line = CallLine(self)
        self.is_selected = False
        self._max_rows = MAX_UNSELECTED_ROWS

    def select(self, max_rows: int) -> None:
        """Open the card, with this many rows for its output."""
        self.is_selected = True
        self._max_rows = max_rows
        self.invalidate()

    def deselect(self) -> None:
        self.is_selected = False
        self._max_rows = MAX_UNSELECTED_ROWS
        self.invalidate()

    def invalidate(self) -> None:
        super().invalidate()
        self.line.invalidate()

    @property
    def is_open(self) -> bool:
        call = self.call
        return self.is_selected or call.has_failed or call.state in ("streaming", "running")

    def draw(self, width: int) -> list[Strip]:
        call = self.call
        start = _draw_start(self, _NAME_COLUMN)
        status = _draw_status(call, width - start.cell_len)
        # While a call streams, its arguments grow in the body.
        argument = ""
        if call.state != "streaming":
            argument = _fit_argument(call, width - start.cell_len - status.cell_len - 1)
        rows = [to_strip(align_ends(start + make_line(argument), status, width), width)]
        if not self.is_open:
            return rows

        # Only a selected card repeats a main argument that its heading had to shorten.
        is_whole = argument == main_argument(call.arguments) and not _is_shortened(call)
        hides_main = call.state != "streaming" and (is_whole or not self.is_selected)
        body_width = max(MIN_BODY_WIDTH, width - _INDENT.cell_length)
        body = list(draw_body(call, body_width, self._max_rows, hides_main=hides_main))
        if self.is_selected:
            body += draw_remarks(call, body_width)
        return rows + [Strip.join([_INDENT, row]) for row in body]


class CallLine(Block):
    """The line that stands for a call in the conversation."""

    def __init__(self, card: CallCard) -> None:
        self.card = card

    def draw(self, width: int) -> list[Strip]:
        call = self.card.call
        start = _draw_start(self.card, name_column=0)
        status = _draw_status(call, width - start.cell_len)
        argument = _fit_argument(call, width - start.cell_len - status.cell_len - len("  "))
        gap = "  " if argument else ""
        line = start + make_line(argument, gap) + status
        # The panel may be hidden, and `failed` alone tells little.
        if call.has_failed and call.ended is not None and not call.ended.outcome:
            line += make_line((f": {one_line(call.output, width)}", MUTED))
        return [to_strip(line, width)]


def _draw_start(card: CallCard, name_column: int) -> Text:
    call = card.call
    style = choose_style(call.state, call.ended)
    number = "" if call.number is None else str(call.number)
    if card.is_selected:
        cursor = (f"▸{number:>2}", f"bold reverse {ACCENT}")
    else:
        cursor = (f" {number:>2}", MUTED)
    name = one_line(call.name or "…", MAX_NAME_CHARS).ljust(name_column)
    return make_line(cursor, (f" {style.shape} ", style.colour), (name, "bold"), " ")


def _draw_status(call: CallFacts, room: int) -> Text:
    """Leave some of the room to the argument. A status keeps its end, which may say `cut`."""
    status, colour = _describe_status(call)
    mark = _MENDED_MARK if call.was_mended else ""
    if call.ended is not None and call.ended.faults:
        mark += _FAULT_MARK
    made_up = mark_made_up(call.ended)
    if made_up:
        mark += f"{made_up} · "
    room = max(room - len(mark) - _MIN_ARGUMENT_CELLS - len("  "), _MIN_STATUS_CELLS)
    if cell_len(status) > room:
        status = _shorten_status(status, room)
    return make_line((mark, CAUTION), (status, colour))


def _shorten_status(status: str, room: int) -> str:
    """Keep the last part whole and apart if it fits, or it would read as the end of the first."""
    _, dot, last_part = status.rpartition(" · ")
    end = dot + last_part
    if not dot or cell_len(end) + len("x…") > room:
        end = status[-_KEPT_END_CHARS:]
    head = _take_cells(status, room - cell_len(end) - 1)
    return f"{head}…{end}"


def _describe_status(call: CallFacts) -> Styled:
    style = choose_style(call.state, call.ended)
    if call.state == "streaming" and call.index is not None:
        return (f"index {call.index}", style.colour)
    if call.ended is None:
        return (style.label, style.colour)

    status = describe_outcome(call.ended)
    if call.ended.seconds >= MIN_SHOWN_SECONDS:
        status += f" · {format_duration(call.ended.seconds)}"
    return (status, MUTED if call.state == "done" else style.colour)


def _fit_argument(call: CallFacts, room: int) -> str:
    """A path loses its start, since its end names the file. Anything else loses its end."""
    argument = main_argument(call.arguments)
    if len(call.path) > MAX_ARGUMENT_CHARS:
        argument = "…" + one_line(call.path[-MAX_ARGUMENT_CHARS:], MAX_ARGUMENT_CHARS)
    room = max(room, _MIN_ARGUMENT_CELLS)
    if cell_len(argument) <= room:
        return argument
    if call.path:
        return "…" + _take_cells(argument[::-1], room - 1)[::-1]
    return _take_cells(argument, room - 1) + "…"


def _take_cells(text: str, cells: int) -> str:
    text = text[:cells]
    while cell_len(text) > cells:
        text = text[:-1]
    return text


def _is_shortened(call: CallFacts) -> bool:
    """Tell whether putting the main argument on one line has changed it."""
    name = main_argument_name(call.arguments)
    if name is None:
        return False
    value = call.arguments[name]
    line = main_argument(call.arguments)
    return value != line if isinstance(value, str) else line.endswith("…")
