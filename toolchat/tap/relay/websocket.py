"""Passes on a WebSocket, message by message and unrecorded."""

import asyncio
from contextlib import suppress

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web
from multidict import CIMultiDict

from toolchat.tap.relay.answers import cut_connection, make_error
from toolchat.tap.relay.exchange import Exchange
from toolchat.tap.relay.passing import pass_reply
from toolchat.tap.relay.reporter import Reporter
from toolchat.tap.relay.upstream import UpgradeDeclinedError, UpstreamError

_Socket = aiohttp.ClientWebSocketResponse | web.WebSocketResponse

_DATA_TYPES = (WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG)


def asks_for_websocket(request: web.Request) -> bool:
    return "websocket" in ",".join(request.headers.getall("upgrade", [])).lower()


async def pass_websocket(exchange: Exchange, reporter: Reporter) -> web.StreamResponse:
    offered = ",".join(exchange.headers.getall("sec-websocket-protocol", []))
    # Each hop has a handshake of its own.
    headers = CIMultiDict(
        (name, value)
        for name, value in exchange.headers.items()
        if not name.lower().startswith("sec-websocket-")
    )
    try:
        server = await exchange.upstream.open_websocket(
            exchange.route, headers, offered.replace(",", " ").split()
        )
    except UpgradeDeclinedError as declined:
        return await pass_reply(exchange, declined.response, reporter)
    except UpstreamError as error:
        reporter.warn(str(error))
        return make_error(502, str(error))

    async with server:
        protocols = [server.protocol] if server.protocol else []
        program = web.WebSocketResponse(protocols=protocols, autoping=False, max_msg_size=0)
        await program.prepare(exchange.request)
        if not await _exchange_messages(program, server):
            return cut_connection(exchange.request)
    return program


async def _exchange_messages(program: _Socket, server: _Socket) -> bool:
    """Return whether the server's side ended with a proper close."""
    sending = asyncio.create_task(_pump(program, server))
    try:
        return await _pump(server, program)
    finally:
        sending.cancel()


async def _pump(source: _Socket, sink: _Socket) -> bool:
    with suppress(ConnectionError):
        while True:
            message = await source.receive()
            if message.type == WSMsgType.TEXT:
                await sink.send_str(message.data)
            elif message.type in _DATA_TYPES:
                await sink.send_frame(bytes(message.data), message.type)
            elif message.type == WSMsgType.CLOSE:
                reason = (message.extra or "").encode()
                await sink.close(code=message.data or WSCloseCode.OK, message=reason)
                return True
            else:
                return message.type == WSMsgType.CLOSING
    return False
