"""What stands between toolchat and a model's API: a proxy, redirects, and the base URL itself."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import httpx2

from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.providers import wrong_address
from toolchat.providers.error_replies import is_json, is_web_page
from toolchat.providers.refusal import RefusalError
from toolchat.providers.refusal_words import MODEL, WANTS_TLS
from toolchat.util.network.certificates import Certificates
from toolchat.util.network.failures import advise_on_proxy
from toolchat.util.network.proxies import Proxy, choose_proxy
from toolchat.util.urls import MAX_PORT, mask_url

# httpx2 itself takes Authorization away, unless the redirect only adds TLS.
_HEADERS_FOR_ANY_SERVER = (
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "host",
)
# After these, a client must repeat a POST as a GET.
_BODY_DROPPING_REDIRECTS = (301, 302)
_FORBIDDEN = 403
_PROXY_WANTS_PASSWORD = 407
_USUAL_PROXY_STATUSES = (403, 500, 502, 503, 504)


class Route:
    """The way to one base URL."""

    def __init__(
        self,
        base_url: str,
        variables: Mapping[str, str],
        certificates: Certificates,
        lists_models: wrong_address.ListsModels,
    ) -> None:
        self._base_url = base_url
        self._certificates = certificates
        self._lists_models = lists_models
        try:
            self._url = httpx2.URL(base_url)
        except httpx2.InvalidURL as error:
            raise ConfigError(f"Correct the base URL {mask_url(base_url)}: {error}.") from None

        self._proxy: Proxy | None = None
        with suppress(httpx2.ProxyError):  # Each request reports a mistyped one.
            self._proxy = choose_proxy(self._url, variables)

    @property
    def has_proxy(self) -> bool:
        return self._proxy is not None

    @property
    def peer(self) -> str:
        """This names the server, and its proxy if it has one."""
        server = self._url.netloc.decode()
        if self._proxy is None:
            return server
        return f"{server} (through {self._proxy})"

    async def keep_headers_at_home(self, request: httpx2.Request) -> None:
        """As a hook of the client, strip a request that was redirected to another server."""
        if (request.url.port or 0) > MAX_PORT:
            raise ToolchatError(
                f"The server redirects to port {request.url.port}, which is too high."
            )
        if request.url.origin != self._url.origin and not self._only_adds_tls(request.url):
            for name in set(request.headers) - set(_HEADERS_FOR_ANY_SERVER):
                del request.headers[name]

    def _only_adds_tls(self, target: httpx2.URL) -> bool:
        has_usual_ports = self._url.port is None and target.port is None
        return has_usual_ports and target.scheme == "https" and target.host == self._url.host

    async def refuse_redirect_that_drops_body(self, response: httpx2.Response) -> None:
        """As a hook of the client, stop where following would end in a misleading 404 or 405."""
        if response.request.method != "POST" or not response.has_redirect_location:
            return
        if response.status_code in _BODY_DROPPING_REDIRECTS:
            target = response.headers["location"]
            with suppress(httpx2.InvalidURL, ValueError):
                target = str(response.url.join(target))
            path = response.url.path.removeprefix(self._url.path.rstrip("/"))
            refusal = RefusalError(response.status_code, response.reason_phrase, body="")
            refusal.route_remedy = wrong_address.advise_on_redirect(self._base_url, path, target)
            raise refusal

    async def refuse_missing_tls(self, error: BaseException) -> None:
        """Raise ToolchatError if the server has hung up because it wants TLS."""
        has_hung_up = isinstance(
            error, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError
        )
        if not has_hung_up or self._url.scheme != "http" or self.has_proxy:
            return
        context = await asyncio.to_thread(lambda: self._certificates.context)
        if await wrong_address.speaks_tls(self._base_url, context):
            raise ToolchatError(wrong_address.advise_on_tls(self._base_url))

    async def advise_on_path(self, path: str) -> str:
        return await wrong_address.advise_on_path(self._base_url, path, self._lists_models)

    async def add_remedy(self, refusal: RefusalError, response: httpx2.Response, path: str) -> None:
        """Give a refusal its `route_remedy`, unless it is the API's own."""
        refusal.route_remedy = await self._find_remedy(refusal, response, path)

    async def _find_remedy(
        self, refusal: RefusalError, response: httpx2.Response, path: str
    ) -> str:
        is_missing_page = refusal.status == 404 and is_web_page(refusal.body)
        is_wrong_page = response.is_success or is_missing_page or refusal.is_unknown_path
        has_left_server = response.url.origin != self._url.origin

        if (response.history and is_wrong_page) or (has_left_server and refusal.is_access_denied):
            return wrong_address.advise_on_redirect(self._base_url, path, str(response.url))
        if is_wrong_page:
            return await self.advise_on_path(path)
        if refusal.status == 404 and not MODEL.are_in(refusal.message):
            return await wrong_address.advise_if_elsewhere(self._base_url, self._lists_models)
        if self._url.scheme == "http" and WANTS_TLS.are_in(refusal.body):
            return wrong_address.advise_on_tls(self._base_url)
        return self._advise_on_proxy(refusal) or _advise_on_firewall(refusal)

    def _advise_on_proxy(self, refusal: RefusalError) -> str:
        # Inside a tunnel, whatever answers is the server.
        if self._proxy is None or self._url.scheme != "http" or "socks" in self._proxy.url.scheme:
            return ""
        if refusal.status == _PROXY_WANTS_PASSWORD and self._proxy.url.username:
            return f"That came from {self._proxy}, which has refused its name or password."
        if refusal.status == _PROXY_WANTS_PASSWORD:
            return (
                f"That came from {self._proxy}, which wants a password. "
                "Write it like http://name:password@host:3128."
            )
        if refusal.status in _USUAL_PROXY_STATUSES and not is_json(refusal.body):
            remedy = advise_on_proxy(self._url, self._proxy)
            return f"That likely came from {self._proxy}. {remedy}"
        return ""


def _advise_on_firewall(refusal: RefusalError) -> str:
    if refusal.status != _FORBIDDEN or refusal.is_key_refused or not is_web_page(refusal.body):
        return ""
    return (
        "That is a web page, so a firewall or gateway likely stopped the request before the API. "
        "Check the base URL, and whether it wants a header or blocks this network."
    )
