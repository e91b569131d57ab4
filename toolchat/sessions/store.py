"""Sessions and their events in the database."""

import json
import secrets
import sqlite3
import time
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from toolchat import events as ev
from toolchat import paths
from toolchat.errors import ToolchatError
from toolchat.sessions import codec
from toolchat.sessions.database import Database, StoreError
from toolchat.text import one_line, to_json, whole_characters

TITLE_CHARS = 80
_STREAM = codec.KINDS[ev.StreamReceived]
_COLUMNS = "id, workspace, parent, created, updated, title, model, calls, failures, tokens, cost"


class SessionBusy(ToolchatError):
    def __init__(self, session: str) -> None:
        super().__init__(
            f"Session {session} is open in another toolchat. Read it with `toolchat sessions show {session}`, "
            f"or go on in a copy made by `toolchat sessions fork {session}`."
        )
        self.session = session


@dataclass(frozen=True)
class SessionInfo:
    id: str
    workspace: str
    parent: str = ""
    created: float = 0
    updated: float = 0
    title: str = ""
    model: str = ""
    calls: int = 0
    failures: int = 0
    tokens: int = 0
    cost: float | None = None

    @classmethod
    def new(cls, workspace: Path | str, *, parent: str = "", title: str = "") -> "SessionInfo":
        return cls(secrets.token_hex(6), whole_characters(str(workspace)), parent, time.time(), title=title)

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.updated))


class Store:
    def __init__(self, mask: Callable[[str], str], path: Path | None = None) -> None:
        self.database = Database(path or paths.data_folder() / "sessions.sqlite3")
        self.mask = mask

    def close(self) -> None:
        self.database.connection.close()

    def lock(self, session: str) -> BaseFileLock:
        """The right to write a session. The system takes it back from a process that dies."""
        lock = FileLock(self.database.path.parent / "locks" / session, thread_local=False, mode=0o600)
        with self.database.explained():
            try:
                lock.acquire(timeout=0.1)  # Someone may be holding it only to ask `is_open`.
            except Timeout:
                raise SessionBusy(session) from None
        return lock

    def is_open(self, session: str) -> bool:
        try:
            self.lock(session).release()
        except SessionBusy:
            return True
        return False

    def _select(self, condition: str, values: Sequence[object], most: int = -1) -> list[SessionInfo]:
        query = f"SELECT {_COLUMNS} FROM sessions WHERE {condition} ORDER BY updated DESC LIMIT ?"
        with self.database.explained():
            return [SessionInfo(*row) for row in self.database.connection.execute(query, [*values, most])]

    def sessions(self, workspace: Path | None = None, search: str = "", most: int = -1) -> list[SessionInfo]:
        """Newest first. Each word of `search` must occur somewhere in the session, as a substring."""
        conditions, values = ["1"], []
        if workspace:
            conditions.append("workspace = ?")
            values.append(whole_characters(str(workspace)))
        for word in _folded(search.replace("\0", " ")).split()[:16]:
            indexed = len(word) >= 3  # The index holds trigrams.
            conditions.append(
                "(instr(lower(title), ?) OR id IN (SELECT session FROM events WHERE id IN "
                f"(SELECT rowid FROM words WHERE {'words MATCH ?' if indexed else 'instr(text, ?)'})))"
            )
            values += [word, '"' + word.replace('"', '""') + '"' if indexed else word]
        return self._select(" AND ".join(conditions), values, most)

    def find(self, prefix: str) -> SessionInfo:
        prefix = whole_characters(prefix).strip().lower()
        found = self._select("id >= ? AND id < ?", [prefix, prefix + "~"], 2) if prefix else []
        if len(found) != 1:
            problem = "Several sessions start with" if found else "There is no session"
            raise ToolchatError(f"{problem} {prefix!r}. `toolchat sessions list` shows their ids.")
        return found[0]

    def records(self, session: str, *, streams: bool = True) -> list[ev.Record]:
        query = "SELECT at, kind, data FROM events WHERE session = ? AND kind != ? ORDER BY id"
        with self.database.explained():
            rows = self.database.connection.execute(query, (session, "" if streams else _STREAM)).fetchall()
        return [ev.Record(at, self._decoded(kind, data)) for at, kind, data in rows]

    def recent_messages(self, workspace: Path) -> list[str]:
        """What the user last sent from this workspace, oldest first."""
        kind = codec.KINDS[ev.TurnStarted]
        with self.database.explained():
            rows = self.database.connection.execute(
                "SELECT data FROM events WHERE kind = ? AND session IN (SELECT id FROM sessions "
                "WHERE workspace = ? ORDER BY updated DESC LIMIT 20) ORDER BY id DESC LIMIT 200",
                (kind, whole_characters(str(workspace))),
            ).fetchall()
        events = (self._decoded(kind, data) for (data,) in reversed(rows))
        return [event.text for event in events if isinstance(event, ev.TurnStarted) and event.text]

    def last_stream(self, session: str) -> list[ev.Event]:
        """What arrived after the session's last request."""
        with self.database.explained():
            rows = self.database.connection.execute(
                "SELECT kind, data FROM events WHERE session = ?1 AND kind = ?2 AND id > "
                "(SELECT max(id) FROM events WHERE session = ?1 AND kind = ?3) ORDER BY id",
                (session, _STREAM, codec.KINDS[ev.RequestSent]),
            ).fetchall()
        return [self._decoded(*row) for row in rows]

    def _decoded(self, kind: str, data: str | bytes) -> ev.Event:
        try:
            return codec.decode(kind, zlib.decompress(data) if isinstance(data, bytes) else data)
        except (KeyError, ValueError, zlib.error):
            raise StoreError(
                f"A {kind!r} record in {self.database.path} is damaged, or from a newer toolchat. Nothing was changed."
            ) from None

    def append(self, info: SessionInfo, records: Sequence[ev.Record]) -> None:
        """All or nothing, and on the disk before it returns."""
        with self.database.transaction() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO sessions (id, workspace, parent, created, updated, title) VALUES (?,?,?,?,0,?)",
                (info.id, info.workspace, info.parent, info.created, self.mask(info.title)),
            )
            for record in records:
                self._insert(connection, info.id, record)
            connection.execute("UPDATE sessions SET updated = ? WHERE id = ?", (time.time(), info.id))

    def _insert(self, connection: sqlite3.Connection, session: str, record: ev.Record) -> None:
        kind, data = codec.KINDS[type(record.event)], self.mask(to_json(record.event))
        row = connection.execute(
            "INSERT INTO events (session, at, kind, data) VALUES (?, ?, ?, ?)",
            (session, record.at, kind, zlib.compress(data.encode(), 1) if kind == _STREAM else data),
        )
        if text := self.mask(_searchable(record.event)):
            connection.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row.lastrowid, _folded(text)))

        def update(change: str, *values: object) -> None:
            connection.execute(f"UPDATE sessions SET {change} WHERE id = ?", (*values, session))

        match record.event:
            case ev.TurnStarted(text=str(words)) | ev.CallTyped(call=ev.Call(name=words)):
                update("title = coalesce(nullif(title, ''), ?)", one_line(self.mask(words), TITLE_CHARS))
            case ev.RequestSent(model=model):
                update("model = ?", model)
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                update("tokens = tokens + ?", usage.input + usage.output)
                if usage.cost is not None:
                    update("cost = coalesce(cost, 0) + ?", usage.cost)
            case ev.CallEnded(state=state):
                update("calls = calls + 1, failures = failures + ?", state in ev.FAILED_STATES)
            case ev.TurnEnded(outcome="failed"):
                update("failures = failures + 1")

    def rename(self, session: str, title: str) -> None:
        title = one_line(self.mask(whole_characters(title)), TITLE_CHARS)
        with self.database.transaction() as connection:
            connection.execute("UPDATE sessions SET title = ? WHERE id = ?", (title, session))

    def delete(self, session: str) -> None:
        lock = self.lock(session)
        try:
            with self.database.transaction() as connection:
                connection.execute(
                    "DELETE FROM words WHERE rowid IN (SELECT id FROM events WHERE session = ?)", (session,)
                )
                connection.execute("DELETE FROM sessions WHERE id = ?", (session,))
        finally:
            lock.release()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", whole_characters(text)).casefold().replace("\0", " ")


def _searchable(event: ev.Event) -> str:
    match event:
        case ev.TurnStarted(text=str(text)) | ev.NoteAdded(text=text):
            return text
        case ev.ReplyEnded():
            return "\n".join([event.text, *map(_call_words, event.calls)])
        case ev.CallTyped():
            return _call_words(event.call)
        case ev.CallDecided(edited=dict(edited)):
            return to_json(edited)
        case ev.CallEnded():
            return event.result
    return ""


def _call_words(call: ev.Call) -> str:
    arguments = call.arguments
    with suppress(ValueError, RecursionError):  # Models write other scripts as \u escapes.
        arguments = to_json(json.loads(arguments))
    return f"{call.tool} {arguments}"
