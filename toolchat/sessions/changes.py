"""The files that turns changed, kept for undo, and the notes that tell a session about an undo."""

from collections.abc import Iterable
from dataclasses import dataclass

from toolchat.sessions.database import Database


@dataclass(frozen=True)
class Change:
    path: str
    before: str
    content: bytes
    mode: int
    after: str | None = None
    """None if toolchat was killed before it saw the outcome."""
    id: int = 0


class ChangeLog:
    def __init__(self, database: Database, workspace: str) -> None:
        self._database, self._workspace = database, workspace

    def begin(self, session: str, turn: str, changes: Iterable[Change]) -> dict[str, int]:
        insert = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        with self._database.transaction() as connection:
            return {
                c.path: connection.execute(
                    insert, (session, self._workspace, turn, c.path, c.before, c.content, c.mode, c.after)
                ).lastrowid
                or 0
                for c in changes
            }

    def finish(self, after: dict[int, str]) -> None:
        with self._database.transaction() as connection:
            connection.executemany("UPDATE changes SET after = ? WHERE id = ?", [(d, n) for n, d in after.items()])
            connection.executemany("DELETE FROM changes WHERE id = ? AND after = before", [(n,) for n in after])

    def latest_turn(self) -> tuple[str, list[Change]]:
        """Its session, and its changes from the last to the first."""
        with self._database.explained():
            rows = self._database.connection.execute(
                "SELECT session, path, before, content, mode, after, id FROM changes WHERE workspace = ?1 AND turn = "
                "(SELECT turn FROM changes WHERE workspace = ?1 ORDER BY id DESC LIMIT 1) ORDER BY id DESC",
                (self._workspace,),
            ).fetchall()
        return (rows[0][0] if rows else ""), [Change(*row[1:]) for row in rows]

    def forget(self, changes: list[Change], session: str, note: str) -> None:
        """The note waits for the session's writer, which may be another process."""
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM changes WHERE id = ?", [(change.id,) for change in changes])
            if note:
                connection.execute("INSERT INTO notes (session, text) VALUES (?, ?)", (session, note))

    def notes(self, session: str) -> dict[int, str]:
        with self._database.explained():
            query = "SELECT id, text FROM notes WHERE session = ? ORDER BY id"
            return dict(self._database.connection.execute(query, (session,)).fetchall())

    def delivered(self, notes: Iterable[int]) -> None:
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM notes WHERE id = ?", [(number,) for number in notes])
