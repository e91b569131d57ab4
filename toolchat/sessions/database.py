"""The SQLite file: its format, its migrations, and its failures in words."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from toolchat.errors import ToolchatError

APPLICATION_ID = 0x74636874
CHECKED_BYTES = 8_000_000
"""A store up to this size is checked whole when it opens. In a larger one, damage is met when it is read."""

# One entry a format version. Never edit a released one: append the statements that lead from it to the next.
MIGRATIONS = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY, workspace TEXT NOT NULL, parent TEXT NOT NULL,
            created REAL NOT NULL, updated REAL NOT NULL, title TEXT NOT NULL DEFAULT '',
            model TEXT NOT NULL DEFAULT '', calls INTEGER NOT NULL DEFAULT 0,
            failures INTEGER NOT NULL DEFAULT 0, tokens INTEGER NOT NULL DEFAULT 0, cost REAL)""",
        "CREATE INDEX sessions_by_date ON sessions (updated)",
        "CREATE INDEX sessions_by_workspace ON sessions (workspace, updated)",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            at REAL NOT NULL, kind TEXT NOT NULL, data NOT NULL)""",
        "CREATE INDEX events_by_session ON events (session, id, kind)",
        "CREATE VIRTUAL TABLE words USING fts5(text, tokenize='trigram case_sensitive 1')",
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            workspace TEXT NOT NULL, turn TEXT NOT NULL, path TEXT NOT NULL,
            before TEXT NOT NULL, content BLOB NOT NULL, mode INTEGER NOT NULL, after TEXT)""",
        "CREATE INDEX changes_by_workspace ON changes (workspace, id)",
        "CREATE INDEX changes_by_session ON changes (session)",
        """CREATE TABLE notes (
            id INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            text TEXT NOT NULL)""",
    ]
]


class StoreError(ToolchatError):
    pass


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._damage: StoreError | None = None
        with self.explained():
            # Not by opening it: closing any descriptor of the file would drop SQLite's locks on it.
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            version = self._inspect()
            self.connection = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
            for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                self.connection.execute(f"PRAGMA {setting}")
        if version < len(MIGRATIONS):
            self._migrate()

    def _inspect(self) -> int:
        """Read-only, so that a file which is not ours to change stays as it is."""
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, timeout=10)) as reader:
            version, owner, tables = reader.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
            ).fetchone()
            if version > len(MIGRATIONS):
                raise StoreError(
                    f"{self.path} has format {version}, from a newer toolchat; this one reads up to "
                    f"{len(MIGRATIONS)}. It was left untouched. Upgrade toolchat."
                )
            if tables and owner != APPLICATION_ID:
                raise sqlite3.DatabaseError("it is not a toolchat store")
            if self.path.stat().st_size <= CHECKED_BYTES:
                (verdict,) = reader.execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise sqlite3.DatabaseError("some of its pages are inconsistent")
        return int(version)

    def _migrate(self) -> None:
        from filelock import FileLock

        # Changing the journal mode does not wait for another first start, as other statements do.
        with FileLock(self.path.with_suffix(".lock")), self.explained():
            self.connection.execute("PRAGMA journal_mode = WAL")
            with self.transaction() as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                for statement in (each for step in MIGRATIONS[version:] for each in step):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if self._damage:
            raise self._damage
        with self.explained(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(f"{self.path} cannot be used ({error}). Check its disk's free space and access.") from None
        except sqlite3.IntegrityError:
            raise StoreError("The session is no longer in the store.") from None
        except sqlite3.DatabaseError as error:
            self._damage = StoreError(
                f"{self.path} is damaged ({error}). It was left untouched. "
                "Move it aside to start afresh; sqlite3's .recover command may save its sessions."
            )
            raise self._damage from None
