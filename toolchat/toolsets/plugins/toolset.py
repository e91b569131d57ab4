"""One plugin as a toolset."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall
from toolchat.sdk.api import Preview
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.grammar import find_grammar_problem
from toolchat.toolsets.plugins.host import LoadedPlugin, PluginHost
from toolchat.toolsets.plugins.problems import check_name, describe_skipped, explain_emptiness
from toolchat.toolsets.plugins.replies import PluginContents, to_contents
from toolchat.toolsets.plugins.shipped import read_record
from toolchat.util.log import ErrorLog

if TYPE_CHECKING:
    from toolchat.toolsets.plugins.calls import PluginCalls


class PluginToolset:
    """Describes a plugin and passes its calls on. `LoadableToolset` has the guarantees."""

    def __init__(self, plugin: Plugin, host: PluginHost, log: ErrorLog) -> None:
        self._plugin = plugin
        self._host = host
        self._log = log
        self._single_thread = False
        self._calls: PluginCalls | None = None
        self._imports = host.imports_of(plugin)
        self._preparing: asyncio.Task[None] | None = None
        self._namespace = Namespace(
            name=plugin.name,
            kind="shipped" if plugin.folder.shipped else "plugin",
            source=str(plugin.path),
            python=str(host.environment.python or ""),
        )

    @property
    def namespace(self) -> Namespace:
        return self._namespace

    def is_stale(self) -> bool:
        """Tell whether loading it again would run other code. This blocks."""
        if self._plugin.folder.shipped:
            return False
        # One that works is left alone: libraries try many optional imports.
        if self._namespace.state == "failed" and self._imports.has_gained_module():
            return True
        return self._imports.has_changed_file(self._host.environment.workspace)

    def list_watched(self) -> list[Path]:
        """List the places where a change can make it stale."""
        if self._plugin.folder.shipped:
            return []
        places = self._imports.files
        if self._namespace.state == "failed":
            # A package that is being installed is found at the next turn, and by then it is whole.
            folders = {*self._imports.roots, *(file.parent for file in places)}
            places += [place for place in self._imports.missing if place.parent in folders]
        return places

    async def load(self) -> None:
        try:
            await self._load()
        except CallError as error:
            self._fail(str(error), error.debug)
        except Exception as error:
            self._fail(await asyncio.to_thread(self._log.report, error))

    def prepare(self) -> None:
        """Have the host start now if it is not running, since a call is on its way."""
        if self._preparing is None or self._preparing.done():
            self._preparing = asyncio.create_task(self._start_host())

    async def close(self) -> None:
        if self._preparing is not None:
            self._preparing.cancel()
        await self._host.remove(self._plugin)

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        calls = await self._open_calls()
        return await calls.validate(spec, arguments)

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        calls = await self._open_calls()
        return await calls.preview(call, context)

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        calls = await self._open_calls()
        return await calls.run(call, context, on_progress)

    async def _open_calls(self) -> "PluginCalls":
        """A chat in which no plugin is called imports nothing of how to speak to a host."""
        if self._calls is None:
            await asyncio.to_thread(import_module, "toolchat.toolsets.plugins.calls")
        from toolchat.toolsets.plugins.calls import PluginCalls

        if self._calls is None:  # Another call may have come first meanwhile.
            self._calls = PluginCalls(
                self._plugin, self._host, self._correct_record, single_thread=self._single_thread
            )
        return self._calls

    async def _start_host(self) -> None:
        with suppress(CallError):  # The call itself tries again, and reports the failure.
            await self._host.ensure_loaded(self._plugin)

    async def _correct_record(self, loaded: LoadedPlugin) -> None:
        """The user's own plugin is reloaded when it differs, but a shipped one is never stale."""
        if self._plugin.folder.shipped:
            await self._adopt(loaded.contents, loaded.printed)

    async def _load(self) -> None:
        check_name(self._plugin)
        record = await asyncio.to_thread(read_record, self._plugin)
        if record is not None:
            await self._adopt(to_contents(record, self._plugin.name))
            return
        loaded = await self._host.ensure_loaded(self._plugin)
        await self._adopt(loaded.contents, loaded.printed)

    async def _adopt(self, contents: PluginContents, printed: str = "") -> None:
        self._single_thread = contents.single_thread
        tools = []
        broken_tools = []
        problems = list(map(describe_skipped, contents.skipped))
        for spec in contents.tools:
            problem = await self._find_grammar_problem(spec)
            if problem is None:
                tools.append(spec)
            else:  # It can still be described, so lint can say more about it.
                broken_tools.append(spec)
                problems.append(f"{spec.name}: {problem}")
        if not tools and not problems:
            problems.append(explain_emptiness(self._plugin, contents.other_functions))

        self._namespace = replace(
            self._namespace,
            state="ready",
            description=contents.description,
            tools=tools,
            broken_tools=broken_tools,
            skipped=contents.skipped,
            error=";\n  ".join(problems),
            debug=printed,
        )

    async def _find_grammar_problem(self, spec: ToolSpec) -> str | None:
        # The tests compile the shipped grammars, which spares most sessions a 4 MB library.
        if spec.grammar is None or self._plugin.folder.shipped:
            return None
        return await asyncio.to_thread(find_grammar_problem, spec.grammar)

    def _fail(self, error: str, debug: str = "") -> None:
        self._namespace = replace(self._namespace, state="failed", error=error, debug=debug)
