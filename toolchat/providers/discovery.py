"""Finds servers that are already running on this machine's usual ports."""

import asyncio

import httpx2

from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.schema import Config


async def running_servers(config: Config) -> list[str]:
    """The names of the profiles whose server lists its models."""
    async with httpx2.AsyncClient(timeout=0.5, trust_env=False) as client:

        async def answers(name: str) -> bool:
            try:
                return "data" in (await client.get(f"{config.profiles[name].base_url}/models")).json()
            except (httpx2.HTTPError, ValueError, TypeError):
                return False

        answered = await asyncio.gather(*map(answers, LOCAL_SERVERS))
    return [name for name, running in zip(LOCAL_SERVERS, answered, strict=True) if running]
