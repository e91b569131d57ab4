"""Colours code. This is slow to import, so it is loaded on first use."""

from functools import lru_cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax

# Its colours are ANSI names, which the light theme maps too.
_THEME = Syntax.get_theme("ansi_dark")

_DIFF_STYLES = {"+": Style(color="green"), "-": Style(color="red"), "@": Style(color="cyan")}
_LANGUAGES_WITHOUT_LEXER = ("", "text", "diff")


def highlight(code: str, language: str) -> list[list[Segment]]:
    """Return the segments of each line. Together they hold exactly the code's characters."""
    if language == "diff":
        return [[Segment(line, _DIFF_STYLES.get(line[:1]))] for line in code.split("\n")]

    lexer = _find_lexer(language.lower())
    if lexer is not None:
        source = code + "\n"
        segments = _lex(source, lexer)
        # Some lexers drop or tidy characters.
        if "".join(segment.text for segment in segments) == source:
            return list(Segment.split_lines(segments))

    return [[Segment(line)] for line in code.split("\n")]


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
