"""A workspace's tools and all that guards them. It needs no model."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from toolchat import events as ev
from toolchat import paths
from toolchat.config.reading import read_config, read_mcp_file
from toolchat.config.schema import Config, Profile
from toolchat.config.settings import Options
from toolchat.errors import ToolchatError
from toolchat.gate.policy import Policy
from toolchat.gate.sandbox import sandbox_prefix
from toolchat.gate.workspace_state import WorkspaceState
from toolchat.masking import Masker
from toolchat.providers.credentials import find_secret
from toolchat.sessions.changes import ChangeLog
from toolchat.sessions.store import Store
from toolchat.specs import ToolSpec
from toolchat.text import whole_characters
from toolchat.toolbox.catalog import Catalog
from toolchat.toolbox.namespace import Prepared, Surroundings
from toolchat.toolbox.plugins import Folder
from toolchat.toolbox.process import Launch

PATIENCE_SECONDS = 10
"""How long a turn waits for a namespace that is still loading, before it goes on without it."""


class Workbench:
    def __init__(self, options: Options, config: Config) -> None:
        self.options, self.workspace, self.limits = options, options.workspace, config.limits
        self.notify: Callable[[ev.Notice], None] = lambda notice: None
        self.masker = Masker(profile.key_env for profile in config.profiles.values() if profile.key_env)
        self.state = WorkspaceState(self.workspace, self.masker)
        self.folders = [
            *([] if options.no_builtin else [Folder(paths.shipped_tools(), shipped=True)]),
            Folder(paths.config_folder() / "tools"),
            Folder(self.workspace / paths.PROJECT_FOLDER / "tools", trusted=self.state.is_trusted),
            *map(Folder, options.tools),
        ]
        self.policy = Policy(options, options.ask or config.ask, self.state, self.protected)
        self.catalog = Catalog(Launch(self.workspace, self.masker, find_secret), self._warn)
        self.in_use = asyncio.Lock()
        """Held while calls are in flight, so that no plugin is reloaded under one."""
        self._listed_servers = {name: each for file in options.mcp for name, each in read_mcp_file(file).items()}
        self._was_trusted = True
        self._given_up_on: set[str] = set()

    @cached_property
    def store(self) -> Store:
        return Store(self.masker.mask)

    @cached_property
    def changes(self) -> ChangeLog:
        return ChangeLog(self.store.database, whole_characters(str(self.workspace)))

    @property
    def descriptions(self) -> dict[str, str]:
        return {name: space.description for name, space in self.catalog.namespaces.items()}

    def _warn(self, text: str, offer: str = "") -> None:
        self.notify(ev.Notice(self.masker.mask(text), "warning", offer))

    def protected(self) -> list[Path]:
        """Places where a written file would become code that runs, or a rule."""
        places = [paths.config_folder(), paths.config_file(), paths.data_folder(), *self.options.mcp]
        places += [self.workspace / paths.PROJECT_FOLDER, *(folder.path for folder in self.folders)]
        places += [Path(space.source) for space in self.catalog.namespaces.values() if Path(space.source).is_absolute()]
        return [place.resolve() for place in places]

    def tools_for(self, profile: Profile) -> list[ToolSpec]:
        def wanted(spec: ToolSpec) -> bool:
            limited = profile.shipped_tools and self.catalog.namespaces[spec.namespace].shipped
            return not self.policy.is_off(spec) and (not limited or spec.name in profile.shipped_tools)

        return list(filter(wanted, self.catalog.tools))

    async def refresh(self) -> list[str]:
        """Start loading what is new or was saved, and name it."""
        async with self.in_use:
            project, trusted = self.policy.project_config()
            if self._was_trusted and not trusted:
                self._warn(
                    f"{paths.PROJECT_FOLDER}/ is new or has changed, so its plugins, servers and allow rules are off. "
                    "Review it, then run `toolchat trust`.",
                    "/trust",
                )
            self._was_trusted = trusted
            servers = read_config().mcp | (project.mcp if trusted else {}) | self._listed_servers
            return await self.catalog.sync(self.folders, servers)

    async def ready(self) -> None:
        await self.refresh()
        if set(self.catalog.still_loading) - self._given_up_on:
            await self.catalog.wait(PATIENCE_SECONDS)
            if slow := self.catalog.still_loading:
                self._warn(f"Going on without {', '.join(slow)}, which is still loading.")
            self._given_up_on = set(slow)

    async def watch(self) -> None:
        """Reload plugins as they are saved. A poll also sees folders that do not exist yet."""
        reported = ""
        while True:
            await asyncio.sleep(1)
            try:
                changed, reported = await self.refresh(), ""
            except (ToolchatError, OSError) as error:
                if str(error) != reported:
                    self._warn(reported := str(error))
                continue
            await self.catalog.wait(PATIENCE_SECONDS if changed else 0)
            spaces = self.catalog.namespaces
            if loaded := [name for name in changed if name in spaces and spaces[name].state == "ready"]:
                self.notify(ev.Notice(f"Loaded {', '.join(loaded)}."))

    async def surroundings(self, call: Prepared) -> Surroundings:
        config, (project, trusted) = read_config(), self.policy.project_config()
        namespace, sandbox = call.spec.namespace, list[str]()
        settings = config.settings.get(namespace, {}) | (project.settings.get(namespace, {}) if trusted else {})
        if call.subjects.commands:
            sandbox = await asyncio.to_thread(sandbox_prefix, self.workspace, self.protected(), config.sandbox_read)
        return Surroundings(settings, self.limits.result_chars, sandbox, self.policy.denied_patterns(call.spec.name))

    async def close(self) -> None:
        await self.catalog.close()
        if "store" in vars(self):
            self.store.close()
