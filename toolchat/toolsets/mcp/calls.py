"""Makes the calls to one server, and starts it again when one has left it stuck or dead."""

import asyncio

import mcp
from mcp.types import CONNECTION_CLOSED, PARSE_ERROR, CallToolResult
from pydantic import ValidationError

from toolchat.core.definitions import describe_definition, list_changes
from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, ValidatedCall
from toolchat.sdk.protocol import MAX_PROGRESS_CHARS, MAX_RESULT_CHARS
from toolchat.toolsets.errors import TIMED_OUT
from toolchat.toolsets.mcp.connection import Connection
from toolchat.toolsets.mcp.errors import (
    HttpError,
    is_connection_lost,
    is_session_expired,
    needs_old_protocol,
    was_not_delivered,
)
from toolchat.toolsets.mcp.frames import sending_for
from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.toolsets.mcp.traffic import CallTraffic, TrafficHandler
from toolchat.util.text import head_and_tail, repair_surrogates, to_json

# A server that takes longer to list its tools, after a call was given up, is stuck in that call.
MAX_PROBE_SECONDS = 2

_UNKNOWN_OUTCOME = "The call's outcome is unknown, and it was not sent again"
_STOPPED_AT_QUESTION = (
    "the call stopped at a question for the user, which the server cannot ask on the 2026 "
    "protocol. What it did until then is not undone. It can ask in a later turn of this chat, "
    'and always if its entry has "protocol": "legacy"'
)


class _ResendableError(CallError):
    """The server refused the call for a cause that is gone, or the user wants it run again."""


class Caller:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._in_flight: list[ValidatedCall] = []
        self._is_idle = asyncio.Event()
        self._given_up_count = 0
        self._may_be_stuck = False
        self._outdated: mcp.Client | None = None  # This is replaced once no call uses it.
        self._opening = asyncio.Lock()

    async def call(
        self,
        call: ValidatedCall,
        on_progress: ProgressHandler,
        show_traffic: TrafficHandler | None,
    ) -> CallToolResult:
        """Return the server's reply, or raise CallError. Only the user can have it run twice."""
        with self._connection.traffic.capture(show_traffic) as traffic:
            try:
                return await self._call_once(call, on_progress, traffic)
            except _ResendableError:
                return await self._call_once(call, on_progress, traffic)
            finally:
                if self._connection.process is not None:
                    await self._connection.process.catch_up()

    async def _call_once(
        self,
        call: ValidatedCall,
        on_progress: ProgressHandler,
        traffic: CallTraffic,
    ) -> CallToolResult:
        client = await self._open_working_client()
        tool = self._connection.find_tool(call.spec.name)
        if client is None or tool is None:
            reason = self._connection.failure or "it dropped this tool"
            last_words = self._connection.namespace.debug
            message = f"the MCP server is unavailable: {reason}"
            raise CallError(message, last_words, did_not_run=True)
        # A new process or session may define the tool otherwise than the gate saw it.
        if list_changes(describe_definition(call.spec), describe_definition(tool.spec)):
            message = f"not run: {call.spec.name} was changed after it was offered. Call it again"
            raise CallError(message, did_not_run=True)

        async def report(progress: float, total: float | None, message: str | None) -> None:
            text = message or _format_progress(progress, total)
            on_progress(repair_surrogates(text[-MAX_PROGRESS_CHARS:]))

        given_up_before = self._given_up_count
        self._in_flight.append(call)
        self._is_idle.clear()
        try:
            async with asyncio.timeout(call.spec.timeout) as timeout:
                with self._connection.elicitor.attending(timeout), sending_for(traffic):
                    return await client.call_tool(
                        tool.remote_name,
                        call.arguments,
                        progress_callback=report,
                    )
        except asyncio.CancelledError:
            self._note_giving_up()
            raise
        except Exception as error:
            was_alone = len(self._in_flight) == 1 and self._given_up_count == given_up_before
            failure = error
        finally:
            self._in_flight.remove(call)
            if not self._in_flight:
                self._is_idle.set()
        raise await self._explain(failure, call, client, was_alone=was_alone)

    async def _explain(
        self,
        error: Exception,
        call: ValidatedCall,
        client: mcp.Client,
        *,
        was_alone: bool,
    ) -> CallError:
        refusal = explain_refusal(error)
        if refusal is not None:
            return CallError(refusal)
        if await self._connection.elicitor.offer_required_visit(error):
            message = "the server refused the call until the user has visited a web page"
            return _ResendableError(message, did_not_run=True)
        unknown = _UNKNOWN_OUTCOME
        if not was_alone:
            unknown += ". Another call to the same server may be the cause"
        if isinstance(error, TimeoutError):
            self._note_giving_up()
            message = f"timed out after {call.spec.timeout:g} s; the server may still carry it out"
            return CallError(f"{message}. {unknown}", outcome=TIMED_OUT)

        message = f"the MCP server failed: {self._connection.describe(error).removesuffix('.')}"
        if is_session_expired(error):
            self._outdated = client
            return _ResendableError(f"{message}. The call did not run", did_not_run=True)
        if needs_old_protocol(error) and client.session.initialize_result is None:
            self._connection.use_old_protocol()
            self._outdated = client
            if await self._connection.elicitor.offer_second_run(call.spec.name):
                return _ResendableError(_STOPPED_AT_QUESTION)
            return CallError(_STOPPED_AT_QUESTION)
        debug = ""
        if is_connection_lost(error):
            self._note_giving_up()
            # Over HTTP each of the other calls has a connection of its own, which may be sound.
            if self._connection.process is not None or not self._in_flight:
                await self._connection.drop(client)  # The next call reconnects.
            debug = self._connection.namespace.debug
        if was_not_delivered(error):
            return CallError(f"{message}. The call did not run", did_not_run=True)
        if not _is_reply(error):
            return CallError(f"{message}. {unknown}", debug)
        if isinstance(error, mcp.MCPError):
            return CallError(_write_error_reply(error))
        return CallError(message)

    def _note_giving_up(self) -> None:
        self._given_up_count += 1
        self._may_be_stuck = True

    async def _open_working_client(self) -> mcp.Client | None:
        """Start the server again if it is stuck, but never under a change that is in flight."""
        async with self._opening:
            if self._outdated is not None:
                # Closing sooner would hide from the other calls that they have not run either.
                await self._is_idle.wait()
                await self._connection.drop(self._outdated)
                self._outdated = None
            client = await self._connection.open()
            is_changing = any(call.spec.effect != "read" for call in self._in_flight)
            if client is None or not self._may_be_stuck or is_changing:
                return client
            if not await _is_answering(client):
                await self._connection.drop(client)
            self._may_be_stuck = False
            return await self._connection.open()


async def _is_answering(client: mcp.Client) -> bool:
    # Every version of the protocol can list tools, and even a refusal is an answer.
    try:
        async with asyncio.timeout(MAX_PROBE_SECONDS):
            await client.list_tools(cache_mode="refresh")
    except Exception as error:
        return not (isinstance(error, TimeoutError) or is_connection_lost(error))
    return True


def _format_progress(progress: float, total: float | None) -> str:
    if total:
        return f"{progress:g} of {total:g}"
    return f"{progress:g}"


def _write_error_reply(error: mcp.MCPError) -> str:
    """Give it whole, like any result. The gate masks and cuts it."""
    text = f"the MCP server answered with error {error.code}: {error.message}"
    if error.data is not None:
        text += f"\n{to_json(error.data)}"
    return head_and_tail(repair_surrogates(text), MAX_RESULT_CHARS)


def _is_reply(error: Exception) -> bool:
    """Tell whether the server has answered the call, with an error or a malformed result."""
    if is_connection_lost(error) or isinstance(error, HttpError):
        return False
    if isinstance(error, mcp.MCPError):
        return error.code not in (CONNECTION_CLOSED, PARSE_ERROR)
    return isinstance(error, ValidationError | mcp.InputRequiredRoundsExceededError)
