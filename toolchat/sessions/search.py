"""Says what text of an event can be searched, and how a search is put to the index."""

import re
import sqlite3
import unicodedata
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import NamedTuple

from toolchat.core import events as ev
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.info import Match
from toolchat.util.text import repair_surrogates, to_json

MAX_WORDS = 16

# The index holds trigrams, so a shorter word has to be looked for in the text itself.
MIN_INDEXED_CHARS = 3

CHARS_BEFORE_MATCH = 10
CHARS_AFTER_MATCH = 100

_WHITESPACE = re.compile(r"\s+")


class Passage(NamedTuple):
    """A part of an event that can be searched."""

    place: str
    text: str
    call: int | None = None


def fold(text: str) -> str:
    """Remove the differences of case and form that a search should not see."""
    normalized = unicodedata.normalize("NFKC", repair_surrogates(text))
    return normalized.casefold().replace("\0", " ")


def list_passages(event: ev.Event) -> list[Passage]:
    match event:
        case ev.TurnStarted(text=str(text)):
            return [Passage("message", text)]
        case ev.NoteAdded():
            return [Passage("note", event.text)]
        case ev.ReplyEnded():
            return [Passage("reply", event.text), *map(_call_passage, event.calls)]
        case ev.CallTyped():
            return [_call_passage(event.call)]
        case ev.CallDecided(edited=dict(edited)):
            return [Passage("call", _write_values(edited), event.call)]
        case ev.CallEnded():
            return [Passage("result", event.result, event.call)]
    return []


def searchable_text(event: ev.Event) -> str:
    return "\n".join(passage.text for passage in list_passages(event))


def _call_passage(call: ev.Call) -> Passage:
    arguments = call.arguments
    with suppress(ValueError, RecursionError):
        arguments = _write_values(read_json(arguments))
    return Passage("call", f"{call.tool} {arguments}", call.number)


def _write_values(arguments: object) -> str:
    """Write names and values as the inspector shows them, with no JSON escape in a string."""
    words = []
    # A stack, since arguments may be nested as deep as the parser can go.
    pending = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            for name, child in reversed(value.items()):
                pending += [child, f"{name}:"]
        elif isinstance(value, list):
            pending += reversed(value)
        else:
            words.append(value if isinstance(value, str) else to_json(value))
    return " ".join(words)


def _split_words(search: str) -> list[str]:
    return fold(search).split()[:MAX_WORDS]


def event_condition(term: str) -> tuple[str, str]:
    """Return a condition on `events` that holds where a folded term occurs, and its parameter."""
    if len(term) >= MIN_INDEXED_CHARS:
        text_test = "words MATCH ?"
        value = '"' + term.replace('"', '""') + '"'
    else:
        text_test = "instr(text, ?)"
        value = term
    return f"id IN (SELECT rowid FROM words WHERE {text_test})", value


def define_fold(connection: sqlite3.Connection) -> None:
    """SQLite's own `lower` knows only ASCII. This takes bytes, as a damaged title is not UTF-8."""
    connection.create_function("fold", 1, lambda data: fold(data.decode(errors="replace")))


def search_conditions(search: str) -> tuple[list[str], list[str]]:
    """Return a condition on `sessions` for each word, and the values of their parameters.

    The conditions need `define_fold`.
    """
    conditions = []
    values = []
    for word in _split_words(search):
        condition, value = event_condition(word)
        conditions.append(
            "(instr(fold(CAST(title AS BLOB)), ?) "
            f"OR id IN (SELECT session FROM events WHERE {condition}))"
        )
        values += [word, value]
    return conditions, values


def rank_terms(search: str) -> list[str]:
    """List what is worth pointing at, best first: the whole phrase, and then the longer words."""
    words = _split_words(search)
    if len(words) < 2:
        return words
    return [" ".join(words), *sorted(words, key=len, reverse=True)]


def find_passages(event: ev.Event, term: str) -> list[Passage]:
    """List the parts of an event that have a folded term in them."""
    return [passage for passage in list_passages(event) if term in fold(passage.text)]


def describe_match(passage: Passage, term: str) -> Match:
    """Say where a folded term is, in a passage that has it."""
    line = next(line for line in passage.text.split("\n") if term in fold(line))
    start, end = _locate(line, term)
    before = line[max(0, start - CHARS_BEFORE_MATCH) : start]
    if start > CHARS_BEFORE_MATCH:
        before = "…" + before
    return Match(
        text=line[start:end],
        place=passage.place,
        before=_WHITESPACE.sub(" ", before).lstrip(),
        after=_WHITESPACE.sub(" ", line[end : end + CHARS_AFTER_MATCH]),
    )


def _locate(line: str, term: str) -> tuple[int, int]:
    """Find a folded term's ends in a line. Folding changes lengths, as it turns ß into ss."""
    folded_start = fold(line).index(term)
    folded_end = folded_start + len(term)
    if line.isascii():
        return folded_start, folded_end

    def fold_offset(offset: int) -> int:
        return len(fold(line[:offset]))

    offsets = range(len(line) + 1)
    start = bisect_right(offsets, folded_start, key=fold_offset) - 1
    end = bisect_left(offsets, folded_end, key=fold_offset)
    # A combining mark adds nothing to the folded length, but belongs to its letter.
    while start > 0 and unicodedata.combining(line[start]):
        start -= 1
    while end < len(line) and unicodedata.combining(line[end]):
        end += 1
    return start, end
