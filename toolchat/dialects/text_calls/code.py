"""Tells Markdown's code from its prose. A call in code is usually an example."""

import re

# A fence's length is bounded, since looking for the end of a huge one would take quadratic time.
_CODE = re.compile(
    r"(?P<fence>`{3,8}|~{3,8})(?P<block>.*?)(?:(?P<closer>(?P=fence))|\Z)"
    r"|``?(?P<span>[^`\n]++)``?",
    re.DOTALL,
)


def split_code(text: str) -> tuple[str, list[str]]:
    """Return the prose, and each fenced block with its language. Inline code is in neither."""
    whole = _CODE.fullmatch(text) if text.count("`") == 2 else None
    if whole and whole["span"]:  # With no sentence around it, this is as good as a block.
        return "", ["\n" + whole["span"]]

    prose = []
    blocks = []
    position = 0
    for code in _CODE.finditer(text):
        prose.append(text[position : code.start()])
        position = code.end()
        if code["fence"]:
            blocks.append(code["block"])
    prose.append(text[position:])
    return " ".join(prose), blocks


class CodeTracker:
    """Follows a text as it streams, and looks at each part of it only once."""

    def __init__(self) -> None:
        self._unread: list[str] = []

    def add(self, text: str) -> None:
        self._unread.append(text)

    def is_in_code(self) -> bool:
        delimiter = _find_open_delimiter("".join(self._unread))
        self._unread = [delimiter]
        return bool(delimiter)


def _find_open_delimiter(text: str) -> str:
    position = 0
    for code in _CODE.finditer(text):
        if code["fence"] and not code["closer"]:
            return code["fence"]
        position = code.end()
    last_line = text[position:].rpartition("\n")[2]
    return "`" if "`" in last_line else ""
