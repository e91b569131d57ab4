"""Markdown as blocks."""

from importlib import import_module

from textual.strip import Strip

from toolchat.ui.lines.blocks import GAP, PIECE_CHARS, Block, Verbatim
from toolchat.ui.lines.splitter import Piece, Splitter


class Prose(Block):
    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        from toolchat.ui.lines.prose import prose_rows

        return prose_rows(self._text, width)


class _Unsplit(Block):
    """A short past answer. Most are never scrolled to, so even splitting it waits."""

    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        return [row for block in _split(self._text) for row in block.rows(width)]


def blocks_of(pieces: list[Piece]) -> list[Block]:
    blocks: list[Block] = []
    for text, language, continues in pieces:
        blocks += [] if continues else [GAP]
        blocks.append(Prose(text) if language is None else Verbatim(text, language, "│ "))
    return blocks


def all_pieces(text: str) -> list[Piece]:
    splitter = Splitter()
    return [*splitter.feed(text + "\n"), *filter(None, [splitter.open_piece()])]


def _split(text: str) -> list[Block]:
    return blocks_of(all_pieces(text))


def markdown(text: str) -> list[Block]:
    return [_Unsplit(text)] if len(text) < PIECE_CHARS else _split(text)


def warm_up_drawing() -> None:
    """Imports and compiles what the first answer would wait for. It shares no state with a frame."""
    import_module("toolchat.ui.lines.prose")
    for language in ("python", "bash", "json"):
        Verbatim("x", language).rows(10)


class MarkdownStream:
    """Grows at one place in a list of blocks. Deltas wait until a frame asks for them."""

    def __init__(self, blocks: list[Block]) -> None:
        self.deltas: list[str] = []
        self._blocks, self._splitter, self._fed = blocks, Splitter(), 0
        self._start = self._open_from = self._end = len(blocks)

    def catch_up(self) -> None:
        if self._fed == len(self.deltas):
            return
        closed = blocks_of(self._splitter.feed("".join(self.deltas[self._fed :])))
        still_open = blocks_of([*filter(None, [self._splitter.open_piece()])])
        self._blocks[self._open_from : self._end] = closed + still_open
        self._fed, self._open_from = len(self.deltas), self._open_from + len(closed)
        self._end = self._open_from + len(still_open)

    def finish(self, text: str) -> None:
        if text == "".join(self.deltas):
            self.deltas.append("\n")
            self.catch_up()
        else:  # Some of it turned out to be reasoning.
            self._blocks[self._start : self._end] = markdown(text)
