"""Opens pdb over the chat when a plugin reaches a breakpoint."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.worker import Worker

from toolchat.core.debugger import Pause
from toolchat.core.events import Event
from toolchat.core.status import CallOutput
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.render.block import Block
from toolchat.ui.render.printed import Printed, keep_last_redraws
from toolchat.ui.render.results import result_blocks
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.tasks import TaskRunner

# Most sessions reach no breakpoint, and never load the dialog.
if TYPE_CHECKING:
    from toolchat.ui.dialogs.pdb import PdbDialog, PdbState

# After `c`, the dialog stays this long, so that a breakpoint in a loop does not make it flicker.
LINGER_SECONDS = 0.3
MAX_TRANSCRIPT_BLOCKS = 1000


class ChatDebugger:
    """The chat's `Debugger`. It opens by itself only when no keys are meant for anything else.

    Subscribe `observe` to the conversation, so that it shows what a tool prints between steps.
    """

    def __init__(self, screen: ChatScreen, tasks: TaskRunner, mask: Callable[[str], str]) -> None:
        self._screen = screen
        self._tasks = tasks
        self._mask = mask
        self._state: PdbState | None = None
        self._dialog: PdbDialog | None = None
        self._history: list[str] = []
        self._typed_ahead: deque[str] = deque()
        self._printed = Printed()
        self._has_command = asyncio.Event()
        self._is_wanted = asyncio.Event()
        self._presenting: Worker[Any] | None = None
        self._closing: asyncio.TimerHandle | None = None

    async def ask(self, pause: Pause) -> str:
        from toolchat.ui.dialogs.pdb import PdbState

        if self._closing is not None:
            self._closing.cancel()
        if self._state is None:
            self._state = PdbState(pause)
            self._presenting = self._tasks.start(self._present, self._state)
        state = self._state
        state.pause = pause
        state.is_asking = True
        self._add(state, [*self._take_printed(), *verbatim_blocks(pause.output.removesuffix("\n"))])

        while not self._typed_ahead:
            self._has_command.clear()
            await self._has_command.wait()
        command = self._typed_ahead.popleft()
        state.is_asking = False
        self._add(state, wrapped_blocks(self._mask(f"{pause.prompt}{command}"), "bold"))
        return command

    def leave(self) -> None:
        self._closing = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._close)

    def observe(self, event: Event) -> None:
        if isinstance(event, CallOutput) and self._state is not None:
            self._printed = self._printed.extended(event.text)

    def open(self) -> None:
        """Show the dialog that was hidden or held back, if there is one."""
        self._is_wanted.set()

    def _take_printed(self) -> list[Block]:
        text = keep_last_redraws(self._printed.text)
        self._printed = Printed()
        return result_blocks(text) if text else []

    def _add(self, state: "PdbState", blocks: list[Block]) -> None:
        state.transcript = [*state.transcript, *blocks][-MAX_TRANSCRIPT_BLOCKS:]
        if self._dialog is not None:
            self._dialog.update()

    def _send(self, command: str) -> None:
        self._typed_ahead.append(command)
        self._has_command.set()

    def _stop(self) -> None:
        if self._screen.composer.is_turn_running:
            self._screen.action_stop()
        else:  # An import belongs to no turn.
            self._send("quit")

    def _close(self) -> None:
        self._state = None
        self._printed = Printed()
        self._typed_ahead.clear()
        if self._presenting is not None:
            self._presenting.cancel()

    async def _present(self, state: "PdbState") -> None:
        from toolchat.ui.dialogs.pdb import PdbDialog

        is_on_top = await self._tasks.is_on_top(self._screen)
        is_unasked = is_on_top and not self._screen.is_being_typed_in
        if not is_unasked:
            await self._wait_until_wanted(state)
        while True:
            self._dialog = PdbDialog(
                state,
                self._history,
                send=self._send,
                type_into_draft=self._screen.composer.paste if is_unasked else None,
            )
            try:
                leaving = await self._tasks.interrupt_with(self._dialog)
            finally:
                self._dialog = None
            if leaving == "stop":
                self._stop()
            is_unasked = False
            await self._wait_until_wanted(state)

    async def _wait_until_wanted(self, state: "PdbState") -> None:
        screen = self._screen
        self._is_wanted.clear()
        screen.status_line.show_breakpoint(state.pause.subject)
        if not screen.is_active:
            text = f"{state.pause.subject} waits at a breakpoint. In the chat, F9 opens pdb."
            screen.show_hint(text, "warning")
        try:
            await self._is_wanted.wait()
        finally:
            screen.status_line.show_breakpoint(None)
