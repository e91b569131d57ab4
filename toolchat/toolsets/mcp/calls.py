"""Makes the calls to one server, so that one that is stuck or fatal does not cost the others."""

import asyncio

import mcp
from mcp.types import CallToolResult
from pydantic import ValidationError

from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, ValidatedCall
from toolchat.sdk.protocol import MAX_PROGRESS_CHARS
from toolchat.toolsets.errors import TIMED_OUT, DisturbedError
from toolchat.toolsets.mcp.connection import Connection
from toolchat.toolsets.mcp.errors import describe_error
from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.util.text import repair_surrogates

# A server that takes longer to list its tools, after a call was given up, is stuck in that call.
MAX_PROBE_SECONDS = 2


class Caller:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._in_flight: list[ValidatedCall] = []
        self._given_up_count = 0
        self._may_be_stuck = False
        self._probing = asyncio.Lock()
        self._retrying = asyncio.Lock()

    async def call(self, call: ValidatedCall, on_progress: ProgressHandler) -> CallToolResult:
        """Return the server's reply, or raise CallError. Only a read is ever sent twice."""
        try:
            return await self._call_once(call, on_progress)
        except DisturbedError:
            if call.spec.effect != "read":
                raise
        async with self._retrying:
            return await self._call_once(call, on_progress)

    async def _call_once(
        self,
        call: ValidatedCall,
        on_progress: ProgressHandler,
    ) -> CallToolResult:
        client = await self._open_working_client()
        tool = self._connection.find_tool(call.spec.name)
        if client is None or tool is None:
            reason = self._connection.namespace.error or "it dropped this tool"
            raise CallError(f"the MCP server is unavailable: {reason}")

        async def report(progress: float, total: float | None, message: str | None) -> None:
            text = message or _format_progress(progress, total)
            on_progress(repair_surrogates(text[-MAX_PROGRESS_CHARS:]))

        given_up_before = self._given_up_count
        self._in_flight.append(call)
        try:
            async with asyncio.timeout(call.spec.timeout) as timeout:
                with self._connection.elicitor.attending(timeout):
                    return await client.call_tool(
                        tool.remote_name,
                        call.arguments,
                        progress_callback=report,
                    )
        except asyncio.CancelledError:
            self._note_giving_up()
            raise
        except Exception as error:
            was_first = self._in_flight[0] is call and self._given_up_count == given_up_before
            was_alone = was_first and len(self._in_flight) == 1
            failure = error
        finally:
            self._in_flight.remove(call)
        raise await self._explain(failure, call, client, was_first=was_first, was_alone=was_alone)

    async def _explain(
        self,
        error: Exception,
        call: ValidatedCall,
        client: mcp.Client,
        *,
        was_first: bool,
        was_alone: bool,
    ) -> CallError:
        """A call can have waited for an earlier one, or for any that stalls the server."""
        if isinstance(error, TimeoutError):
            self._note_giving_up()
            message = f"timed out after {call.spec.timeout:g} s; the server may still carry it out"
            if was_alone or (was_first and await _is_answering(client)):
                return CallError(message, outcome=TIMED_OUT)
            return DisturbedError(message, outcome=TIMED_OUT)

        name = self._connection.namespace.name
        refusal = explain_refusal(error, name)
        if refusal is not None:
            return CallError(refusal)
        message = f"the MCP server failed: {describe_error(error, name)}"
        if not _is_connection_lost(error):
            return CallError(message)
        self._note_giving_up()
        await self._connection.drop(client)  # The next call reconnects.
        return CallError(message) if was_alone else DisturbedError(message)

    def _note_giving_up(self) -> None:
        self._given_up_count += 1
        self._may_be_stuck = True

    async def _open_working_client(self) -> mcp.Client | None:
        """Start the server again if it is stuck, but never under a change that is in flight."""
        async with self._probing:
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
        return not _is_connection_lost(error)
    return True


def _format_progress(progress: float, total: float | None) -> str:
    if total:
        return f"{progress:g} of {total:g}"
    return f"{progress:g}"


def _is_connection_lost(error: Exception) -> bool:
    """Tell a broken connection from an error, or a malformed result, that a server has sent."""
    if isinstance(error, mcp.ConnectionClosedError):
        return True
    return not isinstance(error, mcp.MCPError | ValidationError)
