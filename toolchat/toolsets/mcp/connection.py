"""The connection to one server, and what is known of the server through it."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import mcp

from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.elicitation import Elicitor
from toolchat.toolsets.mcp.errors import describe_error, find_first_cause, is_connection_lost
from toolchat.toolsets.mcp.handshake import Handshake
from toolchat.toolsets.mcp.listing import Listing, RemoteTool, list_tools
from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.toolsets.mcp.printed import find_telling_line, join_last_words
from toolchat.toolsets.mcp.start_advice import find_advice
from toolchat.toolsets.mcp.stdio import ServerProcess
from toolchat.toolsets.mcp.traffic import ServerTraffic
from toolchat.util.text import one_line, repair_surrogates
from toolchat.util.urls import mask_url

MAX_QUOTE_CHARS = 300
# However often a server says that its tools have changed, they are read at most once in this time.
LISTING_INTERVAL_SECONDS = 0.1
MIN_RENEWAL_SECONDS = 1
MAX_RENEWAL_SECONDS = 60
LASTING_SUBSCRIPTION_SECONDS = 5

# With no handler, the library prints a traceback for each malformed message from a server.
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
        self.elicitor = Elicitor(name, environment)
        self.traffic = ServerTraffic(environment.masker)
        self.notification_handlers: list[Callable[[str], None]] = []
        """Each is told the method of every notification but log messages."""
        self.failure = ""
        """This is why the server is not connected. Unlike `namespace`, it quotes no output."""
        self._config = config
        self._environment = environment
        self._on_change = on_change
        self._handshake = Handshake(
            name,
            config,
            environment,
            self.traffic,
            on_message=self._handle_message,
            on_elicitation=self.elicitor.answer,
            on_stray_line=self._report_stray_line,
        )
        source = environment.masker.mask(f"MCP: {mask_url(config.url) or config.command}")
        self._namespace = Namespace(name=name, kind="mcp", source=source)
        self._tools: dict[str, RemoteTool] = {}
        self._client: mcp.Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_closing = False
        self._has_reported_stray_line = False
        self._attempt_is_over = asyncio.Event()
        self._list_has_changed = asyncio.Event()
        self._is_wanted = asyncio.Event()

    @property
    def namespace(self) -> Namespace:
        return self._namespace

    @property
    def client(self) -> mcp.Client | None:
        """This is the open client. Unlike `open`, asking for it starts nothing."""
        return self._client

    @property
    def process(self) -> ServerProcess | None:
        """This is the latest run of the server's command, if it has one."""
        return self._handshake.attempt.process

    def find_tool(self, name: str) -> RemoteTool | None:
        return self._tools.get(name)

    def describe(self, error: BaseException) -> str:
        """Give an error's cause, masked, and with nothing of what the server has printed."""
        if is_connection_lost(find_first_cause(error)) and self.process and self.process.ending:
            return self.process.ending
        return describe_error(error, self._environment.masker)

    def use_old_protocol(self) -> None:
        """Make the next connection with the handshake of the protocols before 2026."""
        if self._handshake.use_old_protocol():
            self._environment.console.notify(
                f"{self._namespace.name} asks for input in a way that only the protocols before "
                "2026 allow, so toolchat's next connection to it uses one of those. "
                'To start that way, give it an entry in a config file with "protocol": "legacy".',
                "warning",
            )

    async def open(self) -> mcp.Client | None:
        """Connect if need be. If that fails, return None and give the reason in `namespace`."""
        has_ended = self._client is not None and self._handshake.attempt.recorder.has_ended.is_set()
        if self._is_closing or has_ended:
            await self.close()
        if self._task is None or self._task.done():
            self._is_closing = False
            self._attempt_is_over.clear()
            # When a server dies, the client tears down whichever task opened it.
            self._task = asyncio.create_task(self._stay_connected())
        self._is_wanted.set()
        await self._attempt_is_over.wait()
        return self._client

    async def close(self) -> None:
        """The closing goes on even if this is cancelled."""
        if self._task is None:
            return
        # A second cancel would cut short the ending of the server.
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
            await self._serve()
        except Exception as error:
            self._record_error(error)
        finally:
            self.elicitor.withdraw()
            was_connected = self._client is not None
            self._client = None
            self._attempt_is_over.set()
            if was_connected and self.process and self.process.ending:
                self._record_failure(self.process.ending)

    async def _serve(self) -> None:
        """Connect, and then follow the server until it ends or this is cancelled."""
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(self._config.start_timeout):
                client = await self._handshake.connect(stack)
                listing = await self._list_tools(client)
            self._client = client
            self._record_listing(client, listing)
            self._report_stray_line()
            self._attempt_is_over.set()

            for follow in (self._subscribe, self._follow_tools):
                stack.callback(asyncio.create_task(follow(client)).cancel)
            await self._handshake.attempt.recorder.has_ended.wait()
            self._is_closing = True

    async def _list_tools(self, client: mcp.Client) -> Listing:
        try:
            return await list_tools(client, self._namespace, self._config)
        except mcp.MCPError as error:
            # A server may offer only prompts or resources, and some have tools undeclared.
            if client.server_capabilities.tools is None and not is_connection_lost(error):
                return Listing()
            raise

    def _record_listing(self, client: mcp.Client, listing: Listing) -> None:
        self.failure = ""
        self._tools = listing.tools
        self._namespace = replace(
            self._namespace,
            state="ready",
            description=self._config.description or one_line(client.instructions or "", 200),
            instructions=repair_surrogates(client.instructions or ""),
            protocol=f"{self._handshake.attempt.way.transport}, {client.protocol_version}",
            tools=[tool.spec for tool in self._tools.values()],
            error=listing.describe_problems(),
            debug="",
        )
        self._on_change()
        if listing.unmatched:
            patterns = ", ".join(map(repr, listing.unmatched))
            warning = f"{self._namespace.name} lists no tool for {patterns} in its enabled_tools."
            self._environment.console.warn_once(self._environment.masker.mask(warning))

    def _record_error(self, error: Exception) -> None:
        first = find_first_cause(error)
        cause = self.describe(error)
        if isinstance(first, TimeoutError):
            cause = f"it did not answer within {self._config.start_timeout:g} s (its start_timeout)"
        has_remedy = explain_refusal(error) or ". " in cause
        process = self.process
        printed = process.stdout.last_lines + process.stderr.last_lines if process else []
        unused_python = process.unused_python if process else ""
        advice = find_advice(self._config, first, cause, printed, unused_python)
        self._record_failure(cause, "" if has_remedy else advice)

    def _record_failure(self, cause: str, advice: str = "") -> None:
        stdout = self.process.stdout.last_lines if self.process else []
        stderr = self.process.stderr.last_lines if self.process else []
        quote = one_line(find_telling_line(stderr or stdout), MAX_QUOTE_CHARS)
        error = f"{cause}: {quote}" if quote else cause.removesuffix(".")
        self.failure = cause
        self._namespace = replace(
            self._namespace,
            # Tools that are known stay on offer, and the next call reconnects.
            state="ready" if self._namespace.protocol else "failed",
            error=f"{error}. {advice}" if advice else error,
            debug=join_last_words(stdout, stderr),
        )
        self._on_change()

    def _report_stray_line(self) -> None:
        if self._has_reported_stray_line or self._client is None:  # A failure quotes it instead.
            return
        lines = self.process.stdout.last_lines if self.process else []
        if not lines:
            return
        self._has_reported_stray_line = True
        quote = one_line(lines[0], MAX_QUOTE_CHARS)
        self._environment.console.notify_once(
            f"{self._namespace.name} printed a line on stdout, which is for MCP messages alone, "
            f"each on one line. Other lines are passed over, and belong on stderr: {quote}",
            "info",
        )

    async def _handle_message(self, message: object) -> None:
        method = getattr(message, "method", None)
        if method == "notifications/tools/list_changed":
            self._list_has_changed.set()
        if method is not None:
            for handler in self.notification_handlers:
                handler(method)

    async def _subscribe(self, client: mcp.Client) -> None:
        """A subscription that ends, as when an HTTP server restarts, is renewed.

        That happens at the next use, and otherwise after pauses that grow while it fails.
        """
        has_subscribed = False
        pause = MIN_RENEWAL_SECONDS
        while True:
            tried_at = time.monotonic()
            with suppress(Exception):
                async with client.listen(
                    tools_list_changed=True,
                    prompts_list_changed=client.server_capabilities.prompts is not None,
                    resources_list_changed=client.server_capabilities.resources is not None,
                ) as changes:
                    if has_subscribed:
                        self._list_has_changed.set()
                    has_subscribed = True
                    async for _ in changes:
                        pass  # The library passes each to `_handle_message` too.
            if not has_subscribed:  # Earlier protocols notify without being asked.
                return
            if time.monotonic() - tried_at > LASTING_SUBSCRIPTION_SECONDS:
                pause = MIN_RENEWAL_SECONDS
            self._is_wanted.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._is_wanted.wait()
            pause = min(2 * pause, MAX_RENEWAL_SECONDS)

    async def _follow_tools(self, client: mcp.Client) -> None:
        while True:
            await self._list_has_changed.wait()
            self._list_has_changed.clear()
            try:
                async with asyncio.timeout(self._config.timeout):
                    self._record_listing(client, await self._list_tools(client))
            except Exception as error:  # The calls that are running must not pay for it.
                problem = f"its changed tools could not be read: {self.describe(error)}"
                self._namespace = replace(self._namespace, error=problem)
                self._on_change()
            await asyncio.sleep(LISTING_INTERVAL_SECONDS)
