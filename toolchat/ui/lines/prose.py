"""Markdown without fences, rendered by Rich with a parser that drops no text."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from toolchat.text import visible
from toolchat.ui.lines.blocks import CONSOLE, rendered
from toolchat.ui.theme import ACCENT, MUTED

# With HTML on, `List<int>` would vanish, and with references on, a line like `[note]: x`.
_PARSER = MarkdownIt("js-default").disable(["image", "reference"])
_STYLES = {
    **{f"h{level}": f"bold {ACCENT}" if level < 3 else "bold" for level in range(1, 7)},
    **dict.fromkeys(["block_quote", "hr", "item.bullet", "item.number", "table.border", "link_url"], MUTED),
    **{"code": "cyan", "link": ACCENT, "table.header": "bold"},
}
CONSOLE.push_theme(Theme({f"markdown.{name}": style for name, style in _STYLES.items()}))


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _IndentedCode(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(str(self.text).rstrip(), "cyan")


class _FoldingTable(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(markdown.Markdown):
    elements = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "code_block": _IndentedCode,
        "fence": _IndentedCode,
        "table_open": _FoldingTable,
    }


# A link shows its address, so that none can hide behind its label.
_RENDERER = _Markdown("", hyperlinks=False, justify="default")


def _every(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _every(token.children or [])


def prose_rows(text: str, width: int) -> list[Strip]:
    _RENDERER.parsed = _PARSER.parse(visible(text))
    for token in _every(_RENDERER.parsed):
        token.content = visible(token.content)  # Again: an entity may have decoded to a control.
        if token.type == "softbreak":
            token.type = "hardbreak"
    rows = rendered(_RENDERER, width)
    filled = [n for n, row in enumerate(rows) if row.text.strip()]
    return rows[filled[0] : filled[-1] + 1] if filled else rendered(Text(visible(text).strip()), width)
