"""Reviewing and trusting a workspace's `.toolchat/` folder. It needs neither a store nor rules."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from toolchat.gate.trust import ProjectFiles, Trust
from toolchat.util.environment import Environment


@dataclass(frozen=True)
class ProjectReview:
    """The folder as it was at one moment."""

    files: ProjectFiles
    diff: str
    """The diff is against what was last trusted, and is empty if nothing has changed."""


class Project:
    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    @classmethod
    def at(cls, workspace: Path, environment: Environment) -> "Project":
        return cls(Trust(workspace, environment))

    async def is_trusted(self) -> bool:
        return await asyncio.to_thread(self._trust.is_trusted)

    async def review(self) -> ProjectReview:
        files = await self.read_files()
        return ProjectReview(files, await self.diff(files))

    async def read_files(self) -> ProjectFiles:
        return await asyncio.to_thread(self._trust.read_files)

    async def trust(self, files: ProjectFiles) -> None:
        """Trust the files as they were read, not as they are by now. Giving none revokes trust."""
        await asyncio.to_thread(self._trust.trust, files)

    async def diff(self, files: ProjectFiles) -> str:
        return await asyncio.to_thread(self._trust.diff, files)
