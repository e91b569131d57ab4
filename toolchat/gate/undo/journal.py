"""The stored record of the files that turns changed, and of what a session must hear of an undo."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from toolchat.gate.undo.snapshots import Snapshot
from toolchat.sessions.database import Database
from toolchat.util.text import repair_surrogates


@dataclass(frozen=True)
class TurnId:
    """The changes that have the same TurnId are taken back together."""

    session: str
    turn: str


@dataclass(frozen=True)
class Change:
    before: Snapshot
    """Any key in the content is sealed."""
    digest_after: str | None = None
    """The digest is None if toolchat was killed before it saw the outcome."""


@dataclass(frozen=True)
class ChangedTurn:
    session: str
    changes: dict[int, Change]
    """The changes are under their ids, from the last to the first."""


class Journal:
    """One workspace's part of the store. Every method blocks, and can raise StoreError."""

    def __init__(self, database: Database, workspace: Path) -> None:
        self._database = database
        self._workspace = repair_surrogates(str(workspace))

    def add(self, turn_id: TurnId, changes: Iterable[Change]) -> dict[int, Path]:
        """Record changes, and return their paths under their new ids."""
        paths = {}
        with self._database.writing(durable=True) as connection:
            for change in changes:
                before = change.before
                cursor = connection.execute(
                    """INSERT INTO changes
                    (session, workspace, turn, path, before, content, mode, after)
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                    (
                        turn_id.session,
                        self._workspace,
                        turn_id.turn,
                        _to_column(before.path),
                        before.digest,
                        before.content,
                        before.mode,
                        change.digest_after,
                    ),
                )
                assert cursor.lastrowid is not None
                paths[cursor.lastrowid] = before.path
        return paths

    def set_outcomes(self, digests_after: Mapping[int, str]) -> None:
        """Record what became of each file, and forget those that stayed as they were."""
        with self._database.writing(durable=True) as connection:
            for change_id, digest in digests_after.items():
                connection.execute("UPDATE changes SET after = ? WHERE id = ?", (digest, change_id))
                connection.execute(
                    "DELETE FROM changes WHERE id = ? AND after = before",
                    (change_id,),
                )

    def remove(self, change_ids: Iterable[int]) -> None:
        with self._database.writing(durable=True) as connection:
            _delete_changes(connection, change_ids)

    def read_latest_turn(self) -> ChangedTurn | None:
        with self._database.reading() as connection:
            rows = connection.execute(
                """SELECT id, session, path, before, content, mode, after FROM changes
                WHERE workspace = :workspace AND turn = (
                    SELECT turn FROM changes WHERE workspace = :workspace ORDER BY id DESC LIMIT 1)
                ORDER BY id DESC""",
                {"workspace": self._workspace},
            ).fetchall()
        if not rows:
            return None

        changes = {}
        for change_id, _, path, before, content, mode, after in rows:
            snapshot = Snapshot(Path(os.fsdecode(path)), before, content, mode)
            changes[change_id] = Change(snapshot, after)
        return ChangedTurn(session=rows[0][1], changes=changes)

    def mark_undone(self, turn: ChangedTurn, note: str) -> None:
        """Forget a turn's changes. The note waits for its session's writer, in whatever process."""
        with self._database.writing(durable=True) as connection:
            _delete_changes(connection, turn.changes)
            connection.execute(
                "INSERT INTO notes (session, text) VALUES (?, ?)",
                (turn.session, repair_surrogates(note)),
            )

    def read_notes(self, session: str) -> dict[int, str]:
        """Return the notes that wait for a session, under their ids and oldest first."""
        with self._database.reading() as connection:
            query = "SELECT id, text FROM notes WHERE session = ? ORDER BY id"
            return dict(connection.execute(query, (session,)).fetchall())

    def remove_notes(self, note_ids: Iterable[int]) -> None:
        with self._database.writing(durable=True) as connection:
            for note_id in note_ids:
                connection.execute("DELETE FROM notes WHERE id = ?", (note_id,))


def _to_column(path: Path) -> str | bytes:
    """SQLite takes a name that is not UTF-8 only as bytes."""
    text = str(path)
    if repair_surrogates(text) == text:
        return text
    return os.fsencode(text)


def _delete_changes(connection: sqlite3.Connection, change_ids: Iterable[int]) -> None:
    for change_id in change_ids:
        connection.execute("DELETE FROM changes WHERE id = ?", (change_id,))
