"""A text box's document that keeps what is put into it."""

import re

from textual.widgets.text_area import Document, EditResult, Location

_LINE_END = re.compile(r"\r\n?|\n")
# Textual splits text with `str.splitlines`, which would make a newline of each of these.
_OTHER_SEPARATOR = re.compile(r"[\v\f\x1c-\x1e\x85\u2028\u2029]")


class ExactDocument(Document):
    """Ends a line only at a line feed or a carriage return."""

    def replace_range(self, start: Location, end: Location, text: str) -> EditResult:
        result = super().replace_range(start, end, _OTHER_SEPARATOR.sub(" ", text))
        first_row, column = min(start, end)
        for row, inserted in enumerate(_LINE_END.split(text), first_row):
            if _OTHER_SEPARATOR.search(inserted):
                line = self.lines[row]
                self.lines[row] = line[:column] + inserted + line[column + len(inserted) :]
            column = 0
        return result
