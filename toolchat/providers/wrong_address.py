"""Works out what to do about a base URL at which no API answers. Only its own server is asked."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from toolchat.config.address import has_version, list_corrections
from toolchat.util.urls import DEFAULT_PORTS, mask_url, split_query, with_query

_SEARCH_SECONDS = 5
_HANDSHAKE_SECONDS = 1
_HOW = "with --base-url, or as the profile's base_url"

ListsModels = Callable[[str], Awaitable[bool]]


async def advise_on_path(base_url: str, path: str, lists_models: ListsModels) -> str:
    """Say what to do about a path that the server lacks, by where it lists its models."""
    parts = urlsplit(base_url)
    if "/openai/deployments/" in parts.path and "api-version=" not in parts.query:
        return "Azure's base URL must end in ?api-version= and a version."

    found = await _find_api(base_url, lists_models)
    if found == base_url:
        return (
            f"{mask_url(base_url)} lists models, but has no {path}. "
            "Choose another API with --api, or check the base URL."
        )
    if found is not None:
        return _point_at(found)

    problem = f"Check the base URL: no API answers at {mask_url(base_url)}."
    if _has_usual_ending(base_url):
        return f"{problem} Check its host and port, and that the server has {path} (see --api)."
    return f"{problem} It may be {mask_url(list_corrections(base_url)[0])}."


async def advise_if_elsewhere(base_url: str, lists_models: ListsModels) -> str:
    """Judge a 404 whose words say nothing. Return nothing unless the API is found elsewhere."""
    if _has_usual_ending(base_url):
        return ""
    found = await _find_api(base_url, lists_models)
    if found is None or found == base_url:
        return ""
    return _point_at(found)


def _has_usual_ending(base_url: str) -> bool:
    path = urlsplit(base_url).path
    return path.endswith("/v1") and not path.endswith("/v1/v1")


def _point_at(base_url: str) -> str:
    return f"The base URL is wrong: the API is at {mask_url(base_url)}. Give that {_HOW}."


async def _find_api(base_url: str, lists_models: ListsModels) -> str | None:
    candidates = [base_url, *list_corrections(base_url)]
    # llama.cpp lists its models without /v1 too, but has only some of its APIs there.
    candidates.sort(key=lambda url: not has_version(urlsplit(url).path))
    with suppress(TimeoutError):
        async with asyncio.timeout(_SEARCH_SECONDS):
            for candidate in candidates:
                if await lists_models(candidate):
                    return candidate
    return None


def advise_on_redirect(base_url: str, path: str, target: str) -> str:
    # The query of a sign-in page is long, and may hold a token.
    target_address, _ = split_query(target)
    if not target_address.rstrip("/").endswith(path):
        return (
            f"The request was redirected to {target_address}, which is not the API. "
            "Check the base URL, and whether a gateway wants a sign-in or a header."
        )
    new_address = target_address.rstrip("/").removesuffix(path)
    new_base_url = mask_url(with_query(new_address, split_query(base_url)[1]))
    return f"The base URL redirects to {new_base_url}. If you trust that, give it {_HOW}."


def advise_on_tls(base_url: str) -> str:
    secure_url = mask_url("https" + base_url[len("http") :])
    return f"The server uses TLS, so the base URL is {secure_url}. Give that {_HOW}."


async def speaks_tls(base_url: str, context: ssl.SSLContext) -> bool:
    """Tell whether the port of an http:// address answers a handshake. Nothing else is sent."""
    parts = urlsplit(base_url)
    try:
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            port = parts.port or DEFAULT_PORTS["http"]
            _, writer = await asyncio.open_connection(parts.hostname, port, ssl=context)
    except ssl.SSLCertVerificationError:
        return True
    except OSError:
        return False
    writer.transport.abort()
    return True
