"""Listens on loopback, and chooses for each request whether it is passed on, held or refused."""

import traceback
from typing import TYPE_CHECKING

from aiohttp import web

from toolchat.tap.relay import messages as m
from toolchat.tap.relay.answers import cut_connection, drop_added_headers, make_error
from toolchat.tap.relay.exchange import Exchange, read_request
from toolchat.tap.relay.headers import copy_end_to_end
from toolchat.tap.relay.holding import HeldExchange
from toolchat.tap.relay.passing import pass_on
from toolchat.tap.relay.reporter import Reporter
from toolchat.tap.relay.routes import Provider, Router
from toolchat.tap.relay.upstream import MAX_HEADER_BYTES, MAX_HEADERS, Upstream
from toolchat.tap.relay.websocket import asks_for_websocket, pass_websocket
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from toolchat.config.schema import Api

_BACKLOG = 1024
# aiohttp takes zero to mean that it should wait for ever.
_SHUTDOWN_SECONDS = 0.01


class Server:
    def __init__(
        self,
        upstreams: dict[Provider, Upstream],
        reporter: Reporter,
        *,
        is_gated: bool,
    ) -> None:
        self._upstreams = upstreams
        self._reporter = reporter
        self._is_gated = is_gated
        self._router = Router()
        self._held: dict[int, HeldExchange] = {}
        application = web.Application()
        application.router.add_route("*", "/{path:(?s:.*)}", self._handle)
        application.on_response_prepare.append(drop_added_headers)
        self._runner = web.AppRunner(
            application,
            access_log=None,
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=_SHUTDOWN_SECONDS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    async def start(self) -> dict[str, str]:
        """Return the variables that point a program here."""
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=_BACKLOG).start()
        return self._router.list_variables(port=self._runner.addresses[0][1])

    async def close(self) -> None:
        await self._runner.cleanup()

    def obey(self, command: m.Command) -> None:
        if command.flow_id in self._held:
            self._held[command.flow_id].commands.put_nowait(command)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        self._reporter.count_request()
        try:
            return await self._answer(request)
        except (ConnectionError, web.RequestPayloadError):
            return cut_connection(request)
        except web.HTTPException:
            raise
        except Exception:
            self._reporter.tell(m.Faulted(traceback.format_exc()))
            return cut_connection(request)

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if "origin" in request.headers:
            return self._refuse(403, "A request with an Origin header, as from a page, is refused.")
        route = self._router.find(request.raw_path)
        if route is None:
            return self._refuse(
                404,
                "A request was not below the relay's address, which is new at each launch. "
                "Use OPENAI_BASE_URL or ANTHROPIC_BASE_URL whole.",
            )

        headers = copy_end_to_end(request.raw_headers)
        exchange = Exchange(request, headers, route, self._upstreams[route.provider])
        api = route.api
        if asks_for_websocket(request):
            if self._is_gated or api is not None:
                return self._refuse(426, "The tap cannot read a WebSocket, and asks for HTTP.")
            return await pass_websocket(exchange, self._reporter)
        if request.method != "POST":
            api = None
        if self._is_gated and api is not None:
            return await self._hold(exchange, api)
        if self._is_gated and not route.is_harmless(request.method):
            return self._refuse(
                403,
                f"{request.method} {one_line(route.path, 200)} could carry a call past the gate, "
                "so it is refused. It passes without --deny and --ask.",
            )
        return await pass_on(exchange, api, self._reporter, is_gated=self._is_gated)

    async def _hold(self, exchange: Exchange, api: "Api") -> web.StreamResponse:
        limits = self._reporter.limits
        body = await read_request(exchange.request, limits.body_bytes)
        if len(body) > limits.body_bytes:
            return self._refuse(413, f"{limits.describe_excess('A request')} {m.REFUSED}")
        held = HeldExchange(exchange, api, body, self._reporter)
        self._held[held.flow_id] = held
        try:
            return await held.run()
        finally:
            del self._held[held.flow_id]

    def _refuse(self, status: int, message: str) -> web.Response:
        self._reporter.warn(message)
        return make_error(status, message)
