"""Says what text of an event can be searched, and how a search is put to the index."""

import json
import unicodedata
from contextlib import suppress

from toolchat.core import events as ev
from toolchat.util.text import repair_surrogates, to_json

MAX_WORDS = 16

# The index holds trigrams, so a shorter word has to be looked for in the text itself.
MIN_INDEXED_CHARS = 3


def fold(text: str) -> str:
    """Remove the differences of case and form that a search should not see."""
    normalized = unicodedata.normalize("NFKC", repair_surrogates(text))
    return normalized.casefold().replace("\0", " ")


def searchable_text(event: ev.Event) -> str:
    match event:
        case ev.TurnStarted(text=str(text)) | ev.NoteAdded(text=text):
            return text
        case ev.ReplyEnded():
            return "\n".join([event.text, *map(_call_text, event.calls)])
        case ev.CallTyped():
            return _call_text(event.call)
        case ev.CallDecided(edited=dict(edited)):
            return to_json(edited)
        case ev.CallEnded():
            return event.result
    return ""


def _call_text(call: ev.Call) -> str:
    arguments = call.arguments
    # Models write other scripts as \u escapes.
    with suppress(ValueError, RecursionError):
        arguments = to_json(json.loads(arguments))
    return f"{call.tool} {arguments}"


def search_conditions(search: str) -> tuple[list[str], list[str]]:
    """Return a condition on `sessions` for each word, and the values of their parameters."""
    conditions = []
    values = []
    for word in fold(search).split()[:MAX_WORDS]:
        if len(word) >= MIN_INDEXED_CHARS:
            text_test = "words MATCH ?"
            term = '"' + word.replace('"', '""') + '"'
        else:
            text_test = "instr(text, ?)"
            term = word
        conditions.append(
            "(instr(lower(title), ?) OR id IN (SELECT session FROM events WHERE id IN "
            f"(SELECT rowid FROM words WHERE {text_test})))"
        )
        values += [word, term]
    return conditions, values
