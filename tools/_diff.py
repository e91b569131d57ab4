"""Shows a change to a file as a diff, for the approval dialog."""

import difflib

from toolchat import Preview

from ._text import Text

_HEADER_LINES = 2
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def preview_change(name: str, before: Text | None, after: Text | None) -> Preview:
    """Show what happens to a file. None stands for a file that does not exist."""
    if before is None:
        action = "Creates"
    elif after is None:
        action = "Deletes"
    else:
        action = "Changes"

    diff = difflib.unified_diff(_lines_of(before), _lines_of(after))
    lines = list(diff)[_HEADER_LINES:]
    added = sum(line.startswith("+") for line in lines)
    removed = sum(line.startswith("-") for line in lines)
    text = "".join(_end_line(line) for line in lines).removesuffix("\n")
    return Preview(
        text or "(no change)",
        language="diff",
        note=f"{action} {name}: +{added} -{removed} lines",
    )


def _lines_of(text: Text | None) -> list[str]:
    if text is None:
        return []
    return text.lines()


def _end_line(line: str) -> str:
    if line.endswith("\n"):
        return line
    return line + _NO_NEWLINE
