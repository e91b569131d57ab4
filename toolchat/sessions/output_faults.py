"""Finds the recorded calls whose results broke their tool's output schema, or the protocol."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from toolchat.core import events as ev
from toolchat.sessions.database import Database
from toolchat.sessions.info import workspace_key

MAX_SESSIONS = 100

# A result can be megabytes long, so only these few fields leave SQLite.
_QUERY = f"""
    SELECT CAST(session AS TEXT), CAST(json_extract(data, '$.call') AS INTEGER),
        CAST(json_extract(data, '$.fingerprint') AS TEXT),
        CAST(json_extract(data, '$.definition') AS TEXT),
        CAST(json_extract(data, '$.faults[0]') AS TEXT)
    FROM events
    WHERE session IN (SELECT id FROM sessions WHERE workspace = ? ORDER BY updated DESC LIMIT ?)
        AND kind IN ('{ev.CallRunning.kind}', '{ev.CallEnded.kind}') AND json_valid(data)
    ORDER BY at, id
"""


@dataclass(frozen=True)
class FaultyCall:
    session: str
    number: int
    fault: str
    """This is the first of its faults."""


def find_faulty_calls(
    database: Database,
    workspace: Path,
    digests: Collection[str],
) -> dict[str, list[FaultyCall]]:
    """List them for each of these definitions, the latest last. This blocks.

    A call no longer counts once it has been repeated, so that a mended server is cleared.
    """
    with database.reading() as connection:
        rows = connection.execute(_QUERY, [workspace_key(workspace), MAX_SESSIONS]).fetchall()

    fingerprints: dict[tuple[str, int], str] = {}
    standing: dict[str, dict[str | None, FaultyCall]] = {digest: {} for digest in digests}
    for session, number, fingerprint, digest, fault in rows:
        if fingerprint is not None:
            fingerprints[session, number] = fingerprint
        elif digest in standing:
            repeated = fingerprints.get((session, number))
            standing[digest].pop(repeated, None)
            if fault is not None:
                standing[digest][repeated] = FaultyCall(session, number, fault)
    return {digest: list(calls.values()) for digest, calls in standing.items()}
