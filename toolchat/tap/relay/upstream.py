"""Sends a request on as it is: no header added, no redirect followed, no retry, no time limit."""

import base64
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager

import aiohttp
import httpx2
from yarl import URL

from toolchat.tap.relay.headers import Headers, list_secrets
from toolchat.tap.relay.routes import Route
from toolchat.tap.relay.sockets import open_socket
from toolchat.util.network.certificates import Certificates
from toolchat.util.network.failures import explain_failure
from toolchat.util.network.proxies import Proxy, choose_proxy
from toolchat.util.urls import list_query_secrets, mask_url, with_query

MAX_HEADER_BYTES = 256 * 1024
MAX_HEADERS = 1000

_AUTOMATIC_HEADERS = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
# Servers commonly close an idle connection after five seconds, and nothing may be sent twice.
_IDLE_SECONDS = 4
_SOCKS_PORT = 1080


class UpstreamError(Exception):
    """No reply came. The sentence says why."""

    def __init__(self, message: str, *, was_cut: bool = False) -> None:
        super().__init__(message)
        self.was_cut = was_cut
        """The server took the connection, and then closed it."""


class UpgradeDeclinedError(Exception):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.response = response


class Upstream:
    def __init__(
        self,
        base_url: str,
        variables: Mapping[str, str],
        certificates: Certificates,
    ) -> None:
        """Raise ValueError or InvalidURL for an address that is none."""
        self._base = httpx2.URL(base_url)
        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise ValueError("it must start with http:// or https:// and a host")
        self._origin = f"{self._base.scheme}://{self._base.netloc.decode()}"
        self._path, _, self._query = self._base.raw_path.decode().partition("?")
        self._certificates = certificates
        self._proxy: Proxy | None = None
        # Only one of the two upstreams may ever be used, so a mistake waits for a request.
        self._problem = certificates.problem if self._base.scheme == "https" else ""
        try:
            self._proxy = choose_proxy(self._base, variables)
        except httpx2.ProxyError as error:
            self._problem = str(error)
        self._session = self._open_session()

    async def close(self) -> None:
        await self._session.close()

    def describe(self, route: Route) -> str:
        """Return the address with no key in it."""
        return mask_url(self._locate(route))

    def list_secrets(self, route: Route, headers: Headers) -> tuple[str, ...]:
        found = list_secrets(headers) + list_query_secrets(self._locate(route))
        if self._base.userinfo:
            found += [self._base.password or self._base.username, self._encode_userinfo()]
        return tuple(dict.fromkeys(filter(None, found)))

    async def send(
        self,
        method: str,
        route: Route,
        headers: Headers,
        body: bytes | AsyncIterator[bytes] | None,
    ) -> aiohttp.ClientResponse:
        """Return once the head of the reply has come, or raise UpstreamError."""
        with self._explain_failure():
            return await self._session.request(
                method,
                URL(self._locate(route), encoded=True),
                headers=self._authorize(headers),
                data=body,
                allow_redirects=False,
            )

    async def open_websocket(
        self,
        route: Route,
        headers: Headers,
        protocols: list[str],
    ) -> aiohttp.ClientWebSocketResponse:
        """Raise UpstreamError, or UpgradeDeclinedError with the server's answer."""
        with self._explain_failure():
            return await self._session.ws_connect(
                URL(self._locate(route), encoded=True),
                headers=self._authorize(headers),
                protocols=protocols,
                autoping=False,
                max_msg_size=0,
            )

    def _locate(self, route: Route) -> str:
        own_names = {parameter.partition("=")[0] for parameter in route.query.split("&")}
        parameters = [
            parameter
            for parameter in self._query.split("&")
            if parameter.partition("=")[0] not in own_names
        ]
        query = "&".join(filter(None, [*parameters, route.query]))
        return with_query(self._origin + self._path.rstrip("/") + route.path, query)

    def _authorize(self, headers: Headers) -> Headers:
        """A name and password in the address win over the header, as they do in the SDKs."""
        if self._base.userinfo:
            headers = headers.copy()
            headers["Authorization"] = f"Basic {self._encode_userinfo()}"
        return headers

    def _encode_userinfo(self) -> str:
        return base64.b64encode(f"{self._base.username}:{self._base.password}".encode()).decode()

    def _open_session(self) -> aiohttp.ClientSession:
        proxy = self._proxy
        is_socks = proxy is not None and proxy.url.scheme.startswith("socks")
        if proxy is not None and is_socks:
            connector = self._connect_by_socks(proxy.url)
        else:
            connector = aiohttp.TCPConnector(
                ssl=self._certificates.context,
                limit=0,
                keepalive_timeout=_IDLE_SECONDS,
                socket_factory=open_socket,
            )
        return aiohttp.ClientSession(
            connector=connector,
            proxy=None if proxy is None or is_socks else str(proxy.url),
            middlewares=[self._send_once],
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=_AUTOMATIC_HEADERS,
            auto_decompress=False,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    def _connect_by_socks(self, proxy: httpx2.URL) -> aiohttp.TCPConnector:
        from aiohttp_socks import ProxyConnector

        return ProxyConnector(
            host=proxy.host,
            port=proxy.port or _SOCKS_PORT,
            username=proxy.username or None,
            password=proxy.password or None,
            rdns=True,
            ssl=self._certificates.context,
            limit=0,
            keepalive_timeout=_IDLE_SECONDS,
        )

    async def _send_once(
        self,
        request: aiohttp.ClientRequest,
        send: aiohttp.ClientHandlerType,
    ) -> aiohttp.ClientResponse:
        """aiohttp would repeat a GET after its own errors, and follow a WebSocket's redirect."""
        with self._explain_failure():
            response = await send(request)
        if "upgrade" in request.headers and response.status != 101:
            raise UpgradeDeclinedError(response)
        return response

    @contextmanager
    def _explain_failure(self) -> Iterator[None]:
        if self._problem:
            raise UpstreamError(self._problem)
        try:
            yield
        except (UpstreamError, UpgradeDeclinedError):
            raise
        except Exception as error:  # The errors of aiohttp_socks have no common base.
            failure = _translate(error)
            message = explain_failure(failure, self._base, self._proxy, self._certificates)
            raise UpstreamError(message, was_cut=isinstance(failure, httpx2.ReadError)) from error


def _translate(error: Exception) -> httpx2.TransportError:
    """Return the error that `explain_failure` knows. aiohttp's own words may quote a key."""
    failure: httpx2.TransportError
    match error:
        case aiohttp.ClientConnectorCertificateError():
            failure = httpx2.ConnectError("its certificate is refused")
        case aiohttp.ClientConnectorError(errno=number):
            failure = httpx2.ConnectError(os.strerror(number) if number else "no connection")
        case aiohttp.ClientHttpProxyError(status=status, message=reason):
            failure = httpx2.ProxyError(f"{status} {reason}")
        case aiohttp.ClientResponseError():
            failure = httpx2.RemoteProtocolError("its answer cannot be read")
        case aiohttp.ClientConnectionError():
            failure = httpx2.ReadError("")
        case _:
            failure = httpx2.ConnectError(str(error))
    # aiohttp's errors pose as those of `ssl` that they wrap, but lack their details.
    failure.__cause__ = error.__cause__
    return failure
