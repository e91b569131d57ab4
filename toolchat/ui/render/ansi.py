"""Shows the colours in a program's output as colours. Every other control is spelled out."""

import re

from rich.ansi import AnsiDecoder
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from toolchat.ui.render.block import Block
from toolchat.ui.render.line import CONSOLE, TAB_SIZE
from toolchat.ui.render.text_blocks import VerbatimText, split_chunks
from toolchat.util.text import visible

MAX_CARRIED_CODES = 8

_COLOUR = re.compile(r"(\x1b\[[0-9;:]{0,64}m)")
_RESETS = ("\x1b[m", "\x1b[0m", "\x1b[00m")

# grep, gcc and tput put these beside each colour. They hold no text, and would erase none here.
_FILLER = re.compile(r"\x1b\[0?K|\x1b\(B")

_BRIGHT_COLOURS = range(9, 16)


def has_colours(text: str) -> bool:
    return _COLOUR.search(text) is not None


def strip_colours(text: str) -> str:
    return _COLOUR.sub("", _FILLER.sub("", text))


def ansi_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    carried: list[str] = []
    for chunk in split_chunks(_FILLER.sub("", text)):
        blocks.append(_ColouredText("".join(carried) + chunk.text, chunk.ending))
        carried = _codes_in_force([*carried, *_COLOUR.findall(chunk.text)])
    return blocks


def _codes_in_force(codes: list[str]) -> list[str]:
    in_force: list[str] = []
    for code in codes:
        if code in _RESETS:
            in_force = []
        else:
            in_force.append(code)
    return in_force[-MAX_CARRIED_CODES:]


class _ColouredText(VerbatimText):
    def __init__(self, text: str, ending: str) -> None:
        super().__init__(_COLOUR.sub("", text), ending=ending)
        self._coloured_text = text

    def style_lines(self, printable: str) -> list[list[Segment]]:
        # Rich would obey links and carriage returns too, so it is given nothing but the colours.
        pieces = _COLOUR.split(self._coloured_text)
        pieces[::2] = map(visible, pieces[::2])
        decoder = AnsiDecoder()
        lines = "".join(pieces).split("\n")
        return [_to_segments(decoder.decode_line(line)) for line in lines]


def _to_segments(line: Text) -> list[Segment]:
    segments = []
    column = 0
    for text, style, _control in line.render(CONSOLE):
        # A tab's width depends on the segments before it.
        lead = column % TAB_SIZE
        expanded = (" " * lead + text).expandtabs(TAB_SIZE)[lead:]
        segments.append(Segment(expanded, _keep_harmless(style)))
        column += len(expanded)
    return segments


def _keep_harmless(style: Style | None) -> Style | None:
    """Leave out what would hide text, or make it blink."""
    if style is None:
        return None
    return Style(
        color=_to_normal(style.color),
        bgcolor=_to_normal(style.bgcolor),
        bold=style.bold,
        dim=style.dim,
        italic=style.italic,
        underline=style.underline,
    )


def _to_normal(colour: Color | None) -> Color | None:
    """The themes have one shade of each colour, and other uses for some of the bright ones."""
    if colour is None or colour.number not in _BRIGHT_COLOURS:
        return colour
    assert colour.number is not None
    return Color.from_ansi(colour.number - 8)
