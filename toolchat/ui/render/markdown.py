"""Turns Markdown into blocks, whether it is whole or still streaming."""

import copy
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from toolchat.ui.render.block import GAP, Block, estimate_rows
from toolchat.ui.render.group import Group, Indented
from toolchat.ui.render.splitter import MarkdownSplitter, Piece
from toolchat.ui.render.text_blocks import CODE_GUTTER, MAX_BLOCK_CHARS, VerbatimText

if TYPE_CHECKING:
    from toolchat.ui.render.table import Table

_COMMON_LANGUAGES = ("python", "bash", "json")


def markdown_blocks(text: str) -> list[Block]:
    """Make the blocks of a whole answer. A gap comes before its first row."""
    if len(text) < MAX_BLOCK_CHARS:
        return [_ShortAnswer(text)]
    return _split_into_blocks(text)


class MarkdownStream:
    """An answer that grows at one place in a list of blocks. Others may append to that list."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._splitter = MarkdownSplitter()
        self._maker = _BlockMaker()
        self._deltas: list[str] = []
        self._shown_deltas = 0
        # The answer is blocks[start:end], and only blocks[open_start:end] can still change.
        self._start = len(blocks)
        self._open_start = len(blocks)
        self._end = len(blocks)

    def append(self, delta: str) -> None:
        """Keep a delta until a frame calls `catch_up`. Many arrive between two frames."""
        self._deltas.append(delta)

    def catch_up(self) -> None:
        """Bring the blocks up to date with the deltas."""
        if self._shown_deltas < len(self._deltas):
            closed_blocks = self._take_deltas()
            # What the open pieces leave in the maker must not be there when they come again.
            open_blocks = copy.copy(self._maker).make(self._splitter.open_pieces())
            self._replace_open_blocks(closed_blocks, open_blocks)

    def finish(self, text: str) -> None:
        """End the stream with the answer's final text."""
        if text == "".join(self._deltas):
            closed_blocks = self._take_deltas()
            self._replace_open_blocks(closed_blocks, self._maker.make(self._splitter.finish()))
        else:
            # Some of what was streamed turned out to be reasoning, or has been corrected.
            self._blocks[self._start : self._end] = markdown_blocks(text)

    def _take_deltas(self) -> list[Block]:
        new_text = "".join(self._deltas[self._shown_deltas :])
        self._shown_deltas = len(self._deltas)
        return self._maker.make(self._splitter.feed(new_text))

    def _replace_open_blocks(self, closed_blocks: list[Block], open_blocks: list[Block]) -> None:
        self._blocks[self._open_start : self._end] = closed_blocks + open_blocks
        self._open_start += len(closed_blocks)
        self._end = self._open_start + len(open_blocks)


def warm_up_rendering() -> None:
    """Import and compile what the first answer would wait for.

    This shares no state with a frame, so it can run in a thread.
    """
    import_module("toolchat.ui.render.prose")
    for language in _COMMON_LANGUAGES:
        VerbatimText("x", language).rows(width=10)


class _Prose(Group):
    def __init__(self, text: str, ending: str) -> None:
        self._text = text
        self._ending = ending

    @cached_property
    def _blocks(self) -> list[Block]:
        # The first paint does not wait for the Markdown parser.
        from toolchat.ui.render.prose import prose_blocks

        return prose_blocks(self._text, self._ending)

    def parts(self, width: int) -> list[Block]:
        return self._blocks

    def estimate_height(self, width: int) -> int:
        return estimate_rows(self._text, width)


class _ShortAnswer(Group):
    """A short past answer. Most are never scrolled to, so even splitting it waits."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._search_text: str | None = None

    @cached_property
    def _blocks(self) -> list[Block]:
        return _split_into_blocks(self._text)

    def parts(self, width: int) -> list[Block]:
        return self._blocks

    def estimate_height(self, width: int) -> int:
        return 1 + estimate_rows(self._text, width)

    def search_text(self, width: int) -> str:
        # A search asks every answer. Keeping the blocks of them all would take much memory.
        if self._search_text is None:
            blocks = _split_into_blocks(self._text)
            self._search_text = "".join([block.search_text(width) for block in blocks])
        return self._search_text


def _split_into_blocks(text: str) -> list[Block]:
    splitter = MarkdownSplitter()
    return _BlockMaker().make(splitter.feed(text) + splitter.finish())


class _BlockMaker:
    """Remembers the last fence and table, which a later piece may go on with."""

    def __init__(self) -> None:
        self._code: VerbatimText | None = None
        self._table: Table | None = None

    def make(self, pieces: list[Piece]) -> list[Block]:
        blocks = []
        for piece in pieces:
            if piece.gap_margin is not None:
                blocks.append(_indent(GAP, piece.gap_margin, piece.gap_margin))
            blocks.append(_indent(self._make_block(piece), piece.first_margin, piece.margin))
        return blocks

    def _make_block(self, piece: Piece) -> Block:
        if piece.kind == "table":
            return self._make_table_part(piece)
        text = "\n".join(piece.lines)
        if piece.kind == "prose":
            return _Prose(text, piece.ending)
        previous = self._code if piece.part else None
        self._code = VerbatimText(text, piece.language, CODE_GUTTER, piece.ending, previous)
        return self._code

    def _make_table_part(self, piece: Piece) -> Block:
        # The first paint does not wait for the Markdown parser.
        from toolchat.ui.render.table import Table

        if piece.part and self._table is not None:
            return self._table.make_part(piece.part, piece.lines)
        titles, rule, *lines = piece.lines
        self._table = Table(titles, rule)
        return self._table.make_part(0, lines)


def _indent(block: Block, first_margin: str, margin: str) -> Block:
    return Indented(block, first_margin, margin) if margin else block
