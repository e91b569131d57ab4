"""Highlights long code a part at a time, with strings and comments that run across a cut."""

import re
from functools import cached_property
from typing import Self

from rich.segment import Segment

# A part needs those before it to be lexed, so the chain is broken after this many.
MAX_CHAIN_PARTS = 16

_MAY_SPAN_LINES = re.compile(r"\"\"\"|'''|`|/\*|<!--")
_DEFINITION = re.compile(
    r"^\s*(?:(?:async|export|pub|public|private) )*(?:def|class|fn|func|function) \w+.*[:{(]$",
    re.MULTILINE,
)


class CodePart:
    """The lexers are imported late, because the first paint does not wait for them."""

    def __init__(self, code: str, language: str, previous: Self | None = None) -> None:
        self._code = code
        self._language = language
        self._previous = previous
        self.index: int = 0 if previous is None else previous.index + 1

    def highlight(self, printable: str) -> list[list[Segment]]:
        """Colour this part's code, given in the form in which it is drawn."""
        from toolchat.ui.render.highlight import highlight

        opener = "" if self._previous is None else self._previous.unclosed_line
        return highlight(opener + printable, self._language)[opener.count("\n") :]

    @cached_property
    def unclosed_line(self) -> str:
        """The line that began a string or comment which is still open after this part, if any."""
        from toolchat.ui.render.highlight import find_unclosed_line

        code = self._code
        if self.index and self.index % MAX_CHAIN_PARTS == 0:
            # A definition is seldom inside a string, so it is the best place for a fresh start.
            starts = [match.start() for match in _DEFINITION.finditer(code)]
            code = code[max(starts, default=0) :]
        elif self._previous is not None:
            code = self._previous.unclosed_line + code

        if not _MAY_SPAN_LINES.search(code):
            return ""
        return find_unclosed_line(code, self._language)
