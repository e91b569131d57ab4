"""An MCP server as a namespace. The `mcp` package is slow to import, so import this module in a thread."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from typing import IO, Any, TextIO, cast

import httpx2
import jsonschema
import mcp
import referencing
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from toolchat.config.schema import McpServer
from toolchat.events import Media
from toolchat.specs import ToolSpec
from toolchat.text import head_and_tail, one_line, to_json, whole_characters
from toolchat.toolbox.namespace import (
    MEDIA_BYTES,
    STORED_RESULT_CHARS,
    CallError,
    Namespace,
    Prepared,
    Result,
    Surroundings,
)
from toolchat.toolbox.process import Launch
from toolchat.wire.limits import too_deep
from toolchat.wire.schemas import simplify

START_SECONDS = 60
_MOST_PAGES = 100
_CREDENTIAL = re.compile("key|token|secret|password|authorization", re.IGNORECASE)


class McpRunner:
    def __init__(self, config: McpServer, launch: Launch) -> None:
        self._config, self._launch = config, launch
        self._namespace: Namespace | None = None
        self._client: mcp.Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._settled, self._list_changed = asyncio.Event(), asyncio.Event()
        self._own_names: dict[str, str] = {}

    async def load(self, namespace: Namespace) -> None:
        self._namespace = namespace
        if self._task is None or self._task.done():
            self._settled.clear()
            # A task of its own: when a server dies, the client tears down whichever task opened it.
            self._task = asyncio.create_task(self._stay_connected(namespace))
        await self._settled.wait()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _stay_connected(self, namespace: Namespace) -> None:
        with tempfile.TemporaryFile() as log:
            try:
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(START_SECONDS):
                        client = await stack.enter_async_context(await self._new_client(stack, log))
                        await self._list(client, namespace)
                    self._client, namespace.state, namespace.error = client, "ready", ""
                    self._settled.set()
                    listener = asyncio.create_task(self._listen(client))
                    stack.callback(listener.cancel)
                    while await self._list_changed.wait():
                        self._list_changed.clear()
                        await self._list(client, namespace)
            except Exception as error:
                log.seek(max(0, log.seek(0, os.SEEK_END) - 4000))
                namespace.debug = self._launch.masker.mask(log.read().decode(errors="replace"))
                namespace.error = f"{_cause(error)}. Check its entry in the configuration"
                namespace.state = "ready" if namespace.tools else "failed"  # The next call reconnects.
            finally:
                self._client = None
                self._settled.set()

    async def _new_client(self, stack: AsyncExitStack, log: IO[bytes]) -> mcp.Client:
        config = self._config
        if config.url:
            http = httpx2.AsyncClient(headers=self._expanded(config.headers), timeout=httpx2.Timeout(30, read=None))
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                config.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=2 * MEDIA_BYTES
            )
        else:
            parameters = mcp.StdioServerParameters(
                command=config.command,
                args=config.args,
                env=self._expanded(config.env),
                cwd=config.cwd or self._launch.workspace,
            )
            transport = stdio_client(parameters, errlog=cast(TextIO, log))
        return mcp.Client(transport, mode="auto", message_handler=self._on_message, validate_tool_results=False)

    def _expanded(self, values: dict[str, str]) -> dict[str, str]:
        expanded = {name: os.path.expandvars(value) for name, value in values.items()}
        for name in filter(_CREDENTIAL.search, expanded):
            self._launch.masker.add(expanded[name].removeprefix("Bearer "))
        return expanded

    async def _on_message(self, message: Any) -> None:
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            self._list_changed.set()

    async def _listen(self, client: mcp.Client) -> None:
        with suppress(Exception):  # Older protocols have no subscriptions, and notify `_on_message`.
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._list_changed.set()

    async def _list(self, client: mcp.Client, namespace: Namespace) -> None:
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor, cache_mode="refresh")
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        self._own_names, specs = {}, []
        for tool in tools:
            if too_deep(tool.input_schema):
                continue
            name = f"{namespace.name}.{re.sub(r'[^A-Za-z0-9_-]', '_', tool.name)}"
            while name in self._own_names:
                name += "_"
            self._own_names[name] = tool.name
            # The server's own hints about effects are claims, and decide nothing.
            effects = [effect for pattern, effect in self._config.effects.items() if fnmatchcase(tool.name, pattern)]
            specs.append(
                ToolSpec(
                    name=name,
                    description=whole_characters(tool.description or ""),
                    parameters=simplify(tool.input_schema),
                    effect=effects[-1] if effects else "irreversible",
                    timeout=self._config.timeout,
                    file=namespace.source,
                )
            )
        namespace.tools = specs
        namespace.description = self._config.description or one_line(client.instructions or "", 200)

    async def prepare(self, spec: ToolSpec, arguments: dict[str, Any]) -> Prepared:
        # An empty registry: a reference in a foreign schema must not be fetched.
        validator = jsonschema.Draft202012Validator(spec.parameters, registry=referencing.Registry())
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
        except Exception as fault:  # A broken schema fails in many ways.
            raise CallError(f"the server's schema for this tool is unusable ({_cause(fault)})") from None
        if error:
            raise CallError(
                f"{error.json_path.removeprefix('$').lstrip('.') or 'arguments'}: {one_line(error.message, 300)}"
            )
        return Prepared(spec, arguments, json.dumps(arguments, sort_keys=True))

    async def preview(self, call: Prepared, around: Surroundings) -> None:
        return None

    async def run(self, call: Prepared, around: Surroundings, progress: Callable[[str], None]) -> Result:
        assert self._namespace

        show = progress

        async def report(progress: float, total: float | None, message: str | None) -> None:
            show(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}"))

        await self.load(self._namespace)
        if self._client is None or call.spec.name not in self._own_names:
            raise CallError(f"the MCP server is unavailable: {self._namespace.error or 'it dropped this tool'}")
        try:
            async with asyncio.timeout(call.spec.timeout):
                reply = await self._client.call_tool(
                    self._own_names[call.spec.name], call.arguments, progress_callback=report
                )
        except TimeoutError:
            raise CallError(f"timed out after {call.spec.timeout:g} s; the server may still carry it out") from None
        except Exception as error:
            if type(error).__name__ == "ConnectionClosedError" or not isinstance(error, mcp.MCPError):
                await self.close()
            raise CallError(f"the MCP server failed: {_cause(error)}") from None
        result = _result(reply)
        if reply.is_error:
            raise CallError(result.text if reply.content else "the tool failed")
        return result


def _result(reply: Any) -> Result:
    texts, media = [], []
    for part in reply.content:
        inner = getattr(part, "resource", part)
        data = getattr(inner, "data", None) or getattr(inner, "blob", None)
        if data is None:
            texts.append(inner.text if hasattr(inner, "text") else f"[link: {inner.uri}]")
            continue
        kind, size = inner.mime_type or "application/octet-stream", len(data) * 3 // 4
        usable = size <= MEDIA_BYTES and kind.startswith(("image/", "application/pdf"))
        texts.append(f"[{kind}, {size:,} bytes{'' if usable else ', left out'}]")
        if usable:
            media.append(Media(kind, data, "file"))
    if not texts and reply.structured_content is not None:
        texts.append(to_json(reply.structured_content))
    text = whole_characters("\n".join(texts))
    return Result(head_and_tail(text, STORED_RESULT_CHARS) if text.strip() else "success", media)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "it did not answer in time" if isinstance(error, TimeoutError) else one_line(str(error) or repr(error), 200)
