"""Reads a session's latest setup without the rest of the session. This blocks."""

from toolchat.config.setup import Setup
from toolchat.sessions.codec import decode_event
from toolchat.sessions.database import Database
from toolchat.sessions.saved_setup import SetupSaved


def read_setup(database: Database, session_id: str) -> Setup | None:
    """Return None for a session from before setups were saved."""
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT CAST(data AS TEXT) FROM events WHERE session = ? AND kind = ? "
            "ORDER BY id DESC LIMIT 1",
            (session_id, SetupSaved.kind),
        ).fetchall()
    if not rows:
        return None
    try:
        event = decode_event(SetupSaved.kind, rows[0][0])
    except ValueError:
        return Setup(origin="damaged")
    assert isinstance(event, SetupSaved)
    return event.setup
