"""Styles the text of a paragraph or a table's cell, with a parser that drops none of it.

This is slow to import, so it is loaded on first use.
"""

import re
from collections.abc import Sequence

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
_TWO_OPERANDS = re.compile("[0-9A-Za-z]{2}")


def style_inline(source: str, style: Style | None = None) -> list[Segment]:
    """The source must be one line with no control in it."""
    if not _MAY_HAVE_MARKUP.search(source):
        return [Segment(source.expandtabs(TAB_SIZE), style)]
    [inline] = PARSER.parseInline(source)
    return style_tokens(inline.children or [], style)


def style_tokens(tokens: Sequence[Token], style: Style | None = None) -> list[Segment]:
    segments = []
    styles = [style or Style.null()]
    address = None
    for token in _undo_false_emphasis(tokens):
        if token.nesting > 0:
            styles.append(styles[-1] + _STYLES[token.tag])
        elif token.nesting < 0:
            styles.pop()

        if token.type == "link_open" and token.markup != "autolink":
            address = _describe_address(token)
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


def _undo_false_emphasis(tokens: Sequence[Token]) -> list[Token]:
    """Turn the marks of `2*3*4` and `__init__.py` back into text. Markdown would drop them."""
    result = list(tokens)
    openers = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            openers.append(index)
        elif token.nesting < 0:
            start = openers.pop()
            if _is_false_emphasis(tokens, start, index):
                result[start] = result[index] = Token("text", "", 0, content=token.markup)
    return result


def _is_false_emphasis(tokens: Sequence[Token], start: int, end: int) -> bool:
    marks = tokens[start].markup
    if marks == "__":
        return end == start + 2 and tokens[start + 1].content.isidentifier()
    if marks not in ("*", "**") or start == 0:
        return False
    # Scripts that have no spaces do begin emphasis right after a letter.
    neighbours = tokens[start - 1].content[-1:] + tokens[start + 1].content[:1]
    return _TWO_OPERANDS.fullmatch(neighbours) is not None


def _describe_address(link: Token) -> str:
    title = link.attrs.get("title")
    return f'{link.attrs["href"]} "{title}"' if title else str(link.attrs["href"])


def _make_printable(text: str) -> str:
    # An entity may have decoded to a control.
    return visible(text).replace("\n", " ").expandtabs(TAB_SIZE)
