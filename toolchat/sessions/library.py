"""All of the user's sessions, as front ends and the engine reach them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.sessions.database import Database
from toolchat.sessions.info import Match, SessionInfo
from toolchat.sessions.log import SessionLog
from toolchat.sessions.one_offs import find_latest_chat_id, list_one_off_ids
from toolchat.sessions.recovery import find_closing_events, read_closed
from toolchat.sessions.store import Store
from toolchat.sessions.writer import SessionWriter
from toolchat.util.environment import Environment
from toolchat.util.text import repair_surrogates
from toolchat.util.threads import finish_in_thread

if TYPE_CHECKING:  # A chat that only writes its session imports none of the ways to read one.
    from toolchat.sessions.export import ExportFormat
    from toolchat.sessions.replay import TimedEvent
    from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, Trace


class SessionLibrary:
    """Finds, reads, copies and opens sessions, with all of its I/O off the event loop.

    It needs no config, and touches no file until it is used. Any method may raise a ToolchatError.
    """

    def __init__(self, environment: Environment) -> None:
        self.database = Database(environment.folders)
        self._environment = environment
        self._store = Store(self.database, environment.masker)
        self._writers: dict[str, SessionWriter] = {}
        self._unmasked_pieces: dict[str, dict[str, str]] = {}

    @property
    def path(self) -> Path:
        return self.database.path

    async def open(self) -> None:
        """Open the store now, so that a damaged or newer one is refused at the start."""
        await asyncio.to_thread(self.database.open)

    async def close(self) -> None:
        """Close every log that is still open, and then the store."""
        for writer in list(self._writers.values()):
            await writer.close()
        await asyncio.to_thread(self.database.close)

    async def find_inconsistency(self) -> str | None:
        """Check the whole store, and return SQLite's words for the first fault."""
        return await asyncio.to_thread(self._store.find_inconsistency)

    # Live sessions

    def new_log(self, workspace: Path, publish: Subscriber) -> SessionLog:
        """Start a session. It reaches the store only with its first stored event."""
        info = SessionInfo.new(workspace)
        writer = SessionWriter(info, self._store, self._environment.log, publish)
        self.track_writer(info.id, writer)
        return SessionLog(info, self._environment.masker, publish, writer)

    async def open_log(
        self,
        session_id: str,
        publish: Subscriber,
    ) -> tuple[SessionLog, list[ev.Event]]:
        """Resume a session, or raise SessionBusyError. Return it with what has happened in it.

        An interrupted turn is closed. The events that close it are part of the past, and so are
        not published.
        """
        info = await self.find(session_id)
        writer = SessionWriter(info, self._store, self._environment.log, publish)

        def resume() -> tuple[SessionLog, list[ev.Event], list[ev.Record]]:
            writer.take_session()
            records = self._store.read_records(info.id, streams=False)
            closing_events = find_closing_events(self._store, info.id, records)
            closing = [ev.Record(time.time(), event) for event in closing_events]
            past = records + closing
            log = SessionLog(info, self._environment.masker, publish, writer, past)
            return log, [record.event for record in past], closing

        try:
            log, past_events, closing = await finish_in_thread(resume)
        except BaseException:
            await writer.close()
            raise
        log.unmasked_pieces = self._unmasked_pieces.get(info.id, {})
        for record in closing:
            writer.add(record)
        self.track_writer(info.id, writer)
        return log, past_events

    def send_unmasked(self, session_id: str, pieces: dict[str, str]) -> None:
        """Give a session and its later forks these `unmasked_pieces`, until toolchat ends."""
        self._unmasked_pieces[session_id] = pieces

    def track_writer(self, session_id: str, writer: SessionWriter) -> None:
        """Have reads of a session include what this writer has not saved yet."""
        still_open = {key: each for key, each in self._writers.items() if not each.is_closed}
        self._writers = still_open | {session_id: writer}

    async def is_open(self, session_id: str) -> bool:
        """Tell whether any toolchat, this one included, is writing to a session."""
        return await asyncio.to_thread(self._store.is_open, session_id)

    # Finding

    async def list_sessions(
        self,
        workspace: Path | None = None,
        search: str = "",
    ) -> list[SessionInfo]:
        """List the newest first. Each word of `search` must occur in a session, as a substring."""
        return await asyncio.to_thread(self._store.list_sessions, workspace, search)

    async def find_matches(self, session_ids: Sequence[str], search: str) -> dict[str, Match]:
        """Say where a search first matches in each session. A title is no such place."""
        return await asyncio.to_thread(self._store.find_matches, session_ids, search)

    async def find(self, prefix: str) -> SessionInfo:
        """Find the one session whose id starts with this, or raise a ToolchatError."""
        return await asyncio.to_thread(self._store.find, prefix)

    async def find_latest(self, workspace: Path) -> SessionInfo | None:
        """Find the session that `--continue` means, which is not one of typed calls alone."""
        session_id = await asyncio.to_thread(find_latest_chat_id, self.database, workspace)
        return None if session_id is None else await self.find(session_id)

    async def list_one_off_ids(self) -> set[str]:
        """Name the sessions of typed calls alone, such as `tools call` makes."""
        return await asyncio.to_thread(list_one_off_ids, self.database)

    async def refresh(self, info: SessionInfo) -> SessionInfo:
        """Return a session's current title and totals, or `info` itself if it is not saved."""
        try:
            return await self.find(info.id)
        except ToolchatError:
            return info

    # Reading

    async def read_records(self, session_id: str, *, streams: bool = True) -> list[ev.Record]:
        """Read a session in order, leaving out the raw streams if they are not needed.

        One that is live here includes what is not saved yet. One that was interrupted is closed
        as its next writer will close it.
        """
        writer = self._find_writer(session_id)
        if writer is not None:
            return await writer.read_records(streams=streams)
        return await asyncio.to_thread(read_closed, self._store, session_id, streams=streams)

    async def read_trace(self, session_id: str, *, streams: bool = True) -> Trace:
        from toolchat.sessions.trace import Trace

        records = await self.read_records(session_id, streams=streams)
        return await asyncio.to_thread(Trace, records)

    async def read_replay(self, session_id: str) -> list[TimedEvent]:
        from toolchat.sessions.replay import timed_events

        records = await self.read_records(session_id)
        return await asyncio.to_thread(timed_events, records)

    async def read_recent_messages(self, workspace: Path) -> list[str]:
        """Return what the user last sent from a workspace, oldest first."""
        return await asyncio.to_thread(self._store.read_recent_messages, workspace)

    # Changing

    async def rename(self, session_id: str, title: str) -> None:
        await asyncio.to_thread(self._store.rename, session_id, title)

    async def delete(self, session_id: str) -> str | None:
        """Erase a session with its search text and undo copies, or raise SessionBusyError.

        If it has forks, return a sentence that says what they keep.
        """
        forks = await asyncio.to_thread(self._store.list_forks, session_id)
        await asyncio.to_thread(self._store.delete, session_id)
        if not forks:
            return None
        ids = ", ".join(fork.id for fork in forks)
        return f"Its forks keep their own copies of its text: {ids}."

    # Forking. Each method stores a new session, and leaves the source as it is.

    async def fork(self, source: SessionInfo) -> SessionInfo:
        """Copy a whole session. One that is live here includes what is not saved yet."""
        writer = self._find_writer(source.id)
        if writer is None:
            return await self.fork_with(source, lambda: self._store.read_records(source.id))
        records = await writer.read_records(streams=True)
        return await self.fork_with(source, lambda: records)

    async def fork_at(self, source: SessionInfo, trace: Trace, step: AnyStep) -> SessionInfo:
        """Copy up to where the model is next asked: at this request, or after this other step."""
        from toolchat.sessions.fork import until_next_request

        return await self.fork_with(source, lambda: until_next_request(trace.records, step))

    async def fork_before_message(
        self,
        source: SessionInfo,
        trace: Trace,
        step: MessageStep,
    ) -> SessionInfo:
        """Copy what came before a message, so that another can be sent in its place."""
        from toolchat.sessions.fork import cut_at

        return await self.fork_with(source, lambda: cut_at(trace.records, step.position))

    async def fork_with_message(
        self,
        source: SessionInfo,
        trace: Trace,
        step: MessageStep,
        text: str,
    ) -> SessionInfo | None:
        """Copy up to a message of a program's request, which keeps all but its words.

        The copy awaits a reply. For a message of the chat's own, there is none.
        """
        from toolchat.sessions.fork import with_message

        text = self._environment.masker.mask(repair_surrogates(text))
        records = await asyncio.to_thread(with_message, trace.records, step, text)
        if records is None:
            return None
        return await self.fork_with(source, lambda: records)

    async def fork_with_result(
        self,
        source: SessionInfo,
        trace: Trace,
        step: CallStep,
        result: str,
    ) -> SessionInfo:
        """Copy to the end of a call's batch, as if the call had returned this result."""
        from toolchat.sessions.fork import with_result

        return await self.fork_with(source, lambda: with_result(trace.records, step, result))

    async def fork_before_last_answer(self, source: SessionInfo) -> SessionInfo:
        """Copy up to the request that the model last answered in words, so as to ask it again."""
        from toolchat.sessions.fork import before_last_answer

        records = await self.read_records(source.id)
        return await self.fork_with(source, lambda: before_last_answer(records))

    async def fork_with(
        self,
        source: SessionInfo,
        select_records: Callable[[], list[ev.Record]],
    ) -> SessionInfo:
        """Copy the records that a function selects. It is called in a thread."""
        from toolchat.sessions.fork import store_fork

        def select_and_store() -> SessionInfo:
            return store_fork(self._store, source, select_records())

        fork = await asyncio.to_thread(select_and_store)
        self.send_unmasked(fork.id, self._unmasked_pieces.get(source.id, {}))
        return fork

    # Exporting and importing

    async def export(self, info: SessionInfo, export_format: ExportFormat) -> str:
        """Write a session out, masking also the keys that were not known when it was stored."""
        from toolchat.sessions.export import render_masked

        records = await self.read_records(info.id, streams=export_format == "json")
        masker = self._environment.masker
        return await asyncio.to_thread(render_masked, info, records, export_format, masker)

    async def export_to_file(self, info: SessionInfo, folder: Path, name: str) -> Path:
        """Write a new file in the format of its suffix. `name` is a path as the user typed it."""
        from toolchat.sessions.export import format_for_file, write_new_file

        try:
            path = folder / self._environment.folders.expand(name.strip())
        except RuntimeError:
            raise ToolchatError(f"{name} starts in the home folder of no known user.") from None
        export_format = format_for_file(path)
        if export_format is None:
            raise ToolchatError(
                f"Give the name of a new file that ends in .md, .html or .json, not {name}."
            )
        text = await self.export(info, export_format)
        await asyncio.to_thread(write_new_file, path, text + "\n")
        return path

    async def import_file(self, path: Path, workspace: Path) -> SessionInfo:
        """Add a JSON export to a workspace, under a new id."""
        from toolchat.sessions.importing import read_export

        title, records = await asyncio.to_thread(read_export, path)
        return await self.store_records(workspace, records, title)

    async def store_new(self, workspace: Path, events: Sequence[ev.Event]) -> SessionInfo:
        """Store a new session that begins with these events."""
        now = time.time()
        return await self.store_records(workspace, [ev.Record(now, event) for event in events])

    async def store_records(
        self, workspace: Path, records: Sequence[ev.Record], title: str = ""
    ) -> SessionInfo:
        """Store a new session of these records, which keep their times."""
        info = SessionInfo.new(workspace, title=title)
        await asyncio.to_thread(self._store.append, info, list(records))
        return info

    def _find_writer(self, session_id: str) -> SessionWriter | None:
        writer = self._writers.get(session_id)
        if writer is None or writer.is_closed:
            return None
        return writer
