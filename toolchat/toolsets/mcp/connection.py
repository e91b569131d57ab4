"""The connection to one server, and what is known of the server through it."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import IO

import mcp

from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.elicitation import Elicitor
from toolchat.toolsets.mcp.errors import describe_error
from toolchat.toolsets.mcp.listing import RemoteTool, list_tools, shield_listing
from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.toolsets.mcp.transport import create_http_transport, create_stdio_transport
from toolchat.util.text import one_line, repair_surrogates

MAX_START_SECONDS = 60
MAX_STDERR_BYTES = 4000

# With no handler, the library prints a traceback for each stray line from a server.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """A connection that can be opened again after a failure. Its tools stay known meanwhile."""

    def __init__(
        self,
        name: str,
        config: McpServer,
        environment: ToolEnvironment,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called whenever `namespace` has changed."""
        self._config = config
        self.elicitor = Elicitor(name, environment)
        self.notification_handlers: list[Callable[[str], None]] = []
        """Each is told the method of every notification, such as a change to the prompts."""
        self._environment = environment
        self._on_change = on_change
        source = f"MCP: {config.url or config.command}"
        self._namespace = Namespace(name=name, kind="mcp", source=source)
        self._tools: dict[str, RemoteTool] = {}
        self._client: mcp.Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_closing = False
        self._attempt_is_over = asyncio.Event()
        self._list_has_changed = asyncio.Event()

    @property
    def namespace(self) -> Namespace:
        return self._namespace

    def find_tool(self, name: str) -> RemoteTool | None:
        return self._tools.get(name)

    async def open(self) -> mcp.Client | None:
        """Connect if need be. If that fails, return None and give the reason in `namespace`."""
        if self._is_closing:
            await self.close()
        if self._task is None or self._task.done():
            self._is_closing = False
            self._attempt_is_over.clear()
            # When a server dies, the client tears down whichever task opened it.
            self._task = asyncio.create_task(self._stay_connected())
        await self._attempt_is_over.wait()
        return self._client

    async def close(self) -> None:
        """The closing goes on even if this is cancelled."""
        if self._task is None:
            return
        # A second cancel would cut short the library's ending of the server.
        if not self._is_closing:
            self._is_closing = True
            self._task.cancel()
        await asyncio.wait([self._task])

    async def drop(self, client: mcp.Client) -> None:
        """Close the connection, unless another call has replaced this client already."""
        if client is self._client:
            await self.close()

    async def _stay_connected(self) -> None:
        try:
            with await asyncio.to_thread(tempfile.TemporaryFile) as stderr:
                try:
                    await self._serve(stderr)
                except Exception as error:
                    self._record_failure(error, await asyncio.to_thread(_read_tail, stderr))
        except OSError as error:
            self._record_failure(error, "")
        finally:
            self._client = None
            self._attempt_is_over.set()

    async def _serve(self, stderr: IO[bytes]) -> None:
        """Connect, and then follow the server's list of tools until cancelled."""
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(MAX_START_SECONDS):
                client = await self._connect(stack, stderr)
                await self._read_tools(client)
            self._client = client
            self._attempt_is_over.set()

            listener = asyncio.create_task(self._listen_for_changes(client))
            stack.callback(listener.cancel)
            while True:
                await self._list_has_changed.wait()
                self._list_has_changed.clear()
                await self._read_tools(client)

    async def _connect(self, stack: AsyncExitStack, stderr: IO[bytes]) -> mcp.Client:
        if self._config.url:
            transport = await create_http_transport(
                self._namespace.name, self._config, self._environment, stack
            )
        else:
            transport = await create_stdio_transport(self._config, self._environment, stderr)
        client = mcp.Client(
            transport,
            mode="auto",
            message_handler=self._handle_message,
            elicitation_callback=self.elicitor.answer,
            middleware=[shield_listing],
            validate_tool_results=False,
        )
        return await stack.enter_async_context(client)

    async def _read_tools(self, client: mcp.Client) -> None:
        listing = await list_tools(client, self._namespace, self._config)
        self._tools = listing.tools
        self._namespace = replace(
            self._namespace,
            state="ready",
            description=self._config.description or one_line(client.instructions or "", 200),
            instructions=repair_surrogates(client.instructions or ""),
            tools=[tool.spec for tool in self._tools.values()],
            error=listing.describe_problems(),
        )
        self._on_change()

    def _record_failure(self, error: Exception, last_words: str) -> None:
        name = self._namespace.name
        cause = f"{describe_error(error, name)}. Check its entry in the configuration"
        self._namespace = replace(
            self._namespace,
            # Tools that are known stay on offer, and the next call reconnects.
            state="ready" if self._tools else "failed",
            error=explain_refusal(error, name) or cause,
            debug=self._environment.masker.mask(last_words),
        )
        self._on_change()

    async def _handle_message(self, message: object) -> None:
        method = getattr(message, "method", None)
        if method == "notifications/tools/list_changed":
            self._list_has_changed.set()
        if method is not None:
            for handler in self.notification_handlers:
                handler(method)

    async def _listen_for_changes(self, client: mcp.Client) -> None:
        # Earlier protocol versions have no subscriptions, and notify `_handle_message`.
        with suppress(Exception):
            async with client.listen(
                tools_list_changed=True,
                prompts_list_changed=True,
                resources_list_changed=True,
            ) as changes:
                async for _ in changes:
                    pass  # The library passes each to `_handle_message` too.


def _read_tail(file: IO[bytes]) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - MAX_STDERR_BYTES))
    return file.read().decode(errors="replace")
