"""Patterns for web addresses. One without a slash is for the host alone."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

_PLAIN_HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d+)?")
_FINAL_DOT_AND_PORT = re.compile(r"\.?(:\d+)?$")


def host_of(url: str) -> str | None:
    """Return the host and port, or None if two parsers might read the address differently."""
    if not url.isprintable():
        return None
    try:
        host = urlsplit(url).netloc.lower()
    except ValueError:
        return None
    if _PLAIN_HOST.fullmatch(host) is None:
        return None
    return host


def allows(pattern: str, url: str) -> bool:
    host = host_of(url)
    if host is None:
        return False
    if "://" in pattern:
        return fnmatchcase(url, pattern)
    if "/" in pattern:
        after_scheme = url.partition("://")[2]
        return fnmatchcase(after_scheme, pattern)
    bare_host = _FINAL_DOT_AND_PORT.sub("", host)
    return fnmatchcase(host, pattern.lower()) or fnmatchcase(bare_host, pattern.lower())


def denies(pattern: str, url: str) -> bool:
    """An address whose host is in doubt might be any host, so every pattern denies it."""
    return host_of(url) is None or allows(pattern, url)
