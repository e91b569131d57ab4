"""Tells the model exactly how the user edited a call."""

import asyncio
import difflib
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from toolchat.core import events as ev
from toolchat.core.approval import EDIT_NOTE_START
from toolchat.core.broadcast import Subscriber
from toolchat.core.tools import Json
from toolchat.gate.parts import Gate
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

# A text up to this long is told whole, even where a diff would be shorter.
MAX_SHORT_TEXT_CHARS = 500
# The time that difflib takes can grow with the cube of this.
_MAX_DIFFED_LINES = 5000
_DIFF_HEADER_LINES = 2


class _Change(NamedTuple):
    name: str
    clause: str
    """This says what became of the argument. Its values are JSON, so it is one exact line."""


class EditNotes:
    """Adds a line to the result of each edited call, however the call ends.

    The line is added after the result has been cut, so neither takes the other's room.
    """

    def __init__(self, gate: Gate, emit: Subscriber) -> None:
        self._gate = gate
        self._emit = emit
        self._changes: dict[int, list[_Change]] = {}

    async def add(self, number: int, written: Json, edited: Json) -> None:
        masker = self._gate.masker
        self._changes[number] = await asyncio.to_thread(_list_changes, written, edited, masker)

    def emit(self, event: ev.Event) -> None:
        """Pass an event on, with its note if it is the end of an edited call."""
        if isinstance(event, ev.CallEnded) and self._changes.get(event.call):
            event = self._add_note(event, self._changes[event.call])
        self._emit(event)

    def _add_note(self, ended: ev.CallEnded, changes: list[_Change]) -> ev.CallEnded:
        whole = f"{ended.result}\n{_write_note([change.clause for change in changes])}"
        advice = f"result_read(call={ended.call}, offset={len(ended.result) + 1})"
        clauses = _fit_clauses(changes, self._gate.limits.result_chars, advice)
        shown = f"{ended.shown}\n{_write_note(clauses)}"
        return replace(ended, shown=shown, whole=None if shown == whole else whole)


def _write_note(clauses: list[str]) -> str:
    return f"{EDIT_NOTE_START}: {'; '.join(clauses)}]"


def _fit_clauses(changes: list[_Change], room: int, advice: str) -> list[str]:
    """Tell each change whole or not at all, since half a value would read as all of it."""
    clauses = []
    left_out = []
    for change in changes:
        if len(change.clause) <= room:
            clauses.append(change.clause)
            room -= len(change.clause)
        else:
            left_out.append(change.name)
    if left_out:
        names = ", ".join(left_out)
        clauses.append(f"the change to {names} is too long to tell here, so read it with {advice}")
    return clauses


def _list_changes(written: Json, edited: Json, masker: Masker) -> list[_Change]:
    changes = []
    for key in written | edited:
        name = key if key.isidentifier() else to_json(key)
        if key not in edited:
            clause = f"{name} is left out"
        # JSON tells 1 from true, which Python's == does not.
        elif key not in written or to_json(written[key]) != to_json(edited[key]):
            clause = f"{name} {_describe_value(written.get(key), edited[key])}"
        else:
            continue
        changes.append(_Change(masker.mask(name), masker.mask(clause)))
    return changes


def _describe_value(old: object, new: object) -> str:
    whole = f"is now {to_json(new)}"
    if not isinstance(old, str) or not isinstance(new, str) or len(new) <= MAX_SHORT_TEXT_CHARS:
        return whole
    # Split so, a final line break is an empty last line, and a carriage return stays in its line.
    old_lines = old.split("\n")
    new_lines = new.split("\n")
    if max(len(old_lines), len(new_lines)) > _MAX_DIFFED_LINES:
        return whole
    lines = difflib.unified_diff(old_lines, new_lines, n=1, lineterm="")
    diff = "\n".join(islice(lines, _DIFF_HEADER_LINES, None))
    return min(whole, f"is what you wrote with this diff applied: {to_json(diff)}", key=len)
