"""Patterns for web addresses: `[scheme://]host[:port][/path]`."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote

from toolchat.gate.rules.address import Address, normalize_host, parse_address

_PATTERN = re.compile(
    r"""
    (?: (?P<scheme> [a-z*?+\[\]]+ ) :// )?
    (?P<host> \[ (\[\])? [0-9a-f.]* : [0-9a-f:.]+ \] | [\w.*?!\[\]-]* )
    (?: : (?P<port> [\d*?\[\]-]+ ) )?
    (?P<path> /.* )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IPV4_GLOB = re.compile(r"\d+\.[\d.*?]+")


@dataclass(frozen=True)
class UrlPattern:
    """A glob for each part of an address. They are matched apart, so no part can pose as another.

    A part that was left out is empty.
    """

    scheme: str
    host: str
    port: str
    path: str

    @classmethod
    def parse(cls, text: str) -> "UrlPattern | None":
        match = _PATTERN.fullmatch(text)
        if match is None:
            return None
        parts = match.groupdict(default="")
        host = normalize_host(parts["host"].replace("[[]", "["))
        return cls(parts["scheme"].lower(), host, parts["port"], parts["path"])

    @property
    def is_open_ended(self) -> bool:
        """A star at the end of the host stands for the port too, as one there does for the path."""
        return (self.port or self.host).endswith("*")

    def matches_site(self, address: Address) -> bool:
        if self.scheme and not fnmatchcase(address.scheme, self.scheme):
            return False
        if self.port and not fnmatchcase(str(address.effective_port), self.port):
            return False
        # The brackets of an IPv6 address are no character class.
        if ":" in self.host:
            return address.host == self.host
        # 192.168.* is for addresses, and not for a name that starts like one.
        if _IPV4_GLOB.fullmatch(self.host) and not _IPV4_GLOB.fullmatch(address.host):
            return False
        return fnmatchcase(address.host, self.host or "*")


def allows(text: str, url: str) -> bool:
    pattern = UrlPattern.parse(text)
    address = parse_address(url)
    if pattern is None or address is None:
        return False
    if not pattern.host or not pattern.matches_site(address):
        return False
    if not pattern.scheme and not pattern.path:
        return True

    # The pattern is a whole address, in which no port means the usual one.
    if address.port is not None and not pattern.port and not pattern.is_open_ended:
        return False
    return _allows_path(pattern.path or ("/*" if pattern.is_open_ended else "/"), address)


def _allows_path(glob: str, address: Address) -> bool:
    if glob == "/*":
        return True
    if address.may_climb:
        return False
    path_glob, mark, query_glob = glob.partition("?")
    if not (mark and address.query):  # Then a question mark is for any one character.
        path_glob = glob
        if address.query and not glob.endswith("*"):
            return False
    elif not fnmatchcase(address.query[1:], query_glob):
        return False
    return fnmatchcase(address.path, path_glob) or fnmatchcase(unquote(address.path), path_glob)


def denies(text: str, url: str) -> bool:
    """An address whose host is in doubt might be any host, so every pattern denies it."""
    address = parse_address(url)
    if address is None:
        return True
    text = text.lower()
    targets = _list_targets(address)

    # Here a star may run from the host into the path, as in `*/private/*` and `*token=*`.
    if "/" in text or text.endswith("*"):
        sites = (address.host, f"{address.scheme}://{address.authority}")
        if any(fnmatchcase(site + target, text) for site in sites for target in targets):
            return True

    pattern = UrlPattern.parse(text)
    if pattern is None or not pattern.matches_site(address):
        return False
    # `/admin`, `/admin/` and `/admin/*` each deny the page and all below it.
    page = re.sub(r"/\**$", "", pattern.path)
    return any(fnmatchcase(target, glob) for target in targets for glob in (page, f"{page}/*"))


def _list_targets(address: Address) -> set[str]:
    """Spell the path in each way that a server may read it, with its query and without."""
    targets = set()
    for path in (address.path, unquote(address.path), address.lenient_path):
        for query in ("", address.query, unquote(address.query)):
            targets.add((path + query).lower())
    return targets
