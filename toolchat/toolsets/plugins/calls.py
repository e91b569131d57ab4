"""Passes the calls of one plugin to its host."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, UrlCheck, ValidatedCall
from toolchat.sdk.api import Preview
from toolchat.sdk.exact_json import write_json
from toolchat.sdk.messages import (
    Invocation,
    Request,
    Returned,
    Run,
    ShowPreview,
    Validate,
    Validated,
)
from toolchat.toolsets.errors import MAX_CHECK_SECONDS, DisturbedError
from toolchat.toolsets.media import create_media
from toolchat.toolsets.plugins.folder import Plugin
from toolchat.toolsets.plugins.grammar import check_grammar
from toolchat.toolsets.plugins.host import LoadedPlugin, PluginHost
from toolchat.toolsets.plugins.process import ReplyT, Response
from toolchat.toolsets.plugins.replies import to_text
from toolchat.toolsets.plugins.shipped import drop_wording


class PluginCalls:
    """`Toolset` says what each method guarantees."""

    def __init__(
        self,
        plugin: Plugin,
        host: PluginHost,
        on_difference: Callable[[LoadedPlugin], Awaitable[None]],
        *,
        single_thread: bool,
    ) -> None:
        """`on_difference` hears of a host whose tool is not the one that was offered."""
        self._plugin = plugin
        self._host = host
        self._on_difference = on_difference
        # A call that waits for its turn here has no clock, and is cancelled for free.
        self._turn = asyncio.Lock() if single_thread else nullcontext()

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
        return _to_preview(response.reply)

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
        return _to_result(response.reply, response.printed)

    def _is_offered_tool(self, spec: ToolSpec, loaded: LoadedPlugin) -> bool:
        """The model must have been told of exactly the tool that would run."""
        if self._plugin.folder.shipped:
            return drop_wording(spec) in map(drop_wording, loaded.contents.tools)
        return spec in loaded.contents.tools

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
            if not self._is_offered_tool(spec, loaded):
                await self._on_difference(loaded)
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


def _to_preview(preview: Preview) -> Preview:
    return Preview(to_text(preview.text), to_text(preview.language), to_text(preview.note))


def _to_result(returned: Returned, printed: str) -> ToolResult:
    try:
        media = [
            create_media(each.media_type, each.base64, each.name) for each in returned.attachments
        ]
    except ValueError as error:
        raise CallError(f"the tool ran, but its attachment is unusable: {error}", printed) from None
    text = to_text(returned.text) if returned.text.strip() else "(empty)"
    return ToolResult(text, media, printed, to_text(returned.outcome))
