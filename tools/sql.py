"""Query the workspace's SQLite database."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from toolchat import Context, ToolError, lark, tool

MAX_ROWS = 200
MAX_VALUE_BYTES = 1_000_000

_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_READING_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_ONE_SELECT = r"""
start: QUERY ";"?
QUERY: /(?i:SELECT|WITH)[ \n]([^;'"]|'[^']*'|"[^"]*")+/
"""


@tool(effect="read", timeout=30, grammar=lark(_ONE_SELECT))
def query(statement: str, context: Context) -> dict[str, Any]:
    """Run one read-only SELECT on the workspace's SQLite database.

    Args:
        statement: The query, e.g. "SELECT sql FROM sqlite_master", which lists the tables.

    Returns:
        The columns and up to 200 rows; or an error.
    """
    address = f"{_find_database(context).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            # The grammar only shapes the text. This is what keeps it from writing or attaching.
            connection.set_authorizer(_allow_only_reading)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            cursor = connection.execute(statement)
            rows = cursor.fetchmany(MAX_ROWS + 1)
            columns = [column[0] for column in cursor.description]
    except sqlite3.Error as error:
        raise ToolError(f"SQLite: {error}") from None

    result: dict[str, Any] = {"columns": columns, "rows": rows[:MAX_ROWS]}
    if len(rows) > MAX_ROWS:
        result["more_rows"] = True
    return result


def _allow_only_reading(action: int, *_details: str | None) -> int:
    if action in _READING_ACTIONS:
        return sqlite3.SQLITE_OK
    return sqlite3.SQLITE_DENY


def _find_database(context: Context) -> Path:
    """Return the database that the settings name, or else the workspace's only one."""
    chosen = context.settings.get("database")
    if chosen:
        return context.workspace / Path(chosen).expanduser()

    databases = [
        path
        for path in sorted(context.workspace.iterdir())
        if path.suffix.lower() in _DATABASE_SUFFIXES and not context.hidden(path)
    ]
    advice = "the user can name one as database under [settings.sql]"
    if not databases:
        raise ToolError(f"the workspace has no database; {advice}")
    if len(databases) > 1:
        names = ", ".join(path.name for path in databases)
        raise ToolError(f"the workspace has several databases ({names}); {advice}")
    return databases[0]
