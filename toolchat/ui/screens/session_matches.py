"""Where a search matched in each of the sessions that the browser lists."""

import asyncio
from collections.abc import Sequence

from toolchat.sessions.info import Match, SessionInfo
from toolchat.sessions.library import SessionLibrary

BATCH_SIZE = 100


class SessionMatches:
    """A match costs the reading of an event, so they are read a batch at a time, on demand."""

    def __init__(self, library: SessionLibrary, search: str, listed: Sequence[SessionInfo]) -> None:
        self._library = library
        self._search = search
        self._ids = [info.id for info in listed] if search.strip() else []
        self._unread_positions = {each: position for position, each in enumerate(self._ids)}
        self._matches: dict[str, Match] = {}
        self._reading = asyncio.Lock()

    def is_unread(self, session_id: str) -> bool:
        return session_id in self._unread_positions

    def get(self, session_id: str) -> Match | None:
        """Return a match if it has been read. A session that is listed for its title has none."""
        return self._matches.get(session_id)

    async def read(self, session_id: str) -> Match | None:
        async with self._reading:
            if self.is_unread(session_id):
                await self._read_batch(self._unread_positions[session_id] // BATCH_SIZE)
        return self.get(session_id)

    async def _read_batch(self, number: int) -> None:
        ids = self._ids[number * BATCH_SIZE : (number + 1) * BATCH_SIZE]
        try:
            self._matches |= await self._library.find_matches(ids, self._search)
        finally:  # A batch that fails would otherwise be tried again for every frame.
            for session_id in ids:
                del self._unread_positions[session_id]
