"""Saves a live session's records in the background, so that the event loop never waits."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.store import Store
from toolchat.util.log import ErrorLog

if TYPE_CHECKING:
    from filelock import BaseFileLock

RETRY_SECONDS = 2


@dataclass(frozen=True)
class _Pending:
    record: ev.Record
    is_tentative: bool
    """A tentative record gets one try, and is dropped if that fails."""


class SessionWriter:
    """Writes one batch at a time, in order. What cannot be written stays for the next try."""

    def __init__(
        self,
        info: SessionInfo,
        store: Store,
        error_log: ErrorLog,
        publish: Subscriber,
    ) -> None:
        # While saving fails, this says why.
        self.problem: str | None = None
        self._info = info
        self._store = store
        self._error_log = error_log
        self._publish = publish
        self._session_lock: BaseFileLock | None = None
        self._last_saved_row = 0
        # A record stays in this list while it is being written.
        self._pending: list[_Pending] = []
        self._writing = asyncio.Lock()
        self._next_write: asyncio.Task[bool] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_closed(self) -> bool:
        """The last write has ended, and the session has been released."""
        return self._closing is not None and self._closing.done()

    @property
    def has_unsaved(self) -> bool:
        return bool(self._pending)

    @property
    def last_saved_row(self) -> int:
        return self._last_saved_row

    def take_session(self) -> None:
        """Become the only writer of a stored session, or raise SessionBusyError. This blocks."""
        self._session_lock = self._store.lock(self._info.id)
        self._last_saved_row = self._store.find_last_row(self._info.id)

    def add(self, record: ev.Record) -> None:
        self._pending.append(_Pending(record, is_tentative=False))
        self._schedule_write()

    async def try_to_add(self, record: ev.Record) -> bool:
        """Save the record after all that came before it, or else drop it and return False."""
        self._pending.append(_Pending(record, is_tentative=True))
        return await self.flush()

    async def flush(self) -> bool:
        """Wait for a try at saving all that has been added, and tell whether it worked."""
        if not self._pending and self.problem is None:
            return True
        # A thread cannot be stopped, so the write must live to record how it went.
        return await asyncio.shield(self._schedule_write())

    async def read_records(self, *, streams: bool) -> list[ev.Record]:
        """Return all that has been added, saved or not, without waiting for a write."""
        # Both are noted at one moment, so that a write which ends meanwhile doubles no record.
        last_row = self._last_saved_row
        unsaved = [each.record for each in self._pending if not each.is_tentative]
        if not streams:
            unsaved = [each for each in unsaved if not isinstance(each.event, ev.StreamReceived)]
        if not last_row:  # The store has nothing of it, and may not even open.
            return unsaved

        saved = await asyncio.to_thread(
            self._store.read_records,
            self._info.id,
            streams=streams,
            last_row=last_row,
        )
        return saved + unsaved

    async def close(self) -> None:
        """Try once more to save, and release the session. Cancelling this does not stop that."""
        if self._closing is None:
            self._closing = asyncio.create_task(self._save_and_release())
        await asyncio.shield(self._closing)

    async def _save_and_release(self) -> None:
        self._cancel_retry()
        await self.flush()
        async with self._writing:
            if self._session_lock is not None:
                await asyncio.to_thread(self._session_lock.release)
                self._session_lock = None

    def _schedule_write(self) -> asyncio.Task[bool]:
        """Return the write that has yet to begin. All that is added until then is in its batch."""
        if self._next_write is None:
            self._next_write = asyncio.create_task(self._write_pending())
        return self._next_write

    async def _write_pending(self) -> bool:
        # Where tasks start eagerly, this would otherwise run before `_next_write` is assigned.
        await asyncio.sleep(0)
        async with self._writing:
            self._next_write = None
            self._cancel_retry()
            batch = list(self._pending)
            try:
                if batch:
                    records = [each.record for each in batch]
                    loop = asyncio.get_running_loop()
                    writing = loop.run_in_executor(self._store.queue, self._append, records)
                    self._last_saved_row = await writing
            except ToolchatError as error:
                self._pending[: len(batch)] = [each for each in batch if not each.is_tentative]
                self._schedule_retry()
                self._set_problem(str(error))
                return False

            del self._pending[: len(batch)]
            self._set_problem(None)
            return True

    def _append(self, records: list[ev.Record]) -> int:
        """Write a batch, and return its last row id. This runs in a thread."""
        try:
            # A new session takes its lock only now, so that an unused one leaves no file.
            if self._session_lock is None:
                self._session_lock = self._store.lock(self._info.id)
            return self._store.append(self._info, records)
        except ToolchatError:
            raise
        except Exception as error:
            raise ToolchatError(self._error_log.report(error)) from error

    def _schedule_retry(self) -> None:
        if self._closing is None:
            loop = asyncio.get_running_loop()
            self._retry = loop.call_later(RETRY_SECONDS, self._schedule_write)

    def _cancel_retry(self) -> None:
        if self._retry:
            self._retry.cancel()
            self._retry = None

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._publish(ev.SavingChanged(problem or ""))
