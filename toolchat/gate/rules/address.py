"""A web address, as the client that fetches it will read it."""

import ipaddress
import posixpath
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}

_PLAIN_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
_NUMERIC_HOST = re.compile(r"(0x[0-9a-f]*|\d+)(\.(0x[0-9a-f]*|\d+))*")


@dataclass(frozen=True, kw_only=True)
class Address:
    scheme: str
    host: str
    port: int | None
    """The port is None if it is the scheme's usual one."""
    path: str
    """The path is as it is sent: its dot segments are gone, and it is percent-encoded."""
    query: str
    """The query is empty, or starts with its question mark."""

    @property
    def authority(self) -> str:
        if self.port is None:
            return self.host
        return f"{self.host}:{self.port}"

    @property
    def effective_port(self) -> int | None:
        if self.port is None:
            return DEFAULT_PORTS.get(self.scheme)
        return self.port

    @property
    def lenient_path(self) -> str:
        """This is the path as the most lenient server would read it."""
        return posixpath.normpath("/" + "/".join(self._lenient_segments).lstrip("/"))

    @property
    def may_climb(self) -> bool:
        """Some server would find a `..` in the path, which the client has not."""
        return ".." in self._lenient_segments

    @property
    def _lenient_segments(self) -> list[str]:
        decoded = unquote(unquote(self.path))  # A proxy and the server may each decode it.
        return [segment.partition(";")[0] for segment in re.split(r"[/\\]", decoded)]


def parse_address(url: str) -> Address | None:
    """Return None if there is no host, or if two clients might not agree on it."""
    import httpx2

    try:
        parsed = httpx2.URL(url)
    except (httpx2.InvalidURL, ValueError):
        return None
    host = parsed.raw_host.decode()
    if ":" in host:
        host = f"[{host}]"
    host = normalize_host(host)
    if not parsed.scheme or parsed.userinfo or not _PLAIN_HOST.fullmatch(host):
        return None

    path, mark, query = parsed.raw_path.decode().partition("?")
    port = None if parsed.port == DEFAULT_PORTS.get(parsed.scheme) else parsed.port
    return Address(scheme=parsed.scheme, host=host, port=port, path=path, query=mark + query)


def is_on_same_host(url: str, others: list[str]) -> bool:
    authorities = {address.authority for address in map(parse_address, others) if address}
    address = parse_address(url)
    return address is not None and address.authority in authorities


def normalize_host(host: str) -> str:
    """Give a host one spelling, without looking it up. 0x7f.1 is 127.0.0.1 to a resolver."""
    host = host.lower().rstrip(".")
    with suppress(OSError, ValueError):
        if _NUMERIC_HOST.fullmatch(host):
            return socket.inet_ntoa(socket.inet_aton(host))
        if host.startswith("["):
            address = ipaddress.IPv6Address(host[1:-1])
            return str(address.ipv4_mapped or f"[{address}]")
    return ".".join(map(_to_ascii, host.split(".")))


def _to_ascii(label: str) -> str:
    if label.isascii():
        return label
    return "xn--" + label.encode("punycode").decode()
