"""The SQLite file: its format, its migrations, its connections, and its failures in words."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.util.folders import Folders

APPLICATION_ID = 0x74636874

# A store up to this size is checked whole when it opens. In a larger one, damage is met when it
# is read.
MAX_CHECKED_BYTES = 8_000_000

# This is how long a statement waits for another process to release the store.
MAX_BUSY_SECONDS = 10
# Once a write has waited in vain, the next ones only try, or each that is queued would wait too.
_MAX_BUSY_AGAIN_SECONDS = 0.02

# There is one entry for each format version. Never edit a released one: append the statements
# that lead from it to the next.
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
    """The store cannot be read or written."""


@dataclass(frozen=True)
class _Connections:
    reader: sqlite3.Connection
    writer: sqlite3.Connection


class Database:
    """The store's file, which is opened on first use.

    Every method blocks, and any thread may call it. Reading has a connection of its own, so that
    it never waits behind a write that another process holds up.
    """

    def __init__(self, folders: Folders) -> None:
        self.path = folders.data / "sessions.sqlite3"
        self._folders = folders
        self._connections: _Connections | None = None
        self._damage: StoreError | None = None
        self._was_busy = False
        self._open_lock = threading.RLock()
        self._reader_lock = threading.Lock()
        self._writer_lock = threading.Lock()

    def open(self) -> None:
        """Open the file now, to learn early whether it can at least be read."""
        with self.explaining_errors(), self._lend_reader():
            pass

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Lend the connection that reads. Fetch every row before the block ends."""
        with self._reader_lock, self.explaining_errors(), self._lend_reader() as reader:
            yield reader

    @contextmanager
    def writing(self, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Lend the connection that writes, in a transaction that an exception rolls back.

        Any commit survives a kill. A durable one also survives a power cut, and makes all the
        commits before it do so.
        """
        with self._writer_lock, self.explaining_errors():
            if self._damage:
                raise self._damage
            writer = self._connect().writer
            writer.execute("PRAGMA synchronous = " + ("FULL" if durable else "NORMAL"))
            with self._limiting_wait(writer), _transaction(writer):
                yield writer

    def erase_deleted(self) -> None:
        """Leave no copy of a deleted row in any file, and give its space back to the disk.

        `secure_delete` is not enough: SQLite leaves stale copies behind when it moves rows.
        """
        with self._writer_lock, self.explaining_errors():
            writer = self._connect().writer
            try:
                # A deletion only adds a marker to the search index. Merging applies the markers.
                writer.execute("INSERT INTO words (words) VALUES ('optimize')")
                writer.execute("VACUUM")
            finally:
                is_blocked, _, _ = writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_blocked:
            raise StoreError(f"Another program is still reading {self.path}.")

    def close(self) -> None:
        """Wait for whoever is reading or writing, and close the file."""
        with self._writer_lock, self._reader_lock, self._open_lock:
            if self._connections:
                self._connections.reader.close()
                self._connections.writer.close()
                self._connections = None

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn a failure of SQLite or of the disk into a StoreError."""
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            advice = "Check its disk's free space and access."
            if _is_busy(error):
                advice = "Another program is writing to it."
            raise StoreError(f"{self.path} cannot be used ({error}). {advice}") from None
        except sqlite3.IntegrityError:
            raise StoreError("The session is no longer in the store.") from None
        except sqlite3.DatabaseError as error:
            # Nothing more is written to a damaged file, so that it can still be recovered.
            self._damage = StoreError(
                f"{self.path} is damaged ({error}). It was left untouched. "
                "Move it aside to start afresh; sqlite3's .recover command may save its sessions."
            )
            raise self._damage from None

    @contextmanager
    def _limiting_wait(self, writer: sqlite3.Connection) -> Iterator[None]:
        if self._was_busy:
            writer.execute(f"PRAGMA busy_timeout = {_MAX_BUSY_AGAIN_SECONDS * 1000:.0f}")
        try:
            yield
            self._was_busy = False
        except sqlite3.OperationalError as error:
            self._was_busy = _is_busy(error)
            raise
        finally:
            writer.execute(f"PRAGMA busy_timeout = {MAX_BUSY_SECONDS * 1000:.0f}")

    @contextmanager
    def _lend_reader(self) -> Iterator[sqlite3.Connection]:
        """On a disk that is full or read-only, lend a connection that needs no writing."""
        # No other thread may connect meanwhile: closing that one would drop its locks.
        with self._open_lock:
            try:
                reader = self._connect().reader
            except (sqlite3.OperationalError, OSError) as error:
                if _is_busy(error) or not self.path.is_file():
                    raise
                with closing(_connect_without_writing(self.path)) as connection:
                    if self._check_format(connection) != len(MIGRATIONS):
                        raise
                    yield connection
                return
        yield reader

    def _connect(self) -> _Connections:
        with self._open_lock:
            if self._connections is None:
                self._create_file()
                if self._check_file() < len(MIGRATIONS):
                    self._migrate()
                reader = self._new_connection()
                reader.execute("PRAGMA query_only = ON")
                reader.text_factory = _decode_text
                self._connections = _Connections(reader=reader, writer=self._new_connection())
            return self._connections

    def _create_file(self) -> None:
        self._folders.ensure_data()
        # A file that exists is not opened: closing any descriptor would drop SQLite's locks on it.
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))

    def _check_file(self) -> int:
        """Make sure that the file is a sound store, and return its format version."""
        # The check only reads, so that a file which is not ours to change stays as it is.
        uri = f"{self.path.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=MAX_BUSY_SECONDS)) as connection:
            version = self._check_format(connection)
            is_small = self.path.stat().st_size <= MAX_CHECKED_BYTES
            if is_small and find_inconsistency(connection):
                raise sqlite3.DatabaseError("some of its pages are inconsistent")
        return version

    def _check_format(self, connection: sqlite3.Connection) -> int:
        version, application_id, table_count = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} has format {version}, from a newer toolchat; this one reads up "
                f"to {len(MIGRATIONS)}. It was left untouched. Upgrade toolchat."
            )
        if table_count and application_id != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a toolchat store")
        return int(version)

    def _new_connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=MAX_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _migrate(self) -> None:
        from filelock import FileLock  # Only the first start need wait for it.

        # Changing the journal mode does not wait for another first start, as other statements do.
        first_start_lock = FileLock(self.path.with_suffix(".lock"))
        with first_start_lock, closing(self._new_connection()) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            with _transaction(connection):
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                for migration in MIGRATIONS[version:]:
                    for statement in migration:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def find_inconsistency(connection: sqlite3.Connection) -> str | None:
    """Read every page, and return SQLite's words for the first fault."""
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict == "ok":
        return None
    return str(verdict)


def _connect_without_writing(path: Path) -> sqlite3.Connection:
    """Connect without the index of the write-ahead log, a file that even readers have to make."""
    log = path.with_name(f"{path.name}-wal")
    # `immutable` would ignore the log. In exclusive mode its index is kept in memory, and the
    # lock for that, which a read-only file cannot have, is left out by `unix-none`.
    has_log = log.exists() and log.stat().st_size > 0
    options = "vfs=unix-none" if has_log else "immutable=1"
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&{options}", uri=True)
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.text_factory = _decode_text
    return connection


def _is_busy(error: Exception) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith("SQLITE_BUSY")


def _decode_text(data: bytes) -> str:
    """By default, one damaged byte would fail the whole query."""
    return data.decode(errors="replace")


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield
