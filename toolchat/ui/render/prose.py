"""Renders the Markdown between fences, through Rich, with a parser that drops no text.

This is slow to import, so it is loaded on first use.
"""

import copy
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from toolchat.ui.render.line import make_console
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.text import visible

_CODE_STYLE = "cyan"
_STYLES = {
    "markdown.h1": f"bold {ACCENT}",
    "markdown.h2": f"bold {ACCENT}",
    "markdown.h3": "bold",
    "markdown.h4": "bold",
    "markdown.h5": "bold",
    "markdown.h6": "bold",
    "markdown.block_quote": MUTED,
    "markdown.code": _CODE_STYLE,
    "markdown.hr": MUTED,
    "markdown.item.bullet": MUTED,
    "markdown.item.number": MUTED,
    "markdown.link": ACCENT,
    "markdown.link_url": MUTED,
    "markdown.table.border": MUTED,
    "markdown.table.header": "bold",
}
_CONSOLE = make_console(Theme(_STYLES))

# With HTML on, `List<int>` would vanish, and with references on, a line like `[note]: x`.
_PARSER = MarkdownIt("js-default").disable(["image", "reference"])


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _PlainCode(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(str(self.text).rstrip(), _CODE_STYLE)


class _FoldingTable(markdown.TableElement):
    """A table whose cells wrap, where Rich's would end in an ellipsis."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Document(markdown.Markdown):
    elements = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "code_block": _PlainCode,
        "fence": _PlainCode,
        "table_open": _FoldingTable,
    }


# Without hyperlinks a link shows its address, so that none can hide behind its label.
_EMPTY_DOCUMENT = _Document("", hyperlinks=False, justify="default")


def render_prose(text: str, width: int) -> list[Strip]:
    """Render Markdown with no blank rows around it."""
    source = visible(text)
    # Rich's constructor would build a parser of its own each time.
    document = copy.copy(_EMPTY_DOCUMENT)
    document.parsed = _parse(source)

    rows = _render(document, width)
    filled = [index for index, row in enumerate(rows) if row.text.strip()]
    if not filled:
        # Markup that renders as nothing, such as a lone `#`, is shown as it was written.
        return _render(Text(source.strip()), width)
    return rows[filled[0] : filled[-1] + 1]


def _parse(source: str) -> list[Token]:
    tokens = _PARSER.parse(source)
    for token in _walk(tokens):
        # An entity may have decoded to a control.
        token.content = visible(token.content)
        if token.type == "softbreak":
            token.type = "hardbreak"
    return tokens


def _walk(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        if token.children:
            yield from _walk(token.children)


def _render(renderable: RenderableType, width: int) -> list[Strip]:
    options = _CONSOLE.options.update_width(width)
    return [Strip(row) for row in _CONSOLE.render_lines(renderable, options, pad=False)]
