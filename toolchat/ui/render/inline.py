"""Styles the text of a paragraph or a table's cell, with a parser that drops none of it.

This is slow to import, so it is loaded on first use.
"""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.segment import Segment
from rich.style import Style

from toolchat.ui.render.line import TAB_SIZE
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.text import visible

_CODE_STYLE = Style(color="cyan")

_ADDRESS_STYLE = Style(color=MUTED)
_STYLES = {
    "strong": Style(bold=True),
    "em": Style(italic=True),
    "s": Style(strike=True),
    "a": Style(color=ACCENT),
}

# With HTML on, `List<int>` would vanish, and with references on, a line like `[note]: x`.
# The splitter has already dealt with lists, quotes, fences and tables.
PARSER = MarkdownIt("js-default").disable(
    ["image", "reference", "list", "blockquote", "fence", "table"]
)

_MAY_HAVE_MARKUP = re.compile(r"[*_`~\[<&\\]")


def style_inline(source: str, style: Style | None = None) -> list[Segment]:
    """The source must be one line with no control in it."""
    if not _MAY_HAVE_MARKUP.search(source):
        return [Segment(source.expandtabs(TAB_SIZE), style)]
    [inline] = PARSER.parseInline(source)
    return style_tokens(inline.children or [], style)


def style_tokens(tokens: Iterable[Token], style: Style | None = None) -> list[Segment]:
    segments = []
    styles = [style or Style.null()]
    address = None
    for token in tokens:
        if token.nesting > 0:
            styles.append(styles[-1] + _STYLES[token.tag])
        elif token.nesting < 0:
            styles.pop()

        if token.type == "link_open" and token.markup != "autolink":
            address = str(token.attrs["href"])
        elif token.type == "link_close" and address is not None:
            # A link shows its address, so that none can hide behind its label.
            segments.append(Segment(f" ({_make_printable(address)})", _ADDRESS_STYLE))
            address = None
        elif token.type in ("softbreak", "hardbreak"):
            segments.append(Segment("\n"))
        elif token.type == "code_inline":
            segments.append(Segment(_make_printable(token.content), styles[-1] + _CODE_STYLE))
        elif token.content:
            segments.append(Segment(_make_printable(token.content), styles[-1]))
    return segments


def _make_printable(text: str) -> str:
    # An entity may have decoded to a control.
    return visible(text).replace("\n", " ").expandtabs(TAB_SIZE)
