"""Asks a server, in the background, what a prompt's argument could be."""

import asyncio
from collections.abc import Callable

import mcp
from mcp.types import PromptReference

from toolchat.core.offerings import Prompt
from toolchat.toolsets.mcp.connection import Connection
from toolchat.util.masking import Masker

MAX_SECONDS = 5
MAX_VALUES = 100
MAX_VALUE_CHARS = 2000


class Suggestions:
    """Has one question open at a time, so fast typing does not flood the server."""

    def __init__(
        self, connection: Connection, masker: Masker, on_change: Callable[[], None]
    ) -> None:
        self._connection = connection
        self._masker = masker
        self._on_change = on_change
        self._argument: tuple[Prompt, str, dict[str, str]] | None = None
        self._typed: str | None = None
        self._values: list[str] = []
        self._task: asyncio.Task[None] | None = None

    def get(self, prompt: Prompt, name: str, typed: str, given: dict[str, str]) -> list[str]:
        """Return the last answer about this argument, which may be for fewer typed letters."""
        client = self._connection.client
        if client is None or client.server_capabilities.completions is None:
            return []
        is_same_argument = self._argument == (prompt, name, given)
        if self._task is None and not (is_same_argument and typed == self._typed):
            self._task = asyncio.create_task(self._ask(client, prompt, name, typed, given))
            self._task.add_done_callback(self._finish)
        return self._values if is_same_argument else []

    async def _ask(
        self, client: mcp.Client, prompt: Prompt, name: str, typed: str, given: dict[str, str]
    ) -> None:
        reference = PromptReference(name=prompt.remote_name)
        try:
            async with asyncio.timeout(MAX_SECONDS):
                reply = await client.complete(reference, {"name": name, "value": typed}, given)
            values = reply.completion.values[:MAX_VALUES]
        except Exception:  # The user can still type any value.
            values = []
        usable = [each for each in values if len(each) <= MAX_VALUE_CHARS and each.isprintable()]
        self._values = [self._masker.mask(each) for each in usable]
        self._argument = (prompt, name, given)
        self._typed = typed

    def _finish(self, _task: asyncio.Task[None]) -> None:
        self._task = None
        self._on_change()
