"""Reads a server's address as people write it, such as `localhost:8000`."""

import ipaddress
import re
from urllib.parse import urlsplit

from toolchat.config.server import url_origin
from toolchat.core.errors import ConfigError

# People copy these from an example request. What stands before them is the base URL.
_ENDPOINT = re.compile(r"/(chat/completions|completions|responses|models)$")
_VERSIONED_PATH = re.compile(r"/v\d")
_PRIVATE_DOMAINS = (".local", ".lan", ".internal", ".localhost")
_HOST = re.compile(r"[\w.:%-]+")


def looks_like_address(text: str) -> bool:
    """Tell an address from a word, such as the name of a profile."""
    if len(text.split()) != 1:
        return False
    return text.lower() == "localhost" or any(mark in text for mark in ".:")


def list_base_urls(address: str) -> list[str]:
    """Return the base URLs that an address may mean, the likeliest first, or raise ConfigError.

    All have one origin, so that a key for one may go to the others.
    """
    try:
        origin, path = _split_address(address.strip())
    except (ValueError, ConfigError):
        # The text is not repeated, since it may hold a password.
        raise ConfigError(
            "That is not a server's address. "
            "Write it like localhost:8000 or https://llm.example.com/v1."
        ) from None

    base_path = _ENDPOINT.sub("", path).rstrip("/")
    if base_path != path or _VERSIONED_PATH.search(path):
        return [origin + base_path]
    if not path:
        return [f"{origin}/v1", origin]
    return [origin + path, f"{origin}{path}/v1"]


def _split_address(address: str) -> tuple[str, str]:
    if len(address.split()) != 1 or not address.isprintable():
        raise ValueError("not one word")
    if "://" not in address:
        address = f"{_guess_scheme(address)}://{address}"
    url_origin(address)
    parts = urlsplit(address)
    if parts.query or not _HOST.fullmatch(parts.hostname or ""):
        raise ValueError("no base URL")
    return f"{parts.scheme}://{parts.netloc.lower()}", parts.path.rstrip("/")


def _guess_scheme(address: str) -> str:
    """Only a server nearby is assumed to have no TLS, since a key would be sent in the clear."""
    parts = urlsplit(f"//{address}")
    if parts.port != 443 and _is_nearby(parts.hostname or ""):
        return "http"
    return "https"


def _is_nearby(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
