"""Code as coloured lines."""

from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax

_THEME = Syntax.get_theme("ansi_dark")  # Its colours are names, which the light theme maps too.
_DIFF = {"+": Style(color="green"), "-": Style(color="red"), "@": Style(color="cyan")}


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False) if language not in ("", "text", "diff") else None
    except ClassNotFound:
        return None


def highlighted(code: str, language: str) -> list[list[Segment]]:
    if lexer := _lexer(language.lower()):
        tokens = [(_THEME.get_style_for_token(kind), text) for kind, text in lexer.get_tokens(code + "\n")]
        runs = [Segment("".join(text for _, text in run), style) for style, run in groupby(tokens, itemgetter(0))]
        if "".join(run.text for run in runs) == code + "\n":  # Some lexers drop or tidy characters.
            return list(Segment.split_lines(runs))
    return [[Segment(row, _DIFF.get(row[:1]) if language == "diff" else None)] for row in code.split("\n")]
