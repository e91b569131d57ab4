"""What the catalog keeps of one namespace."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from toolchat.core.tools import Namespace
from toolchat.core.toolset import Toolset
from toolchat.toolsets.discovery import Source
from toolchat.toolsets.plugins.toolset import PluginToolset

if TYPE_CHECKING:
    from toolchat.toolsets.server_saves import ServerSaves


class LoadableToolset(Toolset, Protocol):
    """The toolset of one namespace, whose life the catalog manages."""

    @property
    def namespace(self) -> Namespace:
        """Describe the toolset as it is now, without blocking."""

    async def load(self) -> None:
        """Find the tools, within a time limit. This is called once, and may be cancelled.

        A failure is not raised, but shown in `namespace`, which is no longer loading afterwards.
        """

    async def close(self) -> None:
        """End every process and connection, whether or not loading has finished."""


@dataclass(frozen=True)
class Entry:
    toolset: LoadableToolset
    source: Source
    loading: asyncio.Task[None]
    replaces_tools: bool
    """The namespace had tools before this load, so a model may still call them."""
    saves: "ServerSaves | None" = None
    """A server that runs on this machine has this."""

    @property
    def has_failed(self) -> bool:
        return self.toolset.namespace.state == "failed"

    def is_stale(self) -> bool:
        """Tell whether loading it again would run other code. This blocks."""
        if isinstance(self.toolset, PluginToolset):
            return self.toolset.is_stale()
        return self.saves is not None and self.saves.was_saved(has_failed=self.has_failed)

    def list_watched(self) -> Collection[Path]:
        if isinstance(self.toolset, PluginToolset):
            return self.toolset.list_watched()
        return () if self.saves is None else self.saves.list_watched(has_failed=self.has_failed)

    @property
    def is_expected(self) -> bool:
        """It has tools, or will have them again once it has loaded."""
        if self.loading.done():
            return bool(self.toolset.namespace.tools)
        return self.replaces_tools

    async def close(self) -> None:
        self.loading.cancel()
        try:
            await asyncio.wait([self.loading])
        finally:
            await self.toolset.close()
