"""Tells the model of the changes that were undone since its last turn."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from toolchat.gate.undo.journal import Journal
from toolchat.sessions.database import StoreError
from toolchat.sessions.log import SessionLog


async def deliver_undo_notes(
    journal: Journal, session: SessionLog, tell_model: Callable[[str], None]
) -> None:
    try:
        notes = await asyncio.to_thread(journal.read_notes, session.id)
    except StoreError:  # They stay in the store, for the next turn.
        return
    if not notes:
        return
    for text in notes.values():
        tell_model(text)

    # A cancellation waits for this, or the next turn would deliver the notes again.
    removal = asyncio.create_task(_remove_notes(journal, session, notes))
    try:
        await asyncio.shield(removal)
    finally:
        await removal


async def _remove_notes(journal: Journal, session: SessionLog, note_ids: Iterable[int]) -> None:
    await session.flush()  # Otherwise a kill could lose them from both places.
    with suppress(StoreError):
        await asyncio.to_thread(journal.remove_notes, note_ids)
