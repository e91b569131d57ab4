"""Finds cut results in a history, and fits them to a model that has no tool to read the rest."""

from collections.abc import Sequence
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.history import Entry, Round, UserMessage
from toolchat.core.names import RESULT_READ
from toolchat.core.paging import has_paging_call, remove_paging_advice
from toolchat.sessions.log import SessionLog

SHARED_CALL_START = "The user called "
"""A note that gives the model the result of a typed call begins with this."""

_NOTICE = (
    "A result was cut, and the model has no tool to read the rest. The session keeps it whole. "
    f"Raise limits.result_chars, or set paging = true in the profile to offer {RESULT_READ}."
)


def has_cut_results(entries: Sequence[Entry]) -> bool:
    """Tell whether the model is advised to page, also in a result that the user has shared."""
    texts = []
    for entry in entries:
        if isinstance(entry, Round):
            texts += [result.shown for result in entry.results.values()]
        else:
            texts.append(entry.text)
    return any(map(has_paging_call, texts))


def tell_of_cut_results(session: SessionLog, notice: str = _NOTICE) -> None:
    """Tell the user, once in a turn, if a result that the model is about to read is too long."""
    entries = session.history.entries
    if not entries or not isinstance(entries[-1], Round) or notice in session.ledger.turn_notices:
        return
    # The turn's own limit has a message of its own.
    if any(each.whole is not None and each.limit is None for each in entries[-1].results.values()):
        session.emit(ev.Notice(notice))


def without_paging_advice(entry: Entry) -> Entry:
    """A model that is told to call a tool which it lacks would try in vain."""
    if isinstance(entry, UserMessage):
        if entry.text.startswith(SHARED_CALL_START):
            return replace(entry, text=remove_paging_advice(entry.text))
        return entry

    results = dict(entry.results)
    for number, result in entry.results.items():
        if has_paging_call(result.shown):
            results[number] = replace(result, shown=remove_paging_advice(result.shown, number))
    return replace(entry, results=results)
