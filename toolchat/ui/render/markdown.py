"""Turns Markdown into blocks, whether it is whole or still streaming."""

from importlib import import_module

from textual.strip import Strip

from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.splitter import MarkdownSplitter, Piece
from toolchat.ui.render.text_blocks import CODE_GUTTER, MAX_BLOCK_CHARS, VerbatimText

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
        if self._shown_deltas == len(self._deltas):
            return
        new_text = "".join(self._deltas[self._shown_deltas :])
        self._shown_deltas = len(self._deltas)

        closed_blocks = _make_blocks(self._splitter.feed(new_text))
        open_blocks = _make_open_blocks(self._splitter)
        self._blocks[self._open_start : self._end] = closed_blocks + open_blocks
        self._open_start += len(closed_blocks)
        self._end = self._open_start + len(open_blocks)

    def finish(self, text: str) -> None:
        """End the stream with the answer's final text."""
        if text == "".join(self._deltas):
            self.append("\n")
            self.catch_up()
        else:
            # Some of what was streamed turned out to be reasoning.
            self._blocks[self._start : self._end] = markdown_blocks(text)


def warm_up_rendering() -> None:
    """Import and compile what the first answer would wait for.

    This shares no state with a frame, so it can run in a thread.
    """
    import_module("toolchat.ui.render.prose")
    for language in _COMMON_LANGUAGES:
        VerbatimText("x", language).rows(width=10)


class _Prose(Block):
    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        # The first paint does not wait for the Markdown parser.
        from toolchat.ui.render.prose import render_prose

        return render_prose(self._text, width)


class _ShortAnswer(Block):
    """A short past answer. Most are never scrolled to, so even splitting it waits."""

    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        rows = []
        for block in _split_into_blocks(self._text):
            rows += block.rows(width)
        return rows


def _split_into_blocks(text: str) -> list[Block]:
    splitter = MarkdownSplitter()
    closed_blocks = _make_blocks(splitter.feed(text + "\n"))
    return closed_blocks + _make_open_blocks(splitter)


def _make_open_blocks(splitter: MarkdownSplitter) -> list[Block]:
    piece = splitter.open_piece()
    if piece is None:
        return []
    return _make_blocks([piece])


def _make_blocks(pieces: list[Piece]) -> list[Block]:
    blocks = []
    for piece in pieces:
        if not piece.is_continuation:
            blocks.append(GAP)
        if piece.language is None:
            blocks.append(_Prose(piece.text))
        else:
            blocks.append(VerbatimText(piece.text, piece.language, CODE_GUTTER))
    return blocks
