"""Says where in a block's rows the matches of a search are."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from toolchat.ui.render.block import Block, join_runs
from toolchat.ui.render.wrap import Span


class Mark(NamedTuple):
    """The part of a match that lies in one row."""

    ordinal: int
    span: Span


class BlockMatches:
    """Holds for as long as the block has these `rows`. Only rows that are asked for are marked."""

    def __init__(self, block: Block, width: int, pattern: re.Pattern[str]) -> None:
        self.rows = block.rows(width)
        self._runs = block.runs(width)
        lengths = (len(run.text) + len(run.ending) for run in self._runs)
        self._run_offsets = list(accumulate(lengths, initial=0))
        self._spans = [match.span() for match in pattern.finditer(join_runs(self._runs))]
        self._runs_by_row: defaultdict[int, list[int]] = defaultdict(list)
        for index, run in enumerate(self._runs):
            self._runs_by_row[run.row].append(index)

    def row_of(self, ordinal: int) -> int:
        """Return the row in which a match starts, or the first if the match is not drawn."""
        if ordinal >= len(self._spans):
            return 0
        start, _end = self._spans[ordinal]
        return self._runs[bisect_right(self._run_offsets, start) - 1].row

    def first_from(self, row: int) -> int | None:
        """Return the ordinal of the first match that starts in a row or below it."""
        ordinals = range(len(self._spans))
        return next((ordinal for ordinal in ordinals if self.row_of(ordinal) >= row), None)

    def marks_in(self, row: int) -> Iterator[Mark]:
        for index in self._runs_by_row[row]:
            run = self._runs[index]
            offset = self._run_offsets[index]
            first = bisect_right(self._spans, offset, key=lambda span: span[1])
            for ordinal in range(first, len(self._spans)):
                start, end = (edge - offset for edge in self._spans[ordinal])
                if start >= len(run.text):
                    break
                span = (run.start + max(0, start), run.start + min(end, len(run.text)))
                yield Mark(ordinal, span)
