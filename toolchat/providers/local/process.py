"""Runs the embedded server as a child, so that its logs and its crashes stay off the screen."""

import asyncio
import json
import os
import secrets
from collections.abc import Callable
from importlib.util import find_spec
from subprocess import PIPE

from toolchat import paths
from toolchat.config.schema import Profile
from toolchat.errors import ToolchatError
from toolchat.system import kill_tree, python_module


class LocalServer:
    def __init__(self) -> None:
        self.key = secrets.token_urlsafe(24)  # Without one, any web page could use the server.
        self._process: asyncio.subprocess.Process | None = None

    async def start(self, profile: Profile, on_progress: Callable[[str], None]) -> str:
        """Download the model if need be, serve it, and return the base URL."""
        if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            raise ToolchatError(
                "The local profile needs toolchat's `local` extra. In toolchat's folder, run: pip install '.[local]'"
            )
        log = paths.data_folder() / "local-model.log"
        with log.open("wb") as errors:
            self._process = await asyncio.create_subprocess_exec(
                *python_module("toolchat.providers.local.server"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=errors,
                env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
                start_new_session=True,
            )
        assert self._process.stdin and self._process.stdout
        order = {"model": profile.model, "context": profile.context_window, "key": self.key}
        self._process.stdin.write(json.dumps(order).encode() + b"\n")
        async for line in self._process.stdout:
            report = json.loads(line)
            if "url" in report:
                return f"{report['url']}/v1"
            if "error" in report:
                raise ToolchatError(report["error"])
            on_progress(report["progress"])
        raise ToolchatError(f"llama.cpp stopped while loading {profile.model}. Its log is {log}.")

    async def close(self) -> None:
        if self._process and self._process.returncode is None:
            kill_tree(self._process.pid)
            await self._process.communicate()
