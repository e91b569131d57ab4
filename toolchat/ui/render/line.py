"""Single rows of styled text."""

import io

from rich.console import Console
from rich.text import Text
from textual.content import Content
from textual.strip import Strip

from toolchat.util.text import visible

TAB_SIZE = 4

# A piece of text, and its Rich style.
Styled = tuple[str, str]

# This console only lays text out, and reads nothing in it as markup.
CONSOLE = Console(
    file=io.StringIO(), color_system="truecolor", markup=False, emoji=False, highlight=False
)


def make_line(*parts: str | Styled) -> Text:
    """Join plain and styled parts into text that stays on one row, whatever they contain."""
    line = Text(end="")
    for part in parts:
        if isinstance(part, str):
            line.append(_flatten(part))
        else:
            text, style = part
            line.append(_flatten(text), style)
    return line


def _flatten(text: str) -> str:
    return visible(text).replace("\n", "␊").replace("\t", " ")


def align_ends(left: Text, right: Text, width: int) -> Text:
    """Put two texts at the ends of a row. The left one is cut if there is no room for both."""
    room = max(1, width - right.cell_len - 1)
    left = left.copy()
    left.truncate(room, overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right, end="")


def to_strip(line: Text, width: int) -> Strip:
    """Render one row, and cut it with an ellipsis if it is too wide."""
    if line.cell_len > width:
        line = line.copy()
        line.truncate(width, overflow="ellipsis")
    return Strip(list(line.render(CONSOLE)))


def safe_content(text: str, style: str = "") -> Content:
    """Wrap text for one of Textual's widgets, which would read a plain string as markup."""
    if style:
        return Content.styled(visible(text), style)
    return Content(visible(text))
