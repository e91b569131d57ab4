"""Chooses the proxy for one address, from the variables that curl and most programs read."""

import ipaddress
import sys
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx2

from toolchat.util.urls import DEFAULT_PORTS, MAX_PORT

_SCHEMES = ("http", "https", "socks5", "socks5h")

_IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class Proxy:
    url: httpx2.URL = field(repr=False)
    source: str
    """This is the variable that names the proxy, as the user spelled it."""

    def __str__(self) -> str:
        # The whole address may hold a password.
        return f"the proxy {self.url.netloc.decode()} in {self.source}"


def choose_proxy(url: httpx2.URL, variables: Mapping[str, str]) -> Proxy | None:
    """Return None for a direct connection. Raise ProxyError if the proxy is needed but mistyped."""
    if is_loopback(url.host):
        return None
    _, exceptions = _read_variable("no_proxy", variables)
    if any(_is_exempt(url, entry) for entry in exceptions.lower().replace(",", " ").split()):
        return None

    for name in (f"{url.scheme}_proxy", "all_proxy"):
        variable, value = _read_variable(name, variables)
        if value:
            return _parse_proxy(value, variable)
    return _find_system_proxy(url)


def is_loopback(host: str) -> bool:
    """Tell whether a host means this machine, which a proxy would take to mean its own."""
    address = _parse_ip(host)
    if address is None:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _read_variable(name: str, variables: Mapping[str, str]) -> tuple[str, str]:
    """Return a variable's spelling and its value. Lower case wins, even if it is empty."""
    if name not in variables:
        name = name.upper()
    return name, variables.get(name, "").strip()


def _find_system_proxy(url: httpx2.URL) -> Proxy | None:
    """Only macOS keeps proxies outside the variables, and they count only if no variable does."""
    if sys.platform == "darwin" and not urllib.request.getproxies_environment():
        value = urllib.request.getproxies().get(url.scheme)
        if value:
            return _parse_proxy(value, "the system's settings")
    return None


def _parse_proxy(value: str, source: str) -> Proxy:
    if "://" not in value:
        value = f"http://{value}"
    try:
        url = httpx2.URL(value)
        # GNOME and some VPN clients write SOCKS 5 like this.
        if url.scheme == "socks":
            url = url.copy_with(scheme="socks5")
        if url.scheme in _SCHEMES and url.host and 0 <= (url.port or 0) <= MAX_PORT:
            return Proxy(url, source)
    except (httpx2.InvalidURL, ValueError):
        pass
    raise httpx2.ProxyError(
        f"{source} holds no proxy that toolchat can use. "
        "Write it like http://host:3128 or socks5://host:1080, or unset it."
    )


def _is_exempt(url: httpx2.URL, entry: str) -> bool:
    """Match one entry of NO_PROXY. One that makes no sense matches nothing."""
    scheme, _, entry = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    pattern, port = _split_port(entry.rstrip("/"))
    if port not in ("", str(url.port or DEFAULT_PORTS.get(url.scheme))):
        return False
    if pattern == "*":
        return True

    address = _parse_ip(url.host)
    if address is not None:
        return _is_in_network(address, pattern)
    domain = pattern.strip("*.")
    return bool(domain) and f".{url.host.rstrip('.')}".endswith(f".{domain}")


def _split_port(entry: str) -> tuple[str, str]:
    host, port = entry, ""
    # An IPv6 address has several colons, and brackets if a port follows.
    if entry.count(":") == 1 or "]:" in entry:
        host, _, port = entry.rpartition(":")
    return host.replace("[", "").replace("]", ""), port


def _is_in_network(address: _IpAddress, network: str) -> bool:
    try:
        return address in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def _parse_ip(host: str) -> _IpAddress | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        return address.ipv4_mapped or address
    return address
