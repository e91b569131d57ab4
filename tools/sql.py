"""Query the workspace's SQLite database."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from toolchat import Context, ToolError, lark, tool

MOST_ROWS = 200
_MOST_VALUE_BYTES = 1_000_000
_ONE_SELECT = r"""
start: QUERY ";"?
QUERY: /(?i:SELECT|WITH)[ \n]([^;'"]|'[^']*'|"[^"]*")+/
"""
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


@tool(effect="read", timeout=30, grammar=lark(_ONE_SELECT))
def query(statement: str, context: Context) -> dict[str, Any]:
    """Run one read-only SELECT on the workspace's SQLite database.

    Args:
        statement: The query, e.g. "SELECT sql FROM sqlite_master", which lists the tables.

    Returns:
        The columns and up to 200 rows; or an error.
    """
    try:
        with closing(sqlite3.connect(f"{_database(context).as_uri()}?mode=ro", uri=True)) as connection:
            # The grammar shapes the text; this is what keeps it from writing or attaching.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_VALUE_BYTES)
            cursor = connection.execute(statement)
            rows = cursor.fetchmany(MOST_ROWS + 1)
            columns = [column[0] for column in cursor.description]
    except sqlite3.Error as error:
        raise ToolError(f"SQLite: {error}") from None
    return {"columns": columns, "rows": rows[:MOST_ROWS]} | ({"more_rows": True} if len(rows) > MOST_ROWS else {})


def _database(context: Context) -> Path:
    if chosen := context.settings.get("database"):
        return context.workspace / Path(chosen).expanduser()
    found = [
        path
        for path in sorted(context.workspace.iterdir())
        if path.suffix.lower() in (".db", ".sqlite", ".sqlite3") and not context.hidden(path)
    ]
    if len(found) != 1:
        problem = f"several databases ({', '.join(path.name for path in found)})" if found else "no database"
        raise ToolError(f"the workspace has {problem}; the user can name one as database under [settings.sql]")
    return found[0]
