"""One plugin as a toolset."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, UrlCheck, ValidatedCall
from toolchat.sdk.api import CUSTOM_INPUT, Grammar, Preview
from toolchat.sdk.exact_json import write_json
from toolchat.sdk.protocol import (
    Invocation,
    Request,
    Returned,
    Run,
    ShowPreview,
    Validate,
    Validated,
)
from toolchat.toolsets.errors import DisturbedError
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.grammar import check_input, find_grammar_problem
from toolchat.toolsets.plugins.host import PluginHost
from toolchat.toolsets.plugins.problems import check_name, describe_skipped, explain_emptiness
from toolchat.toolsets.plugins.process import ReplyT, Response
from toolchat.toolsets.plugins.replies import PluginContents, to_contents, to_preview, to_result
from toolchat.toolsets.plugins.requests import timeout_error
from toolchat.toolsets.plugins.shipped import read_record
from toolchat.util.log import ErrorLog

# Validating a call, or previewing it, may take this long.
MAX_CHECK_SECONDS = 20


class PluginToolset:
    """Passes a plugin's calls to its host. `Toolset` says what each method guarantees."""

    def __init__(self, plugin: Plugin, host: PluginHost, log: ErrorLog) -> None:
        self._plugin = plugin
        self._host = host
        self._log = log
        self._turn: AbstractAsyncContextManager[None] = nullcontext()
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
        if spec.exact_parameters is not None:  # It has no types that the host could check.
            await asyncio.to_thread(_check_schema, spec.exact_parameters, arguments)
        request = Validate(spec.name, write_json(arguments))
        response = await self._ask(spec, request, Validated, MAX_CHECK_SECONDS)
        if spec.grammar is not None:
            await check_grammar(spec.grammar, arguments)
        return ValidatedCall(spec, arguments, **vars(response.reply))

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        if not call.spec.has_preview:
            return None
        request = ShowPreview(_to_invocation(call, context))
        response = await self._ask(call.spec, request, Preview, MAX_CHECK_SECONDS)
        return to_preview(response.reply)

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        if not self._plugin.folder.shipped:
            await self._host.retire_if_stale()
        request = Run(_to_invocation(call, context))
        response = await self._ask(
            call.spec,
            request,
            Returned,
            call.spec.timeout,
            on_progress,
            context.check_url,
            context.show_output,
        )
        return to_result(response.reply, response.printed)

    async def _load(self) -> None:
        check_name(self._plugin)
        record = await asyncio.to_thread(read_record, self._plugin)
        if record is not None:
            await self._adopt(to_contents(record, self._plugin.name))
            return
        loaded = await self._host.ensure_loaded(self._plugin)
        await self._adopt(loaded.contents, loaded.printed)

    async def _start_host(self) -> None:
        with suppress(CallError):  # The call itself tries again, and reports the failure.
            await self._host.ensure_loaded(self._plugin)

    async def _adopt(self, contents: PluginContents, printed: str = "") -> None:
        if contents.single_thread:  # A call that waits here has no clock, and is free to cancel.
            self._turn = asyncio.Lock()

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

    async def _ask(
        self,
        spec: ToolSpec,
        request: Request,
        reply_type: type[ReplyT],
        seconds: float,
        on_progress: ProgressHandler | None = None,
        check_url: UrlCheck | None = None,
        on_output: Callable[[str], None] | None = None,
    ) -> Response[ReplyT]:
        """Ask the shared host, and a spare one if a neighbour may have spoilt the answer."""
        can_repeat = spec.effect == "read" or not isinstance(request, Run)

        async def ask(host: PluginHost) -> Response[ReplyT]:
            loaded = await host.ensure_loaded(self._plugin)
            if spec not in loaded.contents.tools:  # The model must have been told of exactly this.
                if self._plugin.folder.shipped:  # No reload would mend a record that is wrong.
                    await self._adopt(loaded.contents, loaded.printed)
                raise CallError(
                    f"{spec.name} was changed on disk after it was offered; call it again"
                )
            return await loaded.process.request(
                request,
                reply_type,
                seconds,
                can_repeat=can_repeat,
                on_progress=on_progress,
                check_url=check_url,
                on_output=on_output,
            )

        async with self._turn:
            try:
                return await ask(self._host)
            except DisturbedError:
                if not can_repeat:
                    raise
            async with self._host.spare() as spare:
                return await ask(spare)


def _check_schema(schema: Json, arguments: Json) -> None:
    from toolchat.toolsets.schemas.validation import check_arguments  # jsonschema is slow.

    check_arguments(schema, arguments)


async def check_grammar(grammar: Grammar, arguments: Json) -> None:
    text = arguments.get(CUSTOM_INPUT, "")
    if not isinstance(text, str):
        raise CallError(f"{CUSTOM_INPUT}: Input should be a valid string")
    try:
        async with asyncio.timeout(MAX_CHECK_SECONDS):
            await check_input(grammar, text)
    except TimeoutError:
        raise timeout_error(MAX_CHECK_SECONDS) from None


def _to_invocation(call: ValidatedCall, context: CallContext) -> Invocation:
    return Invocation(
        tool=call.spec.name,
        arguments=write_json(call.arguments),
        resources=call.resources,
        settings=context.settings,
        result_chars=context.result_chars,
        sandbox=context.sandbox,
        denied_paths=context.denied_paths,
        withheld_variables=context.withheld_variables,
    )
