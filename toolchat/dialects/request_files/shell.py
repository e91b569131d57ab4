"""Splits shell text into commands and takes the quotes off their words. Nothing is expanded.

`shlex` knows neither `$'...'` nor here-documents, and a syntax tree leaves the quotes on.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from toolchat.dialects.foreign.parsed import RequestError
from toolchat.util.text import repair_surrogates

# A pasted continuation may have spaces after it, or no line break. The backtick is PowerShell's.
_GAP = re.compile(r"(?:[ \t\xa0]|[\\`][ \t]*(?:\n|\Z)|\\[ \t]|#[^\n]*)*+")
_OPERATOR = re.compile(r"<<<|<<-?|<|[0-9]?>[>&]?|\|\||&&|[|;&\n]")
_PIECE = re.compile(
    r"""
    '(?P<single>[^']*+)'
    | \$'(?P<ansi>(?:[^'\\]++|\\.)*+)'
    | "(?P<double>(?:[^"\\]++|\\.)*+)"
    | \\\n(?![ \t])
    | \\(?![ \t]*(?:\n|\Z))(?P<escaped>.)
    | (?P<bare>(?:[^ \t\xa0\n'"\\|;&<>$]++|\$(?!'))++)
    """,
    re.VERBOSE | re.DOTALL,
)
_BYTE = r"\\(?:x[0-9a-fA-F]{1,2}|[0-3]?[0-7]{1,2})"
_ANSI_ESCAPE = re.compile(
    rf"(?P<bytes>(?:{_BYTE})++)"
    r"|\\(?P<unicode>u[0-9a-fA-F]{1,4}|U00(?:10|0[0-9a-fA-F])[0-9a-fA-F]{4})"
    r"|\\(?P<letter>[abefnrtv\\'\"?])"
)
_ANSI_LETTERS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_DOUBLE_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
_DOCUMENT_ESCAPE = re.compile(r"\\(?:\n|([$`\\]))")
_EXPANSION = re.compile(r"\$[A-Za-z_{(]|`")


@dataclass(frozen=True)
class Word:
    text: str
    is_literal: bool = True
    """A shell would put no variable or output into it."""


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    input_text: Word | None = None
    input_file: Word | None = None
    piped_from: "Command | None" = None


@dataclass(frozen=True)
class _Document:
    """A here-document that has been announced. It begins on the next line."""

    command: Command
    delimiter: str
    is_quoted: bool


def split_commands(text: str) -> Iterator[Command]:
    """Yield the commands line by line, until a quote that is not closed raises RequestError."""
    scanner = _Scanner(text)
    while not scanner.is_at_end:
        yield from scanner.read_line()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    @property
    def is_at_end(self) -> bool:
        return self._at >= len(self._text)

    def read_line(self) -> list[Command]:
        commands = [Command()]
        documents: list[_Document] = []
        while not self.is_at_end:
            self._take(_GAP)
            command = commands[-1]
            operator = self._take(_OPERATOR)
            if operator is None:
                if not self.is_at_end:
                    command.words.append(self._read_word())
            elif operator[0] == "\n":
                if command.words or command.piped_from is None or documents:
                    break
            elif operator[0] in ("|", "||", "&&", ";", "&"):
                commands.append(Command(piped_from=command if operator[0] == "|" else None))
            else:
                documents += self._read_redirect(operator[0], command)

        for document in documents:
            document.command.input_text = self._read_document(document)
        return commands

    def _read_redirect(self, operator: str, command: Command) -> list[_Document]:
        self._take(_GAP)
        start = self._at
        target = self._read_word()
        if operator == "<":
            command.input_file = target
        elif operator == "<<<":
            command.input_text = target
        elif operator.startswith("<<"):
            is_quoted = self._text[start : self._at] != target.text
            return [_Document(command, target.text, is_quoted)]
        return []

    def _read_document(self, document: _Document) -> Word:
        """As in bash, one that lacks its last line runs to the end."""
        last_line = re.compile(rf"^[ \t]*{re.escape(document.delimiter)}[ \t]*$", re.MULTILINE)
        found = last_line.search(self._text, self._at)
        start, end = found.span() if found else (len(self._text), len(self._text))
        text = self._text[self._at : start]
        self._at = end
        return Word(text) if document.is_quoted else _unescape(text, _DOCUMENT_ESCAPE)

    def _read_word(self) -> Word:
        pieces = []
        while piece := self._take(_PIECE):
            pieces.append(_unquote(piece))
        if self._text.startswith(("'", '"', "$'"), self._at):
            line = self._text.count("\n", 0, self._at) + 1
            raise RequestError(f"The quote that opens in line {line} is not closed.")
        text = "".join(piece.text for piece in pieces)
        return Word(text, all(piece.is_literal for piece in pieces))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        if found:
            self._at = found.end()
        return found


def _unquote(piece: re.Match[str]) -> Word:
    if piece.lastgroup is None:
        return Word("")
    text = piece[piece.lastgroup]
    match piece.lastgroup:
        case "ansi":
            return Word(repair_surrogates(_ANSI_ESCAPE.sub(_read_ansi_escape, text)))
        case "double":
            return _unescape(text, _DOUBLE_ESCAPE)
        case "bare":
            return Word(text, is_literal=not _EXPANSION.search(text))
    return Word(text)


def _unescape(text: str, escape: re.Pattern[str]) -> Word:
    is_literal = not _EXPANSION.search(escape.sub(" ", text))
    return Word(escape.sub(r"\1", text), is_literal)


def _read_ansi_escape(escape: re.Match[str]) -> str:
    if escape["unicode"]:
        return chr(int(escape["unicode"][1:], 16))
    if escape["letter"]:
        return _ANSI_LETTERS.get(escape["letter"], escape["letter"])
    codes = escape["bytes"].split("\\")[1:]
    return _decode(bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes))


def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")  # Firefox spells each character up to U+00FF as one byte.
