"""Writes a history for a request, going on from where an earlier request's history ended."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace

from toolchat.core.history import Entry, Round, UserMessage
from toolchat.core.tools import Json
from toolchat.dialects.writing.request import Request

# Several conversations can run at once.
_MAX_IDLE_WRITERS = 4

_idle_writers: deque["HistoryWriter"] = deque(maxlen=_MAX_IDLE_WRITERS)
_lock = threading.Lock()


class HistoryWriter(ABC):
    """Takes a history one entry at a time. What it has returned, it never changes."""

    def __init__(self, settings: Request) -> None:
        self._settings = settings
        """This is the request without its prompt and its entries."""
        self._entries: list[Entry] = []

    @classmethod
    def write(cls, request: Request) -> list[Json]:
        """Return the history's items. Later requests share them, so none may be changed.

        Only new entries are written. After any other change, such as a trim, an edit or another
        model, no writer fits, and a new one begins.
        """
        entries = list(request.entries)
        if not entries:
            return []
        settings = replace(request, system="", entries=(), tools=tuple(request.tools))
        writer = cls._take_idle_writer(settings, entries) or cls(settings)
        items = writer.go_on(entries)
        with _lock:
            _idle_writers.appendleft(writer)
        return items

    @classmethod
    def _take_idle_writer(cls, settings: Request, entries: list[Entry]) -> "HistoryWriter | None":
        with _lock:
            for writer in _idle_writers:
                if type(writer) is cls and writer.can_go_on(settings, entries):
                    _idle_writers.remove(writer)
                    return writer
        return None

    def go_on(self, entries: list[Entry]) -> list[Json]:
        for entry in entries[len(self._entries) :]:
            if isinstance(entry, UserMessage):
                self._add_message(entry)
            else:
                self._add_round(entry)
        self._entries = entries
        return self._list_items()

    def can_go_on(self, settings: Request, entries: list[Entry]) -> bool:
        # Lists compare their items by identity first, so an unchanged history is not read.
        return settings == self._settings and entries[: len(self._entries)] == self._entries

    @abstractmethod
    def _add_message(self, message: UserMessage) -> None:
        """Write the user's message after the entries so far."""

    @abstractmethod
    def _add_round(self, entry: Round) -> None:
        """Write a reply and its results after the entries so far."""

    @abstractmethod
    def _list_items(self) -> list[Json]:
        """Return a new list of all that has been written. More entries may follow."""
