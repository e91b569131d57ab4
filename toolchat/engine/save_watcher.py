"""Watches the files from which tools and rules come, and has them read again after a save."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from toolchat.engine.places import Places
from toolchat.toolsets.catalog import Catalog
from toolchat.util.watch import watching


@dataclass(frozen=True, kw_only=True)
class SaveWatcher:
    catalog: Catalog
    places: Places
    reload: Callable[[], Awaitable[str | None]]
    """This returns the problem that has prevented it, if there is one."""
    review_rules: Callable[[], Awaitable[None]]
    warn: Callable[[str], None]

    async def run(self) -> None:
        """Go on until this is cancelled."""
        last_problem = None
        while True:
            paths = await self._list_watched()
            async with watching(paths) as changed:
                problem = await self.reload()
                if problem is not None and problem != last_problem:
                    self.warn(problem)
                last_problem = problem
                if paths == await self._list_watched():
                    await self._review_rules_until(changed, self.catalog.watch_list_changed)

    async def _review_rules_until(self, *events: asyncio.Event) -> None:
        """Review the rules now, and again once all has loaded, without holding up a reload."""

        async def review() -> None:
            await self.review_rules()
            await self.catalog.wait()
            await self.review_rules()

        reviewing = asyncio.create_task(review())
        waits = [asyncio.create_task(event.wait()) for event in events]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (reviewing, *waits):
                task.cancel()

    async def _list_watched(self) -> list[Path]:
        self.catalog.watch_list_changed.clear()
        code = self.catalog.watched_paths()
        return [*await asyncio.to_thread(self.places.list_watched), *code]
