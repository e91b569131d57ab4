"""Tells Markdown's code and quotations from its prose. A call in those is usually an example."""

import re
from dataclasses import dataclass

# A fence's length is bounded, since looking for the end of a huge one would take quadratic time.
_FENCE = r"(?P<fence>`{3,8}+|~{3,8}+)"
_ONE_LINE = r"(?P<line>[^\n]*?)(?P=fence)"
# A quoted file may have fences of its own, so only a bare one at the start of a line closes.
_LINES = r"(?P<lines>.*?)(?:\n[ \t]{0,8}+(?P=fence)[`~]{0,8}+(?!\S)|(?P<unclosed>\Z))"
_SPAN = r"``?(?P<span>[^`\n]++)``?"
_QUOTATION = r"(?P<quotation>^ {0,3}> [^\n]*+)"
_CODE = re.compile(
    f"{_FENCE}(?:{_ONE_LINE}|{_LINES})|{_SPAN}|{_QUOTATION}",
    re.DOTALL | re.MULTILINE,
)
_LANGUAGE = re.compile(r"\w{1,20}+(?=\s)")


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    source: str
    """This is the whole block as it was written, with its fences."""
    lead_in: str
    """This is the prose since the last block."""


def split_code(text: str) -> tuple[str, list[Block]]:
    """Return the prose and the fenced blocks. Inline code and quotations are in neither."""
    whole = _CODE.fullmatch(text) if text.count("`") == 2 else None
    if whole and whole["span"]:  # With no sentence around it, this is as good as a block.
        return "", [Block("", whole["span"].strip(), text, lead_in="")]

    prose = []
    blocks = []
    position = 0
    lead_in_start = 0
    for code in _CODE.finditer(text):
        prose.append(text[position : code.start()])
        position = code.end()
        if code["fence"]:
            lead_in = " ".join(prose[lead_in_start:]).strip()
            blocks.append(_read_block(code, lead_in))
            lead_in_start = len(prose)
    prose.append(text[position:])
    return " ".join(prose), blocks


def _read_block(fenced: re.Match[str], lead_in: str) -> Block:
    content = fenced["line"] or fenced["lines"] or ""
    language = _LANGUAGE.match(content)
    if language is None:
        return Block("", content.strip(), fenced[0], lead_in)
    return Block(language[0], content[language.end() :].strip(), fenced[0], lead_in)


class CodeTracker:
    """Follows a text as it streams, and looks at each part of it only once."""

    def __init__(self) -> None:
        self._unread: list[str] = []

    def add(self, text: str) -> None:
        self._unread.append(text)

    def is_in_code(self) -> bool:
        return bool(self._catch_up())

    def is_in_block(self) -> bool:
        return self._catch_up().startswith(("```", "~~~"))

    def _catch_up(self) -> str:
        opening = _find_opening("".join(self._unread))
        self._unread = [opening]
        return opening


def _find_opening(text: str) -> str:
    """Return what has opened the code or the quotation in which a text ends."""
    position = 0
    for code in _CODE.finditer(text):
        if code["unclosed"] is not None:
            line_break = "\n" if "\n" in code["lines"] else ""
            return code["fence"] + line_break
        if code["quotation"] and code.end() == len(text):
            return "> "
        position = code.end()
    last_line = text[position:].rpartition("\n")[2]
    return "`" if "`" in last_line else ""
