"""Copies through the system's own program, for terminals that ignore the escape sequence."""

import asyncio
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from toolchat.util.platform import clipboard_command

MAX_COPY_SECONDS = 1


class SystemClipboard:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._copying = asyncio.Lock()

    async def copy(self, text: str) -> None:
        """Copy if there is a program for it. Of several texts, the last is the one that stays."""
        async with self._copying:
            await asyncio.to_thread(self._run_program, text)

    def _run_program(self, text: str) -> None:
        command = clipboard_command(self._variables)
        if command is None:
            return
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                command,
                input=text.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=MAX_COPY_SECONDS,
            )
