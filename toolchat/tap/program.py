"""Runs the tapped program behind the UI, which has the terminal."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress

from toolchat.sdk.host.processes import as_shell_status
from toolchat.toolsets.plugins.output import Output, OutputHandler
from toolchat.util.environment import Environment
from toolchat.util.platform import kept_command, kill_tree

SECONDS_FOR_EACH_SIGNAL = 2

_READ_BYTES = 65536


class Program:
    """It has no input, and neither it nor anything that it starts outlives toolchat."""

    def __init__(self, process: asyncio.subprocess.Process, output: Output) -> None:
        self._process = process
        self._output = output
        self._running = asyncio.create_task(self._run())

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        environment: Environment,
        relay_variables: Mapping[str, str],
        on_output: OutputHandler,
    ) -> "Program":
        """`on_output` gets stdout and stderr together, masked, and at a bounded rate."""
        # Python holds back what it prints to a pipe, so the pane would stay empty until the end.
        variables = {"PYTHONUNBUFFERED": "1", **environment.variables, **relay_variables}
        process = await asyncio.create_subprocess_exec(
            *kept_command(list(command)),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=variables,
            start_new_session=True,  # Else it could open the terminal, and draw over the UI.
        )
        return cls(process, Output(environment.masker, on_output))

    async def wait(self) -> int:
        """Return the exit status, which for a signal is 128 more, once all output is passed on."""
        return await asyncio.shield(self._running)

    async def stop(self) -> None:
        """Interrupt the program as Ctrl+C would, then terminate it, and then kill it."""
        for number in (signal.SIGINT, signal.SIGTERM):
            if self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, number)
                await asyncio.wait([self._running], timeout=SECONDS_FOR_EACH_SIGNAL)
        if self._process.returncode is None:
            await asyncio.to_thread(kill_tree, self._process.pid)
        await self.wait()

    async def _run(self) -> int:
        assert self._process.stdout is not None
        while data := await self._process.stdout.read(_READ_BYTES):
            self._output.feed(data)
        self._output.finish()
        return as_shell_status(await self._process.wait())
