"""Takes a few rows from text of any length, at a cost that does not grow with it."""

from rich.cells import chop_cells
from rich.text import Text

from toolchat.ui.render.line import CONSOLE, TAB_SIZE
from toolchat.util.text import visible

MAX_MESSAGE_ROWS = 5


def first_rows(text: str, width: int, count: int) -> list[str]:
    return _chop(text[: width * count], width)[:count]


def last_rows(text: str, width: int, count: int) -> list[str]:
    return _chop(text[-width * count :], width)[-count:]


def _chop(text: str, width: int) -> list[str]:
    if not text:
        return []
    printable = visible(text.replace("\r\n", "\n")).expandtabs(TAB_SIZE)
    rows = []
    for line in printable.split("\n"):
        rows += chop_cells(line, width) or [""]
    return rows


def wrap_message(message: str, width: int, style: str) -> list[Text]:
    """Wrap the start of a message at spaces."""
    # Wrapping at spaces leaves rows short, so one row is kept for what spills over.
    start = message[: width * (MAX_MESSAGE_ROWS - 1)]
    lines = Text(visible(start), style).wrap(CONSOLE, width, overflow="fold", tab_size=TAB_SIZE)
    return lines[:MAX_MESSAGE_ROWS]
