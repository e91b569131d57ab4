"""Finds servers that are already running on this machine's usual ports."""

import asyncio
from typing import TYPE_CHECKING

from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.schema import Config

if TYPE_CHECKING:
    import httpx2

_TIMEOUT_SECONDS = 0.5


async def find_running_servers(config: Config) -> list[str]:
    """Name the local profiles whose servers list their models."""
    client = await asyncio.to_thread(_make_client)
    async with client:
        urls = [config.profiles[name].base_url for name in LOCAL_SERVERS]
        answers = await asyncio.gather(*(_lists_models(client, url) for url in urls))
    return [name for name, is_running in zip(LOCAL_SERVERS, answers, strict=True) if is_running]


def _make_client() -> "httpx2.AsyncClient":
    import httpx2

    # A proxy from the environment would look on another machine.
    return httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS, trust_env=False)


async def _lists_models(client: "httpx2.AsyncClient", base_url: str) -> bool:
    import httpx2

    try:
        response = await client.get(f"{base_url}/models")
        return "data" in response.json()
    except (httpx2.HTTPError, ValueError, TypeError):
        return False
