"""One plugin as a toolset."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from toolchat.core.errors import CallError
from toolchat.core.events import Media
from toolchat.core.tools import Json, Namespace, ToolSpec
from toolchat.core.toolset import CallContext, ToolResult, ValidatedCall
from toolchat.sdk.api import CUSTOM_INPUT, Grammar, Preview
from toolchat.sdk.protocol import Invocation, Returned, Run, ShowPreview, Validate, Validated
from toolchat.toolsets.plugins.folder import Plugin, is_namespace_name
from toolchat.toolsets.plugins.grammar import check_input, find_grammar_problem
from toolchat.toolsets.plugins.host import PluginHost
from toolchat.toolsets.plugins.process import HostEndedError, HostProcess, timeout_error
from toolchat.util.log import ErrorLog
from toolchat.util.text import repair_surrogates

# Validating a call, or previewing it, may take this long.
MAX_CHECK_SECONDS = 20


class PluginToolset:
    """Passes a plugin's calls to its host. `Toolset` says what each method guarantees."""

    def __init__(self, plugin: Plugin, host: PluginHost, log: ErrorLog) -> None:
        self._plugin = plugin
        self._host = host
        self._log = log
        self._namespace = Namespace(
            name=plugin.name,
            kind="shipped" if plugin.folder.shipped else "plugin",
            source=str(plugin.path),
        )

    @property
    def namespace(self) -> Namespace:
        return self._namespace

    async def load(self) -> None:
        try:
            self._namespace = await self._describe()
        except CallError as error:
            self._fail(str(error), error.debug)
        except Exception as error:
            self._fail(await asyncio.to_thread(self._log.report, error))

    async def close(self) -> None:
        await self._host.remove(self._plugin)

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        process = await self._find_process(spec)
        request = Validate(spec.name, arguments)
        response = await process.request(request, Validated, MAX_CHECK_SECONDS)
        if spec.grammar is not None:
            await _check_grammar(spec.grammar, arguments)
        validated = response.reply
        return ValidatedCall(spec, arguments, validated.canonical_arguments, validated.resources)

    async def preview(self, call: ValidatedCall, context: CallContext) -> Preview | None:
        if not call.spec.has_preview:
            return None
        process = await self._find_process(call.spec)
        request = ShowPreview(_to_invocation(call, context))
        response = await process.request(request, Preview, MAX_CHECK_SECONDS)
        return response.reply

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: Callable[[str], None],
    ) -> ToolResult:
        try:
            return await self._run_once(call, context, on_progress)
        except HostEndedError as error:
            if error.was_alone or call.spec.effect != "read":
                raise
        # One of several reads crashed the process. Reads are safe to run again, and alone each
        # shows whether it was the one.
        async with self._host.retrying:
            return await self._run_once(call, context, on_progress)

    async def _describe(self) -> Namespace:
        if not is_namespace_name(self._plugin.name):
            raise CallError(
                "its name must start with a letter, "
                "and hold only ASCII letters, digits, - and single _"
            )
        loaded = await self._host.ensure_loaded(self._plugin)

        tools = []
        broken_tools = []
        problems = []
        for spec in loaded.tools:
            problem = await self._find_grammar_problem(spec)
            if problem is None:
                tools.append(spec)
            else:  # It can still be described, so lint can say more about it.
                broken_tools.append(spec)
                problems.append(f"{spec.name}: {problem}")

        return replace(
            self._namespace,
            state="ready",
            description=loaded.description,
            tools=tools,
            broken_tools=broken_tools,
            error="; ".join(problems),
            debug=loaded.printed,
        )

    async def _find_grammar_problem(self, spec: ToolSpec) -> str | None:
        # The tests compile the shipped grammars, which spares most sessions a 4 MB library.
        if spec.grammar is None or self._plugin.folder.shipped:
            return None
        return await asyncio.to_thread(find_grammar_problem, spec.grammar)

    def _fail(self, error: str, debug: str = "") -> None:
        self._namespace = replace(self._namespace, state="failed", error=error, debug=debug)

    async def _find_process(self, spec: ToolSpec) -> HostProcess:
        """Return a process that has the tool exactly as the model was told of it."""
        loaded = await self._host.ensure_loaded(self._plugin)
        if spec not in loaded.tools:
            raise CallError(f"{spec.name} was changed on disk after it was offered; call it again")
        return loaded.process

    async def _run_once(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: Callable[[str], None],
    ) -> ToolResult:
        process = await self._find_process(call.spec)
        request = Run(_to_invocation(call, context))
        response = await process.request(request, Returned, call.spec.timeout, on_progress)
        returned = response.reply
        media = [Media(each.media_type, each.base64, each.name) for each in returned.attachments]
        return ToolResult(repair_surrogates(returned.text), media, response.printed)


async def _check_grammar(grammar: Grammar, arguments: Json) -> None:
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
        arguments=call.arguments,
        resources=call.resources,
        settings=context.settings,
        result_chars=context.result_chars,
        sandbox=context.sandbox,
        denied_paths=context.denied_paths,
        withheld_variables=context.withheld_variables,
    )
