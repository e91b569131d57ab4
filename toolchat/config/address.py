"""Reads a server's address as people write it, such as `localhost:8000`."""

import ipaddress
import re
from urllib.parse import urlsplit

from toolchat.config.schema import Api
from toolchat.config.server import url_origin
from toolchat.core.errors import ConfigError
from toolchat.util.urls import split_query, with_query

# People copy these from an example request. What stands before them is the base URL.
_ENDPOINT = re.compile(r"/(chat/completions|completions|responses|messages|models)$")
_ENDPOINT_APIS: dict[str, Api] = {"/responses": "responses", "/messages": "messages"}
_VERSION = re.compile(r"/v\d")
_FINAL_VERSIONS = re.compile(r"(/v1){1,8}$")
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
        origin, path, query = _split_address(address.strip())
    except (ValueError, ConfigError):
        # The text is not repeated, since it may hold a password.
        raise ConfigError(
            "That is not a server's address. "
            "Write it like localhost:8000 or https://llm.example.com/v1."
        ) from None

    return [with_query(origin + base_path, query) for base_path in _list_base_paths(path)]


def read_api(address: str) -> Api | None:
    """Return the API whose endpoint an address ends in, if that is not the usual one."""
    path, _ = split_query(address.strip())
    endpoint = _ENDPOINT.search(path.rstrip("/"))
    if endpoint is None:
        return None
    return _ENDPOINT_APIS.get(endpoint[0])


def has_version(path: str) -> bool:
    return _VERSION.search(path) is not None


def list_corrections(base_url: str) -> list[str]:
    """Return what may have been meant by a base URL that has no API, the likeliest first.

    All have the base URL's origin and query.
    """
    address, query = split_query(base_url)
    path = urlsplit(address).path
    origin = address.removesuffix(path)
    root = _FINAL_VERSIONS.sub("", _ENDPOINT.sub("", path))
    paths = [f"{root}/v1", root, "/v1", "/api/v1", "/openai/v1"]
    if has_version(root):
        paths = [root, f"{root}/openai", "/v1"]
    return [with_query(origin + each, query) for each in dict.fromkeys(paths) if each != path]


def _list_base_paths(path: str) -> list[str]:
    base_path = _ENDPOINT.sub("", path).rstrip("/")
    if base_path != path or has_version(path):
        return [base_path]
    if not path:
        return ["/v1", ""]
    return [path, f"{path}/v1"]


def _split_address(address: str) -> tuple[str, str, str]:
    if len(address.split()) != 1 or not address.isprintable():
        raise ValueError("not one word")
    if "://" not in split_query(address)[0]:
        address = f"{_guess_scheme(address)}://{address}"
    url_origin(address)
    parts = urlsplit(address)
    if not _HOST.fullmatch(parts.hostname or ""):
        raise ValueError("no base URL")
    return f"{parts.scheme}://{parts.netloc.lower()}", parts.path.rstrip("/"), parts.query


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
