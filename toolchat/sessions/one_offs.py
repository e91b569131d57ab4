"""Tells the user's chats from tapped sessions, kept misses, and one-offs of typed calls alone.

The events decide, so it does not matter which release stored a session, or whether its call ended.
Every function blocks.
"""

from pathlib import Path

from toolchat.core import events as ev
from toolchat.sessions.database import Database
from toolchat.sessions.info import workspace_key

# A session that has a model is a chat, which spares most sessions the look at their events.
_IS_ONE_OFF = f"""(
    model = ''
    AND EXISTS (SELECT 1 FROM events WHERE session = sessions.id AND kind = '{ev.CallTyped.kind}')
    AND NOT EXISTS (
        SELECT 1 FROM events WHERE session = sessions.id
        AND kind IN ('{ev.TurnStarted.kind}', '{ev.NoteAdded.kind}')
    )
)"""

# A tapped session that the user has gone on in is the user's. A quote in a
# body is escaped, so only the event's own field can match; `json_extract` would fail on damage.
IS_TAPPED = f"""coalesce((
    SELECT instr(data, '"sender": "program"') OR instr(data, '"sender": "relay"')
    FROM events WHERE session = sessions.id AND kind = '{ev.RequestSent.kind}'
    ORDER BY id DESC LIMIT 1
), FALSE)"""

# A miss that `tools check` has kept becomes the user's once they go on in it.
IS_KEPT_MISS = f"""coalesce((
    SELECT instr(data, '"is_check": true') FROM events WHERE session = sessions.id
    AND kind IN ('{ev.TurnStarted.kind}', '{ev.TurnEnded.kind}') ORDER BY id DESC LIMIT 1
), FALSE)"""


def list_one_off_ids(database: Database) -> set[str]:
    with database.reading() as connection:
        rows = connection.execute(f"SELECT CAST(id AS TEXT) FROM sessions WHERE {_IS_ONE_OFF}")
        return {session_id for (session_id,) in rows}


def find_latest_chat_id(database: Database, workspace: Path) -> str | None:
    query = (
        f"SELECT CAST(id AS TEXT) FROM sessions WHERE workspace = ? AND NOT {_IS_ONE_OFF} "
        f"AND NOT {IS_TAPPED} AND NOT {IS_KEPT_MISS} ORDER BY updated DESC LIMIT 1"
    )
    with database.reading() as connection:
        rows = connection.execute(query, [workspace_key(workspace)]).fetchall()
    return str(rows[0][0]) if rows else None
