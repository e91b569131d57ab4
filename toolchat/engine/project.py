"""Reviewing and trusting a workspace's project. It needs neither a store nor rules."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from toolchat.config.plugin_setup import PluginSetup
from toolchat.engine.mcp_review import ServerReview
from toolchat.gate.trust import ProjectFiles, Trust, TrustStatus, label_file
from toolchat.util.environment import Environment
from toolchat.util.folders import PROJECT_FOLDER, Folders

__all__ = [
    "TRUST_COMMAND",
    "Project",
    "ProjectReview",
    "ServerReview",
    "describe_distrust",
    "describe_runtime",
    "label_file",
    "list_what_is_off",
]

TRUST_COMMAND = "/trust"
MAX_NAMED_FILES = 3


@dataclass(frozen=True)
class ProjectReview:
    """The project as it was at one moment."""

    files: ProjectFiles
    diff: str
    """The diff is against what was last trusted, and is empty if nothing has changed."""
    setup: PluginSetup
    has_only_new_code: bool
    """The project has been trusted before, with the very config that it has now."""


class Project:
    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    @classmethod
    def at(cls, workspace: Path, environment: Environment) -> "Project":
        return cls(Trust(workspace, environment))

    async def is_trusted(self) -> bool:
        return await asyncio.to_thread(self._trust.is_trusted)

    async def review(self) -> ProjectReview:
        """Raise ConfigError for a mistake in the config, which would stop all work if trusted."""
        await self.check_config()
        files = await self.read_files()
        status = await asyncio.to_thread(self._trust.read_status)
        setup = await self.read_setup()
        return ProjectReview(files, await self.diff(files), setup, status.has_only_new_code)

    async def read_files(self) -> ProjectFiles:
        return await asyncio.to_thread(self._trust.read_files)

    async def read_setup(self) -> PluginSetup:
        """Return what the project's config names, whether it is trusted or not."""
        return await asyncio.to_thread(self._trust.read_named_setup)

    async def check_config(self) -> list[str]:
        """Say which of its paths lead nowhere, or raise ConfigError for a mistake in it."""
        return await asyncio.to_thread(self._trust.check_config)

    async def trust(self, files: ProjectFiles) -> None:
        """Trust the files as they were read, not as they are by now. Giving none revokes trust."""
        await asyncio.to_thread(self._trust.trust, files)

    async def diff(self, files: ProjectFiles) -> str:
        return await asyncio.to_thread(self._trust.diff, files)

    async def review_servers(self) -> ServerReview:
        """Show what the workspace's MCP files would start, where they are not trusted yet."""
        problems: list[str] = []
        files = await asyncio.to_thread(self._trust.mcp.read_files, problems)
        untrusted = [file for file in files if file.entries and file.state != "trusted"]
        owners = {name: file.name for file in reversed(files) for name in file.entries}
        return ServerReview(untrusted, problems, owners)

    async def trust_servers(self, review: ServerReview) -> None:
        await asyncio.to_thread(self._trust.mcp.trust, review.files)

    async def decline_servers(self, review: ServerReview) -> None:
        await asyncio.to_thread(self._trust.mcp.decline, review.files)

    async def distrust_servers(self) -> None:
        await asyncio.to_thread(self._trust.mcp.revoke)


def describe_runtime(setup: PluginSetup, folders: Folders) -> list[str]:
    """Name what a project's trust lets run and be read, besides the files that it covers."""
    paths = {"Interpreter": setup.python, "Env file": setup.env_file}
    return [f"{title}: {folders.abbreviate(path)}" for title, path in paths.items() if path]


def list_what_is_off(status: TrustStatus) -> str:
    if status.has_only_new_code:
        return "tools, prompt and allow rules"
    return "tools, setup and allow rules"


def describe_distrust(status: TrustStatus) -> str:
    """Say why the project is not trusted, and what follows from that."""
    lost = list_what_is_off(status)
    if status.problem:
        return f"The project's {lost} are off. {status.problem}"
    if not status.was_given:
        return (
            f"{PROJECT_FOLDER}/ is not trusted yet, so its {lost} are off. "
            "Review it, then run `toolchat trust`."
        )
    labels = sorted(status.changes)
    names = ", ".join(labels[:MAX_NAMED_FILES])
    if len(labels) > MAX_NAMED_FILES:
        names += f" and {len(labels) - MAX_NAMED_FILES:,} more"
    return f"{names} changed, so the project's {lost} are off until `toolchat trust`."
