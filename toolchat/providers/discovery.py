"""Finds servers that are already running on this machine's usual ports."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from toolchat.config.headers import expand_headers
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.schema import Config, Profile
from toolchat.core.errors import ConfigError
from toolchat.util.urls import join_url

if TYPE_CHECKING:
    import httpx2

_TIMEOUT_SECONDS = 0.5


async def find_running_servers(config: Config, variables: Mapping[str, str]) -> list[str]:
    """Name the local profiles whose servers list their models."""
    client = await asyncio.to_thread(_make_client, variables)
    async with client:
        profiles = [config.profiles[name] for name in LOCAL_SERVERS]
        answers = await asyncio.gather(
            *(_lists_models(client, each, variables) for each in profiles)
        )
    return [name for name, is_running in zip(LOCAL_SERVERS, answers, strict=True) if is_running]


def _make_client(variables: Mapping[str, str]) -> "httpx2.AsyncClient":
    import httpx2

    from toolchat.util.network.certificates import load_certificates
    from toolchat.util.network.routing import AsyncRoutedTransport

    transport = AsyncRoutedTransport(variables, load_certificates(variables))
    return httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS, transport=transport)


async def _lists_models(
    client: "httpx2.AsyncClient",
    profile: Profile,
    variables: Mapping[str, str],
) -> bool:
    import httpx2

    try:
        headers = expand_headers(profile.headers, variables)
        response = await client.get(join_url(profile.base_url, "/models"), headers=headers)
        return "data" in response.json()
    except (httpx2.HTTPError, httpx2.InvalidURL, ConfigError, ValueError, TypeError):
        return False
