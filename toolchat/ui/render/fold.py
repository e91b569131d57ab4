"""Text that is folded until it is clicked, or until a search finds something in it."""

from textual.strip import Strip

from toolchat.ui.render.block import Block, CopyRule, Run, estimate_rows
from toolchat.ui.render.group import Group
from toolchat.ui.render.line import Styled, make_line, to_strip
from toolchat.ui.render.text_blocks import (
    NO_PREFIX,
    WrappedText,
    blank_out,
    move_spaces_to_ending,
    split_chunks,
)
from toolchat.ui.theme import MUTED
from toolchat.util.formatting import format_count, pluralize

PREVIEW_ROWS = 5


class Fold(Group):
    """Is one row while it is closed. Its text may still be streaming."""

    def __init__(
        self,
        title: str,
        *,
        is_open: bool,
        style: str = f"italic {MUTED}",
        prefix: Styled = ("  ", ""),
    ) -> None:
        self._title = title
        self._is_open = is_open
        self._is_peeking = False
        self._style = style
        self._prefix = prefix
        self._chars = 0
        # Only the last block can change. Its text is the first of the deltas.
        self._blocks: list[Block] = []
        self._deltas: list[str] = []
        self._has_new_text = False

    @property
    def is_open(self) -> bool:
        return self._is_open or self._is_peeking

    def append(self, text: str) -> None:
        self._deltas.append(text)
        self._chars += len(text)
        self._has_new_text = True
        self.invalidate()

    def set_open(self, is_open: bool) -> None:
        self._is_open = is_open
        self._is_peeking = False
        self.invalidate()

    def peek(self, is_peeking: bool) -> None:
        if is_peeking != self._is_peeking:
            self._is_peeking = is_peeking
            self.invalidate()

    def click(self) -> None:
        self.set_open(not self.is_open)

    def parts(self, width: int) -> list[Block]:
        arrow = "▾" if self.is_open else "▸"
        title = _Label(f"{arrow} {self._title}, {format_count(self._chars)} characters")
        return [title, *self._body()] if self.is_open else [title]

    def estimate_height(self, width: int) -> int:
        return 1 + self._chars // width if self.is_open else 1

    def search_text(self, width: int) -> str:
        return "".join([block.search_text(width) for block in self._body()])

    def _body(self) -> list[Block]:
        if not self._has_new_text:
            return self._blocks
        self._has_new_text = False

        del self._blocks[-1:]
        text = "".join(self._deltas)
        *closed_chunks, last_chunk = split_chunks(text if self._blocks else text.lstrip("\n"))
        for chunk in map(move_spaces_to_ending, closed_chunks):
            self._add_block(chunk.text, chunk.ending)
        self._add_block(last_chunk.text.rstrip(), "\n")
        self._deltas = [last_chunk.text]
        return self._blocks

    def _add_block(self, text: str, ending: str) -> None:
        prefix = blank_out(self._prefix) if self._blocks else self._prefix
        self._blocks.append(WrappedText(text, self._style, prefix, ending))


class FoldedText(Fold):
    """Shows its first rows while it is closed. A text that is hardly longer is shown whole."""

    def __init__(
        self, text: str, style: str = "", prefix: Styled = NO_PREFIX, *, is_open: bool = False
    ) -> None:
        super().__init__("", is_open=is_open, style=style, prefix=prefix)
        self._text = text
        self.append(text)

    def parts(self, width: int) -> list[Block]:
        body = self._body()
        first = body[0]
        if len(body) == 1 and first.height(width) <= PREVIEW_ROWS + 1:
            return body

        indent, _style = blank_out(self._prefix)
        if self.is_open:
            return [*body, _Label(f"{indent}▴ Fold")]
        preview = _FirstRows(first, PREVIEW_ROWS)
        lines = sum(block.count_lines(width) for block in body) - preview.count_lines(width)
        rest = pluralize(lines, "more line") if lines > 1 else "More"
        return [preview, _Label(f"{indent}▸ {rest}, {format_count(self._chars)} characters in all")]

    def estimate_height(self, width: int) -> int:
        rows = estimate_rows(self._text, width)
        return rows if self.is_open else min(rows, PREVIEW_ROWS + 1)


class _Label(Block):
    """A fold's own row, which is no part of the text that is searched."""

    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        return [to_strip(make_line((self._text, MUTED)), width)]

    def runs(self, width: int) -> list[Run]:
        return []


class _FirstRows(Block):
    def __init__(self, block: Block, count: int) -> None:
        self._block = block
        self._count = count

    def draw(self, width: int) -> list[Strip]:
        return self._block.rows(width)[: self._count]

    def copy_rules(self, width: int) -> list[CopyRule]:
        return self._block.copy_rules(width)[: self._count]
