"""Tells Markdown's code and quotations from its prose. A call in those is usually an example."""

import re
from dataclasses import dataclass

# A fence's length is bounded, since looking for the end of a huge one would take quadratic time.
_FENCE = r"(?P<fence>`{3,8}+|~{3,8}+)"
_ONE_LINE = r"(?P<line>[^\n]*?)(?P=fence)"
# A quoted file may have fences of its own, so only a bare one at the start of a line closes.
_LINES = r"(?P<lines>.*?)(?:\n[ \t]{0,8}+(?P=fence)[`~]{0,8}+(?!\S)|(?P<unclosed>\Z))"
_SPAN = r"``?(?P<span>[^`\n]++)``?"
_QUOTATION = r"(?P<quotation>^ {0,3}>[^\n]*+)"
_BLANK_LINE = r"(?:[ \t\r]*+\n)"
# In a list, a fence is indented too.
_INDENTED_LINE = r"(?: {4}|\t)(?![ \t]*+(?:```|~~~))[^\n]*+"
# At the start of a reply, indentation sets nothing apart.
_INDENTED = (
    rf"(?<=\S){_BLANK_LINE}{{2,}}+"
    rf"(?P<indented>{_INDENTED_LINE}(?:{_BLANK_LINE}++{_INDENTED_LINE})*+)"
)
_CODE = re.compile(
    f"{_FENCE}(?:{_ONE_LINE}|{_LINES})|{_SPAN}|{_QUOTATION}|{_INDENTED}",
    re.DOTALL | re.MULTILINE,
)
_OPEN_SPAN = re.compile(r"`(?:[^`\n]|\n(?!\n))*+(?P<closer>``?+(?!`))?")
_LANGUAGE = re.compile(r"\w{1,20}+(?=\s)")


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    start: int
    end: int
    """These are its positions in the text, with its fences."""
    lead_in: str
    """This is the prose since the last block."""
    is_indented: bool = False
    is_unclosed: bool = False


def split_code(text: str) -> tuple[str, list[Block]]:
    """Return the prose and the blocks of code. Inline code and quotations are in neither."""
    whole = _CODE.fullmatch(text) if text.count("`") == 2 else None
    if whole and whole["span"]:  # With no sentence around it, this is as good as a block.
        return "", [Block("", whole["span"].strip(), 0, len(text), lead_in="")]

    prose = []
    blocks = []
    position = 0
    lead_in_start = 0
    for code in _CODE.finditer(text):
        prose.append(text[position : code.start()])
        position = code.end()
        if code["fence"] or code["indented"]:
            lead_in = " ".join(prose[lead_in_start:]).strip()
            read = _read_fenced if code["fence"] else _read_indented
            blocks.append(read(code, lead_in))
            lead_in_start = len(prose)
    prose.append(text[position:])
    return " ".join(prose), blocks


def _read_indented(indented: re.Match[str], lead_in: str) -> Block:
    lines = indented["indented"].split("\n")
    margin = lines[0].removesuffix(lines[0].lstrip())
    code = "\n".join(line.removeprefix(margin) for line in lines).strip()
    return Block("", code, indented.start("indented"), indented.end(), lead_in, is_indented=True)


def _read_fenced(fenced: re.Match[str], lead_in: str) -> Block:
    content = fenced["line"] or fenced["lines"] or ""
    first_word = _LANGUAGE.match(content)
    language = first_word[0] if first_word else ""
    code = content.removeprefix(language).strip()
    is_unclosed = fenced["unclosed"] is not None
    return Block(language, code, fenced.start(), fenced.end(), lead_in, is_unclosed=is_unclosed)


class CodeTracker:
    """Follows a text as it streams, and looks at each part of it only once."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._is_call_in_span = False

    def add(self, text: str) -> None:
        self._unread.append(text)

    def pass_call(self) -> None:
        """Start afresh, or the line that a call has left empty would begin an indented block."""
        self._unread = []

    def quotes_call(self) -> bool:
        """Tell whether a call that begins here is in code or in a quotation."""
        opening = self._catch_up()
        self._is_call_in_span = opening == "`"
        return bool(opening)

    def is_in_block(self) -> bool:
        return self._catch_up().startswith(("```", "~~~"))

    def _catch_up(self) -> str:
        text = "".join(self._unread)
        opening = self._follow_span(text) if self._is_call_in_span else _find_opening(text)
        self._unread = [opening]
        return opening

    def _follow_span(self, text: str) -> str:
        """A stray backtick holds for its line, but one before a call holds for the paragraph.

        Otherwise the tags on that call's later lines would be read as a call of their own.
        """
        span = _OPEN_SPAN.match(text)
        assert span  # The text begins with the backtick that was kept.
        if span.end() == len(text) and not span["closer"]:
            return "`"
        self._is_call_in_span = False
        return _find_opening(text[span.end() :])


def _find_opening(text: str) -> str:
    """Return what has opened the code or the quotation in which a text ends."""
    position = 0
    for code in _CODE.finditer(text):
        if code["unclosed"] is not None:
            line_break = "\n" if "\n" in code["lines"] else ""
            return code["fence"] + line_break
        if code["quotation"] and code.end() == len(text):
            return "> "
        if code["indented"] and code.end() == len(text):
            return ".\n\n    ."
        position = code.end()
    last_line = text[position:].rpartition("\n")[2]
    return "`" if "`" in last_line else ""
