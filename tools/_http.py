"""GET for the shipped tools, through the user's proxy where that makes sense."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import toolchat

# Libraries are imported where they are used: every start loads the plugins, and few call them.
if TYPE_CHECKING:
    import httpx2

# Wikipedia and others refuse a library's default name, and ask a client to give its own.
_HEADERS = {"User-Agent": f"toolchat/{toolchat.__version__} (a tool call from a terminal chat)"}


@contextmanager
def get(url: "httpx2.URL | str", **options: Any) -> Iterator["httpx2.Response"]:
    """Stream a response. Every failure is one of httpx2's."""
    import httpx2

    try:
        client = _make_client(httpx2.URL(url))
    except OSError as error:
        raise httpx2.ConnectError(f"SSL_CERT_FILE cannot be loaded: {error}") from None
    with client, client.stream("GET", url, headers=_HEADERS, **options) as response:
        yield response


def _make_client(url: "httpx2.URL") -> "httpx2.Client":
    import httpx2

    # A client that is given a transport reads no proxy from the environment.
    if _is_loopback(url.host):
        return httpx2.Client(transport=httpx2.HTTPTransport())
    try:
        return httpx2.Client()
    except (ValueError, httpx2.InvalidURL):
        # httpx2 refuses a variable that it cannot read, even one that this address does not need.
        return httpx2.Client(transport=_make_transport(url))


def _make_transport(url: "httpx2.URL") -> "httpx2.HTTPTransport":
    from urllib.request import getproxies, proxy_bypass

    import httpx2

    proxies = getproxies()
    kind = url.scheme if url.scheme in proxies else "all"
    if kind not in proxies or proxy_bypass(url.netloc.decode()):
        return httpx2.HTTPTransport()

    # GNOME writes SOCKS 5 as socks://.
    proxy = proxies[kind].replace("socks://", "socks5://", 1)
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    try:
        return httpx2.HTTPTransport(proxy=proxy)
    except (ValueError, httpx2.InvalidURL):
        raise httpx2.ProxyError(f"{kind.upper()}_PROXY holds no usable proxy") from None


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
