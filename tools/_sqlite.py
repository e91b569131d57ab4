"""Runs one query. This is a program of its own, since SQLite's memory limit is for a whole process.

It reads a request as JSON from its input, and prints the result, or an object with `error`.
"""

import json
import math
import os
import resource
import signal
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

MAX_ROWS = 200
MAX_RESULT_CHARS = 1_000_000
MAX_VALUE_CHARS = 100_000
# SQLite refuses to read or build a larger value.
MAX_VALUE_BYTES = 32_000_000
MAX_MEMORY_BYTES = 100_000_000
# A sort that does not fit in memory goes to a nameless temporary file.
MAX_TEMPORARY_FILE_BYTES = 500_000_000

_LOCK_SECONDS = 3
# This byte of a database's header is 2 if it has a write-ahead log.
_READ_VERSION = slice(19, 20)
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_ADVICE = "narrow it with WHERE or LIMIT"


def answer(path: Path, statement: str) -> dict[str, Any]:
    try:
        return _run(path, statement)
    except MemoryError:
        return {
            "error": f"the query needs over {_megabytes(MAX_MEMORY_BYTES)} of memory; {_ADVICE}"
        }
    except sqlite3.Error as error:
        return {"error": _explain(error)}
    except UnicodeError:
        return {"error": "the statement or a column's name is not valid UTF-8"}
    except OSError as error:
        return {"error": f"{path.name} cannot be read: {error.strerror}"}


def _run(path: Path, statement: str) -> dict[str, Any]:
    # Even a reader would leave a -wal and a -shm file beside such a database.
    is_at_rest = _is_logged_and_closed(path)
    address = f"{path.as_uri()}?mode=ro&immutable={is_at_rest:d}"
    modified_ns = path.stat().st_mtime_ns
    connection = sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS, isolation_level=None)
    with closing(connection):
        connection.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES}")
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.set_authorizer(_Authorizer())
        connection.text_factory = _Text
        result = _collect(connection.execute(statement))
    if is_at_rest and path.stat().st_mtime_ns != modified_ns:  # It was read without a lock.
        return {"error": "the database changed while it was read; run the query again"}
    return result


def _is_logged_and_closed(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(100)
    return header[_READ_VERSION] == b"\2" and not Path(f"{path}-wal").exists()


class _Authorizer:
    """Lets only a SELECT begin.

    While one is compiled, virtual tables prepare pragmas and writes of their own, so those have to
    pass. The read-only connection is what keeps a write from running.
    """

    def __init__(self) -> None:
        self._first_action: int | None = None

    def __call__(self, action: int, _first: str | None, name: str | None, *_: str | None) -> int:
        if self._first_action is None:
            self._first_action = action
        if self._first_action != sqlite3.SQLITE_SELECT or action == sqlite3.SQLITE_ATTACH:
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_FUNCTION and name in _UNSAFE_FUNCTIONS:
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK


class _Text:
    """The start of a text value, not yet decoded."""

    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self.start = data[: (MAX_VALUE_CHARS + 1) * 4]  # A character has up to four bytes.


def _collect(cursor: sqlite3.Cursor) -> dict[str, Any]:
    if cursor.description is None:
        return {"error": "the statement has no SELECT"}
    columns = [column[0] for column in cursor.description]
    max_chars = min(MAX_VALUE_CHARS, MAX_RESULT_CHARS // len(columns))
    result: dict[str, Any] = {"columns": columns, "rows": []}
    notes: set[str] = set()
    total_chars = 0
    for values in cursor:
        if len(result["rows"]) == MAX_ROWS or total_chars >= MAX_RESULT_CHARS:
            result["more_rows"] = True
            if len(result["rows"]) < MAX_ROWS:
                notes.add(f"The rows stop at {MAX_RESULT_CHARS:,} characters; select less.")
            break
        row = [_to_json(value, max_chars, notes) for value in values]
        result["rows"].append(row)
        total_chars += len(json.dumps(row, ensure_ascii=False))
    if notes:
        result["note"] = " ".join(sorted(notes))
    return result


def _to_json(value: object, max_chars: int, notes: set[str]) -> object:
    """Return a value that JSON can hold, and add to `notes` how it differs from the stored one."""
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, bytes):
        notes.add("A blob is written as x'hex'.")
        size = len(value)
        text = f"x'{value[:max_chars].hex()}'"
    elif isinstance(value, _Text):
        size = value.size
        text = value.start.decode(errors="replace")
        kept = text[:max_chars].encode()
        if not value.start.startswith(kept):
            notes.add("Bytes that are not UTF-8 are shown as \ufffd; hex() gives them.")
    else:
        return value

    if len(text) <= max_chars:
        return text
    notes.add("Long values were cut; substr() gives the rest.")
    return f"{text[:max_chars]}[cut; the value has {size:,} bytes]"


def _explain(error: sqlite3.Error) -> str:
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_BUSY:
        return "the database is locked by a program that is writing to it; try again later"
    if code == sqlite3.SQLITE_TOOBIG:
        return f"a value is too big: the limit is {_megabytes(MAX_VALUE_BYTES)}"
    if code in (sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_FULL):
        limit = _megabytes(MAX_TEMPORARY_FILE_BYTES)
        return f"the query's temporary file passed {limit}, or filled the disk; {_ADVICE}"
    return f"SQLite: {str(error)[:1000]}"


def _megabytes(size: int) -> str:
    return f"{size // 1_000_000} MB"


def _limit_this_process(seconds: float) -> None:
    # The host stops this process in time. This is for when the host has died.
    timer = threading.Timer(seconds + 1, os._exit, [1])
    timer.daemon = True
    timer.start()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_TEMPORARY_FILE_BYTES,) * 2)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    _limit_this_process(request["seconds"])
    json.dump(answer(Path(request["database"]), request["statement"]), sys.stdout)
