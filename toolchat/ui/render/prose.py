"""Turns the paragraphs, headings and rules of Markdown into blocks.

This is slow to import, so it is loaded on first use.
"""

import re

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from toolchat.ui.render.block import GAP, Block, Run
from toolchat.ui.render.inline import PARSER, style_inline, style_tokens
from toolchat.ui.render.text_blocks import (
    CODE_GUTTER,
    Chunk,
    StyledText,
    VerbatimText,
    WrappedText,
    move_spaces_to_ending,
)
from toolchat.ui.theme import ACCENT, MUTED
from toolchat.util.text import visible

_MAJOR_HEADING_STYLE = Style(color=ACCENT, bold=True)
_MINOR_HEADING_STYLE = Style(bold=True)
_RULE_STYLE = Style(color=MUTED)

# Most prose is this. No heading, rule or code starts with a letter, so no parser need look for one.
_ONE_LINE_PARAGRAPH = re.compile(r"\w(?<!_).*")


def prose_blocks(text: str, ending: str) -> list[Block]:
    """The text must have no blank line. The ending follows it in a copy."""
    source, ending = move_spaces_to_ending(Chunk(visible(text), ending))
    if _ONE_LINE_PARAGRAPH.fullmatch(source):
        return [StyledText(style_inline(source.rstrip()), ending)]

    tokens = PARSER.parse(source)
    blocks: list[Block] = []
    for index, token in enumerate(tokens):
        # A paragraph's closing token comes after its text.
        own_ending = ending if index >= len(tokens) - 2 else "\n"
        if token.type == "hr":
            block: Block = _Rule()
        elif token.type == "code_block":
            block = VerbatimText(token.content.removesuffix("\n"), gutter=CODE_GUTTER)
        elif token.children:
            style = _choose_style(tokens[index - 1].tag)
            block = StyledText(style_tokens(token.children, style), own_ending)
        else:
            continue
        blocks += [GAP, block] if blocks else [block]
    # Markup that renders as nothing, such as a lone `#`, is shown as it was written.
    return blocks or [WrappedText(source.strip(), ending=ending)]


def _choose_style(tag: str) -> Style | None:
    if tag == "p":
        return None
    return _MAJOR_HEADING_STYLE if tag in ("h1", "h2") else _MINOR_HEADING_STYLE


class _Rule(Block):
    def draw(self, width: int) -> list[Strip]:
        return [Strip([Segment("─" * width, _RULE_STYLE)])]

    def runs(self, width: int) -> list[Run]:
        return []
