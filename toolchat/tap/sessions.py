"""All the sessions of a tap. Only the busy ones and a few recent ones are held open."""

import asyncio

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.engine.parts import Parts
from toolchat.sessions.store import Store
from toolchat.tap.session import TappedSession

# After this, `toolchat --resume` in another terminal can take a session.
IDLE_SECONDS = 5.0
MAX_IDLE = 32
# To release a session that cannot be saved is to lose a part of it, so more of those are kept.
MAX_IDLE_UNSAVED = 100
MAX_UNSAVED_CHARS = 8_000_000


class TappedSessions:
    """A session that is `new` or was `take`n is busy, and stays open until it is `put_back`."""

    def __init__(self, parts: Parts, publish: Subscriber) -> None:
        self.all: list[TappedSession] = []
        self._parts = parts
        self._publish = publish
        # Nothing runs on the strength of this record, so it need not wait for the disk to sync.
        masker = parts.settings.environment.masker
        self._store = Store(parts.sessions.database, masker, is_durable=False)
        self._idle: dict[TappedSession, asyncio.TimerHandle] = {}
        """These are open, and the one that has been idle longest is first."""
        self._releasing: set[asyncio.Task[None]] = set()
        self._is_failing = False
        self._has_warned = False

    def new(self) -> TappedSession:
        session = TappedSession(self._parts, self._store, self._note_saving)
        session.is_busy = True
        self.all.append(session)
        return session

    async def take(self, session: TappedSession) -> bool:
        """Open a session for its next request, or return False if it cannot be continued."""
        if session in self._idle:
            self._idle.pop(session).cancel()
        session.is_busy = await session.reopen()
        return session.is_busy

    def put_back(self, session: TappedSession) -> None:
        session.is_busy = False
        self._start_idling(session)
        for oldest in list(self._idle)[: max(0, len(self._idle) - MAX_IDLE)]:
            if not oldest.has_unsaved:
                self._release(oldest)
        while len(self._idle) > MAX_IDLE_UNSAVED or self._count_unsaved() > MAX_UNSAVED_CHARS:
            self._release(next(iter(self._idle)))

    async def wait_for_disk(self) -> None:
        """Let a slow disk catch up, since each session that waits for it holds a descriptor."""
        while len(self._releasing) > MAX_IDLE:
            await asyncio.wait(self._releasing, return_when=asyncio.FIRST_COMPLETED)

    async def close(self) -> None:
        """End what each session leaves open, and save and release it. None may be busy."""
        for session in list(self._idle):
            session.end()
            self._release(session)
        await asyncio.gather(*self._releasing)

        endings = [ending for session in self.all if (ending := session.take_ending())]
        if not endings:
            return
        try:
            await asyncio.to_thread(self._store.append_if_untouched, endings)
        except ToolchatError as error:
            self._note_saving(str(error))

    def _count_unsaved(self) -> int:
        return sum(session.unsaved_chars for session in self._idle)

    def _start_idling(self, session: TappedSession) -> None:
        loop = asyncio.get_running_loop()
        self._idle[session] = loop.call_later(IDLE_SECONDS, self._release_if_saved, session)

    def _release_if_saved(self, session: TappedSession) -> None:
        if session.has_unsaved:  # The disk may yet take it.
            self._start_idling(session)
        else:
            self._release(session)

    def _release(self, session: TappedSession) -> None:
        self._idle.pop(session).cancel()
        releasing = session.release()
        self._releasing.add(releasing)
        releasing.add_done_callback(self._releasing.discard)

    def _note_saving(self, problem: str) -> None:
        """All the sessions fail together, and the user is told once."""
        if bool(problem) == self._is_failing:
            return
        self._is_failing = bool(problem)
        self._publish(ev.SavingChanged(problem))
        # A disk that is nearly full takes a small write now and then.
        if problem and not self._has_warned:
            self._has_warned = True
            text = f"The program's conversations are not being saved. {problem}"
            self._publish(ev.Notice(text, "warning"))
