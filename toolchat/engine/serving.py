"""Offers the user's plugins to an MCP client, through the gate."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.core.names import namespace_of
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import Json, find_tool
from toolchat.dialects.writing.mcp_definition import define_for_mcp
from toolchat.engine.conversation import Conversation
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.parts import Parts
from toolchat.engine.setup_saver import SetupSaver
from toolchat.engine.typed_calls import prepare_for_calls
from toolchat.gate.validate import unknown_tool_error
from toolchat.sdk.protocol import MAX_RESULT_CHARS
from toolchat.util.text import to_json

_NO_TOOLS = "There are no tools to serve in {}. Name some with --tools, or another --workspace."
_UNTRUSTED = "The project's tools are off until the user runs `toolchat trust` in {}."


class Serving:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    async def serve(self, conversation: Conversation) -> None:
        """Serve on stdio until the client leaves. The conversation lends its keys and its setup."""
        parts = self._parts
        await parts.toolbox.start_loading()
        await asyncio.to_thread(import_module, "toolchat.toolsets.mcp.server")
        from toolchat.toolsets.mcp.server import StdioServer

        tools = ServedPlugins(parts, conversation)
        background = [
            asyncio.create_task(parts.toolbox.watch()),
            asyncio.create_task(self._warn_if_empty()),
        ]
        try:
            await StdioServer(tools).run()
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait(background)
            await tools.close()

    async def _warn_if_empty(self) -> None:
        """A client often starts its servers in a folder of its own choice."""
        parts = self._parts
        await parts.catalog.wait()
        if not parts.catalog.tools:
            parts.events.publish(ev.Notice(_NO_TOOLS.format(parts.settings.workspace), "warning"))


class ServedPlugins:
    """The server's `ServedTools`. Its calls make one session, as calls that the user types do."""

    def __init__(self, parts: Parts, conversation: Conversation) -> None:
        self._parts = parts
        # A client has no way to read on in a result that was cut.
        parts.gate.limits = replace(parts.gate.limits, result_chars=MAX_RESULT_CHARS)
        self._model = conversation.model
        self._masker = parts.gate.masker
        self._session = parts.sessions.new_log(parts.settings.workspace, self._observe)
        self._setup_saver = SetupSaver(
            self._session, self._model, lambda: conversation.setup, self._masker
        )
        self._dispatcher = Dispatcher(parts=parts, session=self._session, grants=parts.new_grants())
        self._calls: set[asyncio.Task[ev.CallEnded]] = set()
        self._progress_handlers: dict[int, Callable[[str], None]] = {}
        self._listed: list[Json] | None = None
        self._may_have_changed = asyncio.Event()
        self._unsubscribe = parts.events.subscribe(self._note_change)

    async def close(self) -> None:
        self._unsubscribe()
        # Each has been cancelled with its request, and is putting its end on record.
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._session.close()

    async def list_definitions(self) -> list[Json]:
        with suppress(ToolchatError, OSError):  # The watcher has reported it.
            await prepare_for_calls(self._parts, self._model)
        self._listed = await self._define_tools()
        return self._listed

    async def wait_for_change(self) -> None:
        while True:
            await self._may_have_changed.wait()
            self._may_have_changed.clear()
            definitions = await self._define_tools()
            if self._listed not in (None, definitions):
                self._listed = definitions
                return

    async def call(
        self,
        name: str,
        arguments: Json,
        on_progress: Callable[[str], None],
    ) -> ev.CallEnded:
        # The server cancels a handler at every await, which would cut the gate's clean-up short.
        task = asyncio.create_task(self._call(name, arguments, on_progress))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        try:
            return await asyncio.shield(task)
        except (ToolchatError, OSError) as error:
            return ev.CallEnded(0, "failed", self._masker.mask(str(error)))
        except Exception as error:
            return ev.CallEnded(0, "failed", self._parts.settings.environment.log.report(error))
        finally:
            task.cancel()

    async def _call(
        self,
        name: str,
        arguments: Json,
        on_progress: Callable[[str], None],
    ) -> ev.CallEnded:
        await prepare_for_calls(self._parts, self._model)
        async with self._parts.catalog.in_use():
            # Only a plugin's tool is found here. The gate also knows toolchat's own helpers.
            spec = find_tool(self._parts.catalog.tools, name)
            is_trusted = spec is not None or await asyncio.to_thread(self._parts.trust.is_trusted)
            call = self._record(name if spec is None else spec.name, arguments)
            self._progress_handlers[call.number] = on_progress
            try:
                if spec is None:
                    refusal = self._refuse(call, is_trusted=is_trusted)
                    self._session.emit(ev.CallEnded(call.number, "invalid", refusal))
                else:
                    await self._dispatcher.answer([call], ToolControls())
            finally:
                del self._progress_handlers[call.number]
        await self._session.flush()
        # A server may run for weeks, and no model will ask for the result again.
        return self._session.history.results.pop(call.number)

    async def _define_tools(self) -> list[Json]:
        async with self._parts.catalog.in_use():  # This waits for a plugin that is reloading.
            definitions = [define_for_mcp(spec) for spec in self._parts.catalog.tools]
        masked: list[Json] = json.loads(self._masker.mask(to_json(definitions)))
        return masked

    def _record(self, name: str, arguments: Json) -> ev.Call:
        number = self._session.history.next_call_number
        if number == 1:
            self._setup_saver.start()
            self._parts.events.publish(ev.Notice(f"Recording calls in session {self._session.id}."))
        call = ev.Call(
            number=number,
            id=f"served{number}",
            name=self._masker.mask(name),
            arguments=self._masker.mask(to_json(arguments)),
        )
        self._session.emit(ev.CallTyped(call))
        return call

    def _refuse(self, call: ev.Call, *, is_trusted: bool) -> str:
        """Say why no tool has the call's name."""
        catalog = self._parts.catalog
        message = f"[error] {unknown_tool_error(call, catalog.tools, flat_names=True)}"
        for namespace in catalog.namespaces:
            if namespace.name == namespace_of(call.tool) and namespace.problem is not None:
                message += f"\n{namespace.problem}"
        if not is_trusted:  # A client buries stderr in a log.
            message += f"\n{_UNTRUSTED.format(self._parts.settings.workspace)}"
        return self._masker.mask(message)

    def _observe(self, event: ev.Event) -> None:
        if isinstance(event, ev.CallProgress) and event.call in self._progress_handlers:
            self._progress_handlers[event.call](event.text)
        elif isinstance(event, ev.Notice | ev.SavingChanged):
            self._parts.events.publish(event)

    def _note_change(self, event: ev.Event) -> None:
        if isinstance(event, ToolsChanged):
            self._may_have_changed.set()
