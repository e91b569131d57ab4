"""Transports for httpx2 that choose a proxy for each request, and fail in plain sentences.

By itself, httpx2 sends loopback through a proxy, and cannot make a client at all while any of
the variables holds something that it does not know.
"""

import asyncio
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2

from toolchat.util.network.certificates import Certificates
from toolchat.util.network.chunks import JoiningTransport
from toolchat.util.network.failures import explain_failure
from toolchat.util.network.proxies import Proxy, choose_proxy


class _Way(NamedTuple):
    """Requests that go the same way share a pool of connections."""

    proxy: Proxy | None
    has_tls: bool


class _Router:
    def __init__(self, variables: Mapping[str, str], certificates: Certificates) -> None:
        self._variables = variables
        self._certificates = certificates

    @contextmanager
    def _route(self, request: httpx2.Request) -> Iterator[_Way]:
        """Give the request's way. A failure keeps its type, and gets better words."""
        if request.url.scheme == "https" and self._certificates.problem:
            raise httpx2.ConnectError(self._certificates.problem)
        proxy = choose_proxy(request.url, self._variables)
        try:
            yield _Way(proxy, has_tls=request.url.scheme == "https")
        except httpx2.TransportError as error:
            explanation = explain_failure(error, request.url, proxy, self._certificates)
            raise type(error)(explanation) from error

    def _list_options(self, way: _Way) -> dict[str, Any]:
        """This blocks while it loads certificates."""
        # httpx2 wants a context even for plain HTTP. An empty one is free, and trusts nobody.
        options: dict[str, Any] = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}
        if way.has_tls:
            options["verify"] = self._certificates.context
        if way.proxy is not None:
            proxy_tls = self._certificates.context if way.proxy.url.scheme == "https" else None
            options["proxy"] = httpx2.Proxy(way.proxy.url, ssl_context=proxy_tls)
        return options


class AsyncRoutedTransport(_Router, httpx2.AsyncBaseTransport):
    """Give this to an AsyncClient as its `transport`."""

    def __init__(self, variables: Mapping[str, str], certificates: Certificates) -> None:
        super().__init__(variables, certificates)
        self._pools: dict[_Way, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        with self._route(request) as way:
            if way not in self._pools:
                options = await asyncio.to_thread(self._list_options, way)
                self._pools.setdefault(way, JoiningTransport(**options))
            return await self._pools[way].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


class RoutedTransport(_Router, httpx2.BaseTransport):
    """Give this to a Client as its `transport`."""

    def __init__(self, variables: Mapping[str, str], certificates: Certificates) -> None:
        super().__init__(variables, certificates)
        self._pools: dict[_Way, httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        with self._route(request) as way:
            if way not in self._pools:
                self._pools[way] = httpx2.HTTPTransport(**self._list_options(way))
            return self._pools[way].handle_request(request)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
