"""Runs the tap's command, as often as the user asks, and shows how each run goes."""

import asyncio
import shlex
import time

from textual.content import Content

from toolchat.core.errors import ToolchatError
from toolchat.tap.program import Program
from toolchat.tap.tap import Tap
from toolchat.ui.render.line import safe_content
from toolchat.ui.tap.screen import TapScreen
from toolchat.ui.tap.waiting import describe_silence
from toolchat.ui.tasks import TaskRunner
from toolchat.util.environment import Environment
from toolchat.util.text import one_line

MAX_COMMAND_CHARS = 48
# The record runs behind the relay, so a last request may show only after the program has ended.
RECORDING_SECONDS = 1.0


class ProgramRunner:
    def __init__(
        self, tap: Tap, environment: Environment, screen: TapScreen, tasks: TaskRunner
    ) -> None:
        self._ended_at: float | None = None
        self._tap = tap
        self._environment = environment
        self._screen = screen
        self._tasks = tasks
        self._program: Program | None = None
        self._starting = asyncio.Lock()
        command = environment.masker.mask(shlex.join(tap.options.command))
        self._name = one_line(command, MAX_COMMAND_CHARS)
        screen.output.show_title(Content("Notices"))

    @property
    def has_long_ended(self) -> bool:
        return self._ended_at is not None and time.monotonic() > self._ended_at + RECORDING_SECONDS

    async def start(self) -> None:
        """Run the command, or raise ToolchatError."""
        async with self._starting:
            if not self._tap.options.command:
                raise ToolchatError("This tap has no command. Run the program in its own terminal.")
            if self._program is not None:
                raise ToolchatError("The program is still running. /stop ends it.")
            if self._ended_at is not None:
                self._screen.output.add_notice(f"Running {self._name} again.")
            earlier_requests = self._tap.request_count
            self._program = await Program.start(
                self._tap.options.command,
                self._environment,
                self._tap.variables,
                self._screen.output.add_output,
            )
        self._ended_at = None
        self._show_state("● running", "$primary")
        self._tasks.start(self._await_end, self._program, earlier_requests)

    async def stop(self) -> None:
        async with self._starting:
            if self._program is not None:
                await self._program.stop()

    async def _await_end(self, program: Program, earlier_requests: int) -> None:
        status = await program.wait()
        self._program = None
        self._ended_at = time.monotonic()
        if status == 0:
            self._show_state("✓ exit 0", "$success")
        else:
            self._show_state(f"✗ exit {status}", "$error")
        if self._screen.output_size == "hide":
            self._screen.show_hint(f"The program has ended, with exit status {status}.")
        # With no conversation at all, the panes say so at length.
        if self._tap.conversations and self._tap.request_count == earlier_requests:
            self._screen.show_notice(describe_silence(0, has_ended=True), "warning")

    def _show_state(self, state: str, style: str) -> None:
        self._screen.show_running(self._program is not None)
        self._screen.output.show_title(
            safe_content(f"{self._name}  ") + Content.styled(state, style)
        )
