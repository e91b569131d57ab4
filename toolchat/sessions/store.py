"""The SQL for sessions and their events. Every method blocks, and any thread may call it."""

import sqlite3
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.errors import SessionBusyError, ToolchatError
from toolchat.core.failures import has_call_failed
from toolchat.sessions.codec import decode_stored, encode_event
from toolchat.sessions.database import Database, StoreError, find_inconsistency
from toolchat.sessions.info import Match, SessionInfo, workspace_key
from toolchat.sessions.one_offs import IS_KEPT_MISS, IS_TAPPED
from toolchat.sessions.repair import repair
from toolchat.sessions.saved_setup import without_setups
from toolchat.sessions.search import (
    define_fold,
    describe_match,
    event_condition,
    find_passages,
    fold,
    rank_terms,
    search_conditions,
    searchable_text,
)
from toolchat.sessions.setup_query import read_setup
from toolchat.util.masking import Masker
from toolchat.util.text import one_line, repair_surrogates

if TYPE_CHECKING:
    from filelock import BaseFileLock

MAX_TITLE_CHARS = 80
MAX_RECENT_SESSIONS = 20
MAX_RECENT_MESSAGES = 200

# Someone may be holding a session's lock only to ask `is_open`.
MAX_LOCK_WAIT_SECONDS = 0.1

_NO_LIMIT = -1

# SQLite lets any column hold any type, so a damaged value is cast to one that can be shown.
_TIME = "max(0.0, min(CAST({} AS REAL), 1e11))"
_INFO_COLUMNS = (
    "CAST(id AS TEXT), CAST(workspace AS TEXT), CAST(parent AS TEXT), "
    f"{_TIME.format('created')}, {_TIME.format('updated')}, "
    "CAST(title AS TEXT), CAST(model AS TEXT), CAST(calls AS INTEGER), "
    "CAST(failures AS INTEGER), CAST(tokens AS INTEGER), CAST(cost AS REAL)"
)
_EVENT_COLUMNS = "CAST(kind AS TEXT), iif(typeof(data) = 'blob', data, CAST(data AS TEXT))"
_LAST_ROW = "SELECT max(id) FROM events WHERE session = ?"


class Ending(NamedTuple):
    """The records that end a session, if `last_row` is still its last."""

    session_id: str
    last_row: int
    records: Sequence[ev.Record]


class Store:
    """Reads and writes sessions. No key that the masker knows is ever written."""

    def __init__(self, database: Database, masker: Masker, *, is_durable: bool = True) -> None:
        """Unless it `is_durable`, what is appended survives a kill but maybe not a power cut."""
        self._database = database
        self._is_durable = is_durable
        self._masker = masker
        self.queue = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")
        """Live sessions write from here, so that a locked store ties up only one thread."""

    def lock(self, session_id: str) -> "BaseFileLock":
        """Take the right to write a session. The system takes it back from a process that dies."""
        from filelock import FileLock, Timeout  # The start need not wait for it.

        # Opening makes the data folder private, before the lock can create it.
        self._database.open()
        lock = FileLock(self._lock_path(session_id), thread_local=False, mode=0o600)
        with self._database.explaining_errors():
            try:
                lock.acquire(timeout=MAX_LOCK_WAIT_SECONDS)
            except Timeout:
                raise SessionBusyError(session_id) from None
        return lock

    def is_open(self, session_id: str) -> bool:
        if not self._lock_path(session_id).exists():
            return False
        try:
            self.lock(session_id).release()
        except SessionBusyError:
            return True
        except StoreError:  # Where no lock can be taken, as on a read-only disk, nobody writes.
            return False
        return False

    def list_sessions(
        self,
        workspace: Path | None,
        search: str = "",
        limit: int = _NO_LIMIT,
    ) -> list[SessionInfo]:
        conditions, values = search_conditions(search)
        if workspace:
            conditions.insert(0, "workspace = ?")
            values.insert(0, workspace_key(workspace))
        return self._select_sessions(" AND ".join(conditions) or "TRUE", values, limit)

    def find_matches(self, session_ids: Sequence[str], search: str) -> dict[str, Match]:
        matches: dict[str, Match] = {}
        for term in rank_terms(search):
            remaining = [each for each in session_ids if each not in matches]
            if remaining:
                matches |= self._find_term(remaining, term)
        return matches

    def _find_term(self, session_ids: list[str], term: str) -> dict[str, Match]:
        condition, value = event_condition(term)
        placeholders = ", ".join("?" * len(session_ids))
        rows = self._fetch(
            f"SELECT session, {_EVENT_COLUMNS} FROM events WHERE id IN (SELECT min(id) FROM events "
            f"WHERE {condition} AND session IN ({placeholders}) GROUP BY session)",
            [value, *session_ids],
        )
        matches = {}
        for session_id, kind, data in rows:
            passages = find_passages(decode_stored(kind, data)[-1], term)
            if passages:
                matches[session_id] = describe_match(passages[0], term)
        return matches

    def find(self, prefix: str) -> SessionInfo:
        prefix = repair_surrogates(prefix).strip().lower()
        found = []
        if prefix:
            # Every digit of an id sorts before the tilde.
            found = self._select_sessions("id >= ? AND id < ?", [prefix, prefix + "~"], limit=2)

        advice = "`toolchat sessions list` shows their ids."
        if not found:
            raise ToolchatError(f"There is no session {prefix!r}. {advice}")
        if len(found) > 1:
            raise ToolchatError(f"Several sessions start with {prefix!r}. {advice}")
        return found[0]

    def read_records(
        self,
        session_id: str,
        *,
        streams: bool = True,
        last_row: int | None = None,
    ) -> list[ev.Record]:
        """Read a session in order, and no further than `last_row` if that is given."""
        query = f"SELECT {_TIME.format('at')}, {_EVENT_COLUMNS} FROM events WHERE session = ?"
        values: list[object] = [session_id]
        if not streams:
            query += " AND kind != ?"
            values.append(ev.StreamReceived.kind)
        if last_row is not None:
            query += " AND id <= ?"
            values.append(last_row)
        rows = self._fetch(query + " ORDER BY id", values)
        records = []
        for at, kind, data in rows:
            records += [ev.Record(at, event) for event in decode_stored(kind, data)]
        return repair(records)

    def read_setup(self, session_id: str) -> Setup | None:
        return read_setup(self._database, session_id)

    def find_last_row(self, session_id: str) -> int:
        """Return the row id of a session's last event, or 0 if it has none."""
        rows = self._fetch(_LAST_ROW, [session_id])
        return int(rows[0][0] or 0)

    def read_last_stream(self, session_id: str) -> list[str]:
        """Return the raw lines that arrived after the session's last request, chunk by chunk."""
        rows = self._fetch(
            f"SELECT {_EVENT_COLUMNS} FROM events WHERE session = ?1 AND kind = ?2 AND id > "
            "(SELECT max(id) FROM events WHERE session = ?1 AND kind = ?3) ORDER BY id",
            [session_id, ev.StreamReceived.kind, ev.RequestSent.kind],
        )
        chunks: list[str] = []
        for kind, data in rows:
            event = decode_stored(kind, data)[-1]
            if isinstance(event, ev.StreamReceived):
                chunks += [lines for _, lines in event.chunks]
        return chunks

    def read_recent_messages(self, workspace: Path) -> list[str]:
        rows = self._fetch(
            f"SELECT {_EVENT_COLUMNS} FROM events WHERE kind = ? AND session IN "
            f"(SELECT id FROM sessions WHERE workspace = ? AND NOT {IS_TAPPED} "
            f"AND NOT {IS_KEPT_MISS} ORDER BY updated DESC LIMIT ?) ORDER BY id DESC LIMIT ?",
            [
                ev.TurnStarted.kind,
                workspace_key(workspace),
                MAX_RECENT_SESSIONS,
                MAX_RECENT_MESSAGES,
            ],
        )
        messages = []
        for kind, data in reversed(rows):
            event = decode_stored(kind, data)[-1]
            if isinstance(event, ev.TurnStarted) and event.text:
                # A server's text must not come back as the user's own line.
                messages.append(event.prompt or event.text)
        return messages

    def find_inconsistency(self) -> str | None:
        with self._database.reading() as connection:
            return find_inconsistency(connection)

    def append(self, info: SessionInfo, records: Sequence[ev.Record]) -> int:
        """Write all of the records to the disk or none, and return the last one's row id."""
        title = self._masker.mask(info.title)
        last_row = 0
        with self._database.writing(self._is_durable) as connection:
            connection.execute(
                "INSERT OR IGNORE INTO sessions (id, workspace, parent, created, updated, title) "
                "VALUES (?, ?, ?, ?, 0, ?)",
                (info.id, info.workspace, info.parent, info.created, title),
            )
            for record in records:
                last_row = self._add_record(connection, info.id, record)
            # Merely opening a session with other options must not make it the latest.
            if not records or without_setups(records):
                _update_session(connection, info.id, "updated = ?", time.time())
        return last_row

    def append_if_untouched(self, endings: Sequence[Ending]) -> None:
        """End released sessions in one write, but none that was resumed or deleted since."""
        endings = [each for each in endings if not self.is_open(each.session_id)]
        with self._database.writing(durable=True) as connection:
            for session_id, last_row, records in endings:
                if connection.execute(_LAST_ROW, [session_id]).fetchone()[0] == last_row:
                    for record in records:
                        self._add_record(connection, session_id, record)

    def rename(self, session_id: str, title: str) -> None:
        title = self._make_title(repair_surrogates(title))
        with self._database.writing(durable=True) as connection:
            _update_session(connection, session_id, "title = ?", title)

    def delete(self, session_id: str) -> None:
        lock = self.lock(session_id)
        try:
            with self._database.writing(durable=True) as connection:
                # The other tables follow by their foreign keys, which a search index cannot have.
                connection.execute(
                    "DELETE FROM words WHERE rowid IN (SELECT id FROM events WHERE session = ?)",
                    (session_id,),
                )
                connection.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
        finally:
            lock.release()

        try:
            with self._database.explaining_errors():
                self._lock_path(session_id).unlink(missing_ok=True)
            self._database.erase_deleted()
        except StoreError as error:
            raise StoreError(
                f"Session {session_id} is deleted, but its text may remain in the store's files "
                f"until another session is deleted. {error}"
            ) from None

    def list_forks(self, session_id: str) -> list[SessionInfo]:
        return self._select_sessions("parent = ?", [session_id], _NO_LIMIT)

    def _lock_path(self, session_id: str) -> Path:
        return self._database.path.parent / "locks" / session_id

    def _fetch(self, query: str, values: Sequence[object]) -> list[Any]:
        with self._database.reading() as connection:
            return connection.execute(query, values).fetchall()

    def _select_sessions(self, condition: str, values: list[str], limit: int) -> list[SessionInfo]:
        query = f"SELECT {_INFO_COLUMNS} FROM sessions WHERE {condition} ORDER BY updated DESC"
        with self._database.reading() as connection:
            define_fold(connection)
            rows = connection.execute(f"{query} LIMIT ?", [*values, limit]).fetchall()
        return [SessionInfo(*row) for row in rows]

    def _encode(self, event: ev.Event) -> str | bytes:
        text = self._masker.mask(encode_event(event))
        # Raw streams are most of a session's bytes, and repeat themselves on every line.
        if isinstance(event, ev.StreamReceived):
            return zlib.compress(text.encode(), level=1)
        return text

    def _add_record(
        self,
        connection: sqlite3.Connection,
        session_id: str,
        record: ev.Record,
    ) -> int:
        row = self._insert_event(connection, session_id, record)
        self._index_text(connection, row, record.event)
        self._update_info(connection, session_id, record.event)
        return row

    def _insert_event(
        self,
        connection: sqlite3.Connection,
        session_id: str,
        record: ev.Record,
    ) -> int:
        cursor = connection.execute(
            "INSERT INTO events (session, at, kind, data) VALUES (?, ?, ?, ?)",
            (session_id, record.at, record.event.kind, self._encode(record.event)),
        )
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def _index_text(self, connection: sqlite3.Connection, row: int, event: ev.Event) -> None:
        text = self._masker.mask(searchable_text(event))
        if text:
            connection.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, fold(text)))

    def _update_info(
        self,
        connection: sqlite3.Connection,
        session_id: str,
        event: ev.Event,
    ) -> None:
        """Keep the session's title and totals up to date, so that a list reads no events."""

        def update(change: str, *values: object) -> None:
            _update_session(connection, session_id, change, *values)

        match event:
            case ev.TurnStarted(text=str(text)) | ev.CallTyped(call=ev.Call(name=text)):
                update("title = coalesce(nullif(title, ''), ?)", self._make_title(text))
            case ev.RequestSent():
                update("model = ?", event.model)
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                update("tokens = tokens + ?", usage.total)
                if usage.cost is not None:
                    update("cost = coalesce(cost, 0) + ?", usage.cost)
            case ev.CallPassedOn() if event.fault:
                update("failures = failures + 1")
            case ev.CallEnded():
                is_tapped = event.answered_by in ("program", "user")  # A fork may edit a result.
                faulty = (
                    _find_faulty_call(connection, session_id, event.call) if is_tapped else None
                )
                # A faulty call was counted when it was passed on.
                change = has_call_failed(faulty, event) - (faulty is not None)
                update("calls = calls + 1, failures = failures + ?", change)
            case ev.TurnEnded(outcome="failed"):
                update("failures = failures + 1")

    def _make_title(self, text: str) -> str:
        # Masking comes before cutting, which could leave half a key unrecognised.
        return one_line(self._masker.mask(text), MAX_TITLE_CHARS)


def _find_faulty_call(
    connection: sqlite3.Connection, session_id: str, number: int
) -> ev.CallPassedOn | None:
    """Find this call of the session's latest reply, if it was passed on with a fault."""
    rows = connection.execute(
        """SELECT kind, data FROM events WHERE session = ? AND kind = 'call_passed_on' AND id > (
            SELECT id FROM events WHERE session = ? AND kind = 'reply_ended'
            ORDER BY id DESC LIMIT 1)""",
        (session_id, session_id),
    )
    for kind, data in rows.fetchall():
        for event in decode_stored(kind, data):
            if isinstance(event, ev.CallPassedOn) and event.call == number and event.fault:
                return event
    return None


def _update_session(
    connection: sqlite3.Connection,
    session_id: str,
    change: str,
    *values: object,
) -> None:
    connection.execute(f"UPDATE sessions SET {change} WHERE id = ?", (*values, session_id))
