"""Where a workspace's tools come from, and which places are protected for that reason."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import toolchat
from toolchat.config.env_file import read_env_file
from toolchat.config.plugin_setup import PluginSetup, ToolSource
from toolchat.config.project_setup import find_unusable_sources, lay_over
from toolchat.config.schema import McpServer, UnusableServer
from toolchat.config.settings import LiveConfig, Settings
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.engine.mcp_servers import McpServers
from toolchat.gate.trust import Trust
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.declared.loaded import ToolFile
from toolchat.toolsets.discovery import Wanted
from toolchat.toolsets.environment import Runtime
from toolchat.toolsets.forms import Forms
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.toolsets.reachable_code import ModuleTracer, list_environment
from toolchat.util.file_cache import FileCache
from toolchat.util.folders import PROJECT_FOLDER, shipped_tools_folder

if TYPE_CHECKING:
    from toolchat.toolsets.server_code import ServerCodeFinder


class Places:
    """Follows the options and the config files as they are now. Its methods block on the disk."""

    def __init__(self, settings: Settings, trust: Trust, catalog: Catalog, forms: Forms) -> None:
        self._settings = settings
        self._workspace = settings.workspace
        self._trust = trust
        self._catalog = catalog
        self.mcp = McpServers(settings, trust.mcp, forms)
        self._tracer = ModuleTracer(settings.workspace)
        self._tool_files = FileCache(_parse_tool_file)
        self._latest_setup = PluginSetup()
        self.project_prompt = ""
        """This is a trusted project's `system`, as `read_wanted` last found it."""
        self.problems: list[str] = []
        """Each of these tells of a path in the project's config that it had to go on without."""
        # A first message is stored before any tool loads, and may quote a secret of the env file.
        with suppress(ToolchatError, OSError):  # Loading the tools meets this again.
            self.read_wanted()

    def read_config(self) -> LiveConfig:
        """Saving a project's tool must not move the user's other tools to another environment."""
        config = self._settings.read_live(project_trusted=self._trust.is_trusted())
        if config.project_trusted:
            return config
        return replace(config, plugins=lay_over(self._trust.read_lasting_setup(), config.plugins))

    def read_wanted(self) -> Wanted:
        """Say what should be loaded, or raise ConfigError if a file cannot be read."""
        config = self.read_config()
        setup = config.plugins
        self._latest_setup = setup
        self.project_prompt = config.project_prompt
        problems = find_unusable_sources(setup)
        variables = self._read_variables(setup, problems)
        tool_files = self._read_tool_files(setup, problems)
        self.problems = problems
        listed = self.mcp.read(config, variables)
        return Wanted(
            folders=self._list_plugin_folders(setup),
            servers=listed.servers,
            found_servers=listed.from_workspace,
            runtime=Runtime(setup.python, variables),
            workspace=self._workspace,
            tool_files=tool_files,
        )

    def read_servers(self) -> dict[str, McpServer | UnusableServer]:
        """Return the enabled MCP servers, filled in, under the names of their namespaces."""
        return dict(self.read_wanted().servers)

    def list_watched(self) -> list[Path]:
        """List where a change can alter what `read_wanted` last returned."""
        setup = self._latest_setup
        places = [self._settings.environment.folders.config_file, *self._trust.watched_paths]
        places += [folder.place for folder in self._list_plugin_folders(setup)]
        places += [source.path for source in setup.sources if source.is_declared]
        if setup.env_file is not None:
            places.append(setup.env_file)
        return [*places, *self.mcp.files, *self.mcp.latest.env_files]

    def list_protected(self) -> list[Path]:
        """List, resolved, the places where a written file would become a rule or code that runs."""
        config = self.read_config()
        setup = config.plugins
        folders = self._settings.environment.folders
        places = [folders.config, folders.config_file, folders.data]
        places += self.mcp.files
        places.append(self._workspace / PROJECT_FOLDER)
        places += self._trust.watched_paths
        places += [folder.place for folder in self._list_plugin_folders(setup)]
        places += [source.path for source in setup.sources if source.is_declared]
        # A plugin can be a link to a file anywhere else.
        places += [Path(each.source) for each in self._catalog.namespaces if each.kind != "mcp"]
        # Trust does not cover these two, so a change must not slip in while it has lapsed.
        named = self._trust.read_named_setup()
        places += filter(None, (setup.env_file, named.env_file))

        places.append(Path(toolchat.__file__).parent)
        places += list_environment(Path(sys.executable), self._workspace)
        for python in filter(None, (setup.python, named.python)):
            places += list_environment(python, self._workspace)
        for draft in self.mcp.list_drafts(config):
            places += self._server_code.find(draft.server).protected
            places += filter(None, [draft.env_file])

        imports = self._catalog.imports
        places += imports.missing  # Any folder of that name would be a namespace package.
        modules = self._tracer.trace(imports.files, imports.roots, imports.names)
        return [*(Path(os.path.realpath(place)) for place in places), *modules]

    @cached_property
    def _server_code(self) -> "ServerCodeFinder":
        from toolchat.toolsets.server_code import ServerCodeFinder  # Most have no server.

        return ServerCodeFinder(self._workspace)

    def _read_variables(self, setup: PluginSetup, problems: list[str]) -> dict[str, str]:
        """A project's env file is often left out of its repository, so its fault stops nothing."""
        if setup.env_file is None:
            return {}
        try:
            return read_env_file(setup.env_file, self._settings.environment.masker)
        except ConfigError as error:
            if self._settings.options.env_file is not None:
                raise
            problems.append(f"{error} Plugins and servers run without its variables.")
            return {}

    def _read_tool_files(self, setup: PluginSetup, problems: list[str]) -> list[ToolFile]:
        """A fault in a file that the user gave stops the turn, or it would go without its tools."""
        if self._settings.options.no_declared:
            return []
        files = {}
        for source in setup.sources:
            is_missing = source.needs_trust and not os.path.isfile(source.path)  # noqa: PTH113
            if not source.is_declared or is_missing:
                continue
            try:
                files[source.path] = self._read_tool_file(source.path)
            except ConfigError as error:
                if not source.needs_trust:
                    raise
                problems.append(f"{error} Its tools are left out.")
        return list(files.values())

    def _read_tool_file(self, path: Path) -> ToolFile:
        try:
            return self._tool_files.get(path)
        except OSError as error:
            raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None

    def _list_plugin_folders(self, setup: PluginSetup) -> list[PluginFolder]:
        """A plugin in a later folder replaces one of the same name in an earlier folder."""
        folders = []
        if not self._settings.options.no_builtin:
            folders.append(PluginFolder(shipped_tools_folder(), shipped=True))
        folders.append(PluginFolder(self._settings.environment.folders.plugins))
        project_plugins = self._workspace / PROJECT_FOLDER / "tools"
        folders.append(PluginFolder(project_plugins, is_trusted=self._trust.is_trusted))
        for source in _merge_functions(each for each in setup.sources if not each.is_declared):
            is_trusted = self._trust.is_trusted if source.needs_trust else None
            folders.append(PluginFolder.of_source(source, is_trusted))
        return folders


def _parse_tool_file(path: Path) -> ToolFile:
    from toolchat.toolsets.declared.file import read_tool_file  # Most declare no tools.

    return read_tool_file(path)


def _merge_functions(sources: Iterable[ToolSource]) -> list[ToolSource]:
    """Read `a.py:f` beside `a.py:g` as `a.py:f,g`, since a file is one namespace."""
    merged: list[ToolSource] = []
    for source in sources:
        for earlier in merged:
            is_same_plugin = earlier.path == source.path and earlier.namespace == source.namespace
            if is_same_plugin and earlier.functions and source.functions:
                functions = tuple(dict.fromkeys(earlier.functions + source.functions))
                source = replace(source, functions=functions)
        merged.append(source)
    return merged
