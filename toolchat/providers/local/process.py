"""Runs the local server as a child process, so that its logs and crashes stay off the screen."""

import asyncio
import json
import secrets
from collections.abc import Callable
from importlib.util import find_spec
from subprocess import PIPE
from typing import BinaryIO

from toolchat.config.schema import Profile
from toolchat.core.errors import ToolchatError
from toolchat.providers.local.protocol import Report, ServeRequest, encode_line
from toolchat.util.environment import Environment
from toolchat.util.lifetime.watcher import Watcher
from toolchat.util.platform import kill_tree, python_module_command

_LOCAL_EXTRA_MODULES = ("xllamacpp", "gguf", "huggingface_hub", "psutil")


class LocalServer:
    """One run of llama.cpp, on a free loopback port."""

    def __init__(self, environment: Environment) -> None:
        # Without a key, any web page could use the server.
        self.key = secrets.token_urlsafe(24)
        self._environment = environment
        self._log_path = environment.folders.data / "local-model.log"
        self._process: asyncio.subprocess.Process | None = None
        self._watching: asyncio.Task[None] | None = None

    async def start(self, profile: Profile, on_progress: Callable[[str], None]) -> str:
        """Download the model if need be, serve it, and return the base URL."""
        await asyncio.to_thread(_check_local_extra)
        self._process = await self._spawn()
        self._watching = asyncio.create_task(_watch(self._process))
        assert self._process.stdin and self._process.stdout

        request = ServeRequest(
            model=profile.model,
            context_window=profile.context_window,
            key=self.key,
            cache_folder=str(self._environment.folders.cache),
        )
        self._process.stdin.write(encode_line(request))

        async for line in self._process.stdout:
            report = Report(**json.loads(line))
            match report.kind:
                case "progress":
                    on_progress(report.text)
                case "listening":
                    return f"{report.text}/v1"
                case "failed":
                    raise ToolchatError(report.text)
        raise ToolchatError(
            f"llama.cpp stopped while loading {profile.model}. Its log is {self._log_path}."
        )

    async def close(self) -> None:
        if self._process is not None and self._process.returncode is None:
            await asyncio.to_thread(kill_tree, self._process.pid)
            await self._process.communicate()
        if self._watching is not None:
            await self._watching

    async def _spawn(self) -> asyncio.subprocess.Process:
        with await asyncio.to_thread(self._open_log) as log:
            return await asyncio.create_subprocess_exec(
                *python_module_command("toolchat.providers.local.server"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=log,
                env={**self._environment.variables, "HF_HUB_DISABLE_TELEMETRY": "1"},
                start_new_session=True,
            )

    def _open_log(self) -> BinaryIO:
        self._environment.folders.ensure_data()
        return self._log_path.open("wb")


async def _watch(process: asyncio.subprocess.Process) -> None:
    """The server ends when its input closes, but not while loading a model holds the GIL."""
    watcher = Watcher.to_kill(process.pid)
    await process.wait()
    watcher.dismiss()


def _check_local_extra() -> None:
    if not all(find_spec(name) for name in _LOCAL_EXTRA_MODULES):
        raise ToolchatError(
            "The local profile needs toolchat's `local` extra. "
            "In toolchat's folder, run: pip install '.[local]'"
        )
