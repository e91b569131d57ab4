"""Query the workspace's SQLite database."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from toolchat import Context, ToolError, lark, tool

from ._counts import count

MAX_SECONDS = 20

_WORKER = Path(__file__).with_name("_sqlite.py")
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_ONE_SELECT = r"""
start: STATEMENT
STATEMENT: GAP* /(?i:SELECT|WITH|VALUES)/ (GAP | QUOTED | /[^\w;'"`]/) PART* (";" GAP*)? COMMENT?
PART: GAP | QUOTED | /[^;'"`]/
QUOTED: /'[^']*'/ | /"[^"]*"/ | /`[^`]*`/ | /\[[^\]]*\]/
GAP: /[ \t\r\n\f]/ | COMMENT "\n" | /\/\*([^*]|\*+[^*\/])*\*+\//
COMMENT: /--[^\n]*/
"""


# The tool's timeout is the longer one, since it would end the host that other tools share.
# The gate cannot see whether the database has changed, so the same query may run again.
@tool(effect="read", timeout=MAX_SECONDS + 10, repeatable=True, grammar=lark(_ONE_SELECT))
def query(statement: str, context: Context) -> dict[str, Any]:
    """Run one read-only SELECT on the workspace's SQLite database.

    Args:
        statement: The query, e.g. "SELECT sql FROM sqlite_master", which lists the tables.

    Returns:
        The columns and up to 200 rows; or an error.
    """
    database = _find_database(context).resolve()
    request = {"database": str(database), "statement": statement, "seconds": MAX_SECONDS}
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", _WORKER],
            input=json.dumps(request).encode(),
            stdout=subprocess.PIPE,
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        context.outcome("timed out")
        raise ToolError(
            f"the query was stopped after {MAX_SECONDS:g} s; narrow it with WHERE or LIMIT"
        ) from None
    if done.returncode != 0:
        raise ToolError(f"the query's process ended with status {done.returncode}")

    result: dict[str, Any] = json.loads(done.stdout)
    if "error" in result:
        raise ToolError(result["error"])
    rows = count(len(result["rows"]), "row")
    context.outcome(f"stopped at {rows}" if result.get("more_rows") else rows)
    return result | {"rows": [tuple(row) for row in result["rows"]]}


def _find_database(context: Context) -> Path:
    """Return the database that the settings name, or else the workspace's only one."""
    chosen = context.settings.get("database")
    if chosen:
        return _check_chosen(chosen, context)

    databases = [
        path
        for path in sorted(context.workspace.iterdir())
        if path.suffix.lower() in _DATABASE_SUFFIXES and path.is_file() and not context.hidden(path)
    ]
    advice = "the user can name one as database under [settings.sql]"
    if not databases:
        raise ToolError(f"the workspace has no database; {advice}")
    if len(databases) > 1:
        names = ", ".join(path.name for path in databases)
        raise ToolError(f"the workspace has several databases ({names}); {advice}")
    return databases[0]


def _check_chosen(chosen: object, context: Context) -> Path:
    if not isinstance(chosen, str):
        raise ToolError("database under [settings.sql] must be a path in quotes")
    path = context.workspace / Path(chosen).expanduser()
    if not path.is_file():
        raise ToolError(f"the database {chosen}, named under [settings.sql], does not exist")
    # The user has named it, so it may be a secret file or outside the workspace.
    names = [os.path.relpath(each, context.workspace) for each in (path, path.resolve())]
    if any(context.is_denied(Path(name).as_posix()) for name in names):
        raise ToolError(f"the database {chosen} cannot be read: a deny rule covers it")
    return path
