"""How plugins reach the user apart from a call's result: with notices, and with pdb."""

import asyncio

from toolchat.core.broadcast import Subscriber
from toolchat.core.debugger import Debugger, Pause
from toolchat.core.events import Level, Notice

# A step that takes longer may be waiting for another paused call, so that one gets its turn.
MAX_STEP_SECONDS = 2


class Console:
    """All the hosts of a workspace share one. The text that it is given must be masked."""

    def __init__(self, publish: Subscriber = lambda _: None) -> None:
        self.debugger: Debugger | None = None
        """With none, a breakpoint is passed over."""
        self._publish = publish
        self._told: set[str] = set()
        self._turn = asyncio.Lock()
        self._holder: object = None
        self._last_asker: object = None
        self._step_timer: asyncio.TimerHandle | None = None

    def notify(self, text: str, level: Level) -> None:
        self._publish(Notice(text, level))

    def warn_once(self, text: str) -> None:
        self.notify_once(text, "warning")

    def notify_once(self, text: str, level: Level) -> None:
        if text not in self._told:
            self._told.add(text)
            self.notify(text, level)

    async def ask(self, asker: object, pause: Pause) -> str | None:
        """Get a command for pdb. The asker keeps its turn while it steps, until `leave`."""
        if self.debugger is None:
            self.warn_once(
                f"{pause.subject} went past its breakpoint, since there is nobody to ask. "
                "pdb opens in the chat and in `toolchat tools call`."
            )
            return None

        if self._holder is not asker:
            await self._turn.acquire()
            self._holder = asker
        self._cancel_step_timer()
        self._last_asker = asker
        command = await self.debugger.ask(pause)
        self._step_timer = asyncio.get_running_loop().call_later(MAX_STEP_SECONDS, self._end_turn)
        return command

    def leave(self, asker: object) -> None:
        if self._last_asker is asker and self.debugger is not None:
            self._last_asker = None
            self.debugger.leave()
        if self._holder is asker:
            self._end_turn()

    def _end_turn(self) -> None:
        self._cancel_step_timer()
        self._holder = None
        self._turn.release()

    def _cancel_step_timer(self) -> None:
        if self._step_timer is not None:
            self._step_timer.cancel()
            self._step_timer = None
