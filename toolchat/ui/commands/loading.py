"""Loads a command's screen on first use, so that a chat pays only for those that it opens."""

import asyncio
from importlib import import_module


async def preload(module: str) -> None:
    """Import a module in a thread. The import statement that follows then holds up no frame."""
    await asyncio.to_thread(import_module, module)
