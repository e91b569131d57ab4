"""Puts the threads of a host that wait in pdb before the user."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from toolchat.core.debugger import Pause
from toolchat.sdk.messages import Paused, PdbCommand
from toolchat.sdk.printed import MAX_PRINTED_CHARS
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.output import Output
from toolchat.util.text import head_and_tail, repair_surrogates

# What was printed just before a pause comes through another pipe, and should be shown first.
_OUTPUT_SECONDS = 0.01


@dataclass(eq=False)
class _Session:
    request_id: int
    asking: asyncio.Task[None] | None = None


class Pauses:
    """Has a session for each thread, from its breakpoint until it runs freely again."""

    def __init__(
        self,
        environment: ToolEnvironment,
        send: Callable[[int, PdbCommand], None],
        on_change: Callable[[], None],
    ) -> None:
        self._environment = environment
        self._send = send
        self._on_change = on_change
        self._sessions: dict[int, _Session] = {}

    @property
    def is_debugging(self) -> bool:
        return bool(self._sessions)

    def pause(self, request_id: int, paused: Paused, subject: str, output: Output | None) -> None:
        session = self._sessions.setdefault(paused.thread, _Session(request_id))
        self._on_change()
        session.asking = asyncio.create_task(self._ask(session, paused, subject, output))

    def resume(self, thread: int) -> None:
        session = self._sessions.pop(thread, None)
        if session is None:
            return
        if session.asking is not None:
            session.asking.cancel()
        self._environment.console.leave(session)
        self._on_change()

    def abandon(self, request_id: int | None = None) -> None:
        """Stop asking about one request, or about all. Their threads stay where they are."""
        for thread, session in list(self._sessions.items()):
            if request_id in (None, session.request_id):
                self.resume(thread)

    async def _ask(
        self,
        session: _Session,
        paused: Paused,
        subject: str,
        output: Output | None,
    ) -> None:
        await asyncio.sleep(_OUTPUT_SECONDS)
        if output is not None:
            output.flush()
        pause = Pause(
            subject=subject,
            output=self._to_text(paused.output),
            prompt=self._to_text(paused.prompt),
            file=self._to_text(paused.file),
            line=paused.line,
            function=self._to_text(paused.function),
            source=self._to_text(paused.source),
            first_line=paused.first_line,
        )
        try:
            line = await self._environment.console.ask(session, pause)
        except Exception as error:  # The tool waits for this, so it gets an answer all the same.
            problem = await asyncio.to_thread(self._environment.log.report, error)
            self._environment.console.notify(problem, "error")
            line = None
        self._send(session.request_id, PdbCommand(paused.thread, line))

    def _to_text(self, text: str) -> str:
        masked = self._environment.masker.mask(text)
        return repair_surrogates(head_and_tail(masked, MAX_PRINTED_CHARS))
