"""Shows a change to a file as a diff, for the approval dialog."""

import difflib
from collections.abc import Iterator
from itertools import accumulate

from toolchat import Preview

from ._text import Text

_NO_NEWLINE = "\n\\ No newline at end of file\n"
# This many comparisons take about a second.
_MAX_COMPARISONS = 3_000_000


class _BoundedMatcher(difflib.SequenceMatcher[str]):
    """difflib can take hours. Past its budget, this gives a diff that is right but not shortest."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._before = before
        self._after = after
        self._budget = _MAX_COMPARISONS
        costs = (1 + len(self.b2j.get(line, ())) for line in before)  # type: ignore[attr-defined]
        self._cost_up_to = list(accumulate(costs, initial=0))

    def find_longest_match(
        self,
        alo: int = 0,
        ahi: int | None = None,
        blo: int = 0,
        bhi: int | None = None,
    ) -> difflib.Match:
        assert ahi is not None
        assert bhi is not None
        cost = self._cost_up_to[ahi] - self._cost_up_to[alo]
        if cost <= self._budget:
            self._budget -= cost
            return super().find_longest_match(alo, ahi, blo, bhi)

        # What the two have in common at either end is cheap to find.
        most = min(ahi - alo, bhi - blo)
        size = 0
        while size < most and self._before[alo + size] == self._after[blo + size]:
            size += 1
        if size:
            return difflib.Match(alo, blo, size)
        while size < most and self._before[ahi - size - 1] == self._after[bhi - size - 1]:
            size += 1
        return difflib.Match(ahi - size, bhi - size, size)


def preview_change(name: str, before: Text | None, after: Text | None) -> Preview:
    """Show what happens to a file. None stands for a file that does not exist."""
    if before is None:
        action = "Creates"
    elif after is None:
        action = "Deletes"
    else:
        action = "Changes"

    lines = list(_diff(_lines_of(before), _lines_of(after)))
    added, removed = _count_changes(lines)
    text = "".join(_end_line(line) for line in lines).removesuffix("\n")
    return Preview(
        text or _describe_empty_diff(before, after),
        language="diff",
        note=f"{action} {name}: +{added} -{removed} lines",
    )


def summarize_change(before: Text | None, after: Text) -> str:
    """Count the lines that a change adds and removes, as in `+1 -1`."""
    added, removed = _count_changes(list(_diff(_lines_of(before), after.lines())))
    return f"+{added:,} −{removed:,}"


def _count_changes(diff: list[str]) -> tuple[int, int]:
    added = sum(line.startswith("+") for line in diff)
    removed = sum(line.startswith("-") for line in diff)
    return added, removed


def _diff(before: list[str], after: list[str]) -> Iterator[str]:
    for hunk in _BoundedMatcher(before, after).get_grouped_opcodes():
        _, old_start, _, new_start, _ = hunk[0]
        _, _, old_end, _, new_end = hunk[-1]
        yield f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@\n"
        for tag, old_start, old_end, new_start, new_end in hunk:
            if tag == "equal":
                yield from (f" {line}" for line in before[old_start:old_end])
            else:
                yield from (f"-{line}" for line in before[old_start:old_end])
                yield from (f"+{line}" for line in after[new_start:new_end])


def _range(start: int, end: int) -> str:
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"


def _describe_empty_diff(before: Text | None, after: Text | None) -> str:
    if before is None or after is None:
        return "(an empty file)"
    if before != after:
        return "(only line endings or the byte order mark change)"
    return "(no change)"


def _lines_of(text: Text | None) -> list[str]:
    if text is None:
        return []
    return text.lines()


def _end_line(line: str) -> str:
    if line.endswith("\n"):
        return line
    return line + _NO_NEWLINE
