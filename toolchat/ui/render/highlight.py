"""Colours code. This is slow to import, so it is loaded on first use."""

from functools import lru_cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String
from pygments.util import ClassNotFound
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax

# Its colours are ANSI names, which the light theme maps too.
_THEME = Syntax.get_theme("ansi_dark")

_DIFF_STYLES = {"+": Style(color="green"), "-": Style(color="red"), "@": Style(color="cyan")}
_LANGUAGES_WITHOUT_LEXER = ("", "text", "diff")

_MULTILINE_KINDS = (String, Comment, Comment.Multiline)

# Some lexers know a comment or a string only by its end, which may be in the next part of the code.
_CLOSERS = "*/ --> `\n"


def highlight(code: str, language: str) -> list[list[Segment]]:
    """Return the segments of each line. Together they hold exactly the code's characters."""
    if language == "diff":
        return [[Segment(line, _DIFF_STYLES.get(line[:1]))] for line in code.split("\n")]

    lexer = _find_lexer(language.lower())
    if lexer is not None:
        source = f"{code}\n{_CLOSERS}"
        segments = _lex(source, lexer)
        # Some lexers drop or tidy characters.
        if "".join(segment.text for segment in segments) == source:
            return list(Segment.split_lines(segments))[:-1]

    return [[Segment(line)] for line in code.split("\n")]


def find_unclosed_line(code: str, language: str) -> str:
    """Return the line that begins a string or comment which the code leaves open, if any."""
    lexer = _find_lexer(language.lower())
    if lexer is None:
        return ""

    source = code + "\n"
    line_start = 0
    for offset, kind, text in lexer.get_tokens_unprocessed(source + _CLOSERS):
        if offset >= len(source):
            break
        spans_lines = kind in _MULTILINE_KINDS or kind.parent is String
        if "\n" in text and not spans_lines:
            line_start = offset + text.rindex("\n") + 1
    line, line_break, _rest = source[line_start:].partition("\n")
    return line + line_break


@lru_cache(maxsize=64)
def _find_lexer(language: str) -> Lexer | None:
    if language in _LANGUAGES_WITHOUT_LEXER:
        return None
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _lex(source: str, lexer: Lexer) -> list[Segment]:
    """Make one segment of each run of tokens that share a style."""
    runs = groupby(lexer.get_tokens(source), lambda token: _THEME.get_style_for_token(token[0]))
    segments = []
    for style, tokens in runs:
        segments.append(Segment("".join([text for _kind, text in tokens]), style))
    return segments
