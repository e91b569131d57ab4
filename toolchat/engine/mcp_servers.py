"""Gathers a workspace's MCP servers from the config files, the workspace's own, and `--mcp`."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolchat.config.mcp.entry import OWN_TABLE, VS_CODE, Entries, Entry, Origin
from toolchat.config.mcp.filling import Draft, fill_entry
from toolchat.config.mcp.given import GivenServers
from toolchat.config.mcp.placeholders import Values
from toolchat.config.schema import McpServer, UnusableServer
from toolchat.config.settings import LiveConfig, Settings
from toolchat.core.errors import ConfigError
from toolchat.engine.mcp_questions import Answers, Question
from toolchat.gate.mcp_trust import McpFile, McpTrust, merge_trusted
from toolchat.toolsets.discovery import name_namespace
from toolchat.toolsets.forms import Forms
from toolchat.util.text import repair_surrogates


@dataclass(frozen=True)
class ServerList:
    """The servers at one moment, under the names of their namespaces."""

    servers: dict[str, McpServer | UnusableServer] = field(default_factory=dict, repr=False)
    questions: list[Question] = field(default_factory=list)
    untrusted: list[McpFile] = field(default_factory=list)
    """These files of the workspace would add servers."""
    from_workspace: set[str] = field(default_factory=set)
    """These servers were found in the workspace's files. The others were named to toolchat."""
    env_files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def awaiting_trust(self) -> list[str]:
        """Trust would add these namespaces."""
        return [name_namespace(name) for file in self.untrusted for name in file.entries]


class McpServers:
    """Follows the files as they are now. Its methods block on the disk."""

    def __init__(self, settings: Settings, trust: McpTrust, forms: Forms) -> None:
        self.answers = Answers(forms)
        self.latest = ServerList()
        self._settings = settings
        self._trust = trust
        self._home = settings.environment.folders.home
        self._masker = settings.environment.masker
        folder = settings.options.mcp_folder or settings.workspace
        self._given = GivenServers(settings.options.mcp, folder, self._home)
        self._variables = settings.environment.variables
        self._missed_env_files: dict[str, Path] = {}

    @property
    def files(self) -> list[Path]:
        """Servers come from these, besides the config files."""
        return [*self._given.paths, *self._trust.watched_paths]

    def read(self, config: LiveConfig, file_variables: Mapping[str, str]) -> ServerList:
        """Fill in every server that is in force, and mask its secrets from now on."""
        self._variables = {**self._settings.environment.variables, **file_variables}
        found = ServerList()
        if self._settings.options.no_servers:
            return found
        chosen = self._read_chosen(config, found.warnings)
        files = self._read_workspace_files(found.warnings)
        for file in files:
            offered = {name: each for name, each in file.entries.items() if name not in chosen}
            if file.state != "trusted" and not all(each.is_disabled for each in offered.values()):
                found.untrusted.append(replace(file, entries=offered))
        entries = merge_trusted(files) | chosen
        found.from_workspace.update(map(name_namespace, entries.keys() - chosen.keys()))

        for namespace, entry in _name_namespaces(entries, found.warnings).items():
            found.warnings.extend(entry.warnings)
            try:
                found.servers[namespace] = self._prepare(namespace, entry, found)
            except ConfigError as error:
                problem = repair_surrogates(self._masker.mask(str(error)))
                label = repair_surrogates(entry.origin.label)
                found.servers[namespace] = UnusableServer(origin=label, problem=problem)
        self.latest = found
        return found

    def accept_env_files(self, namespaces: Collection[str]) -> None:
        """The user has asked for these to start, so an env file that has appeared may be read."""
        for namespace in namespaces:
            self._missed_env_files.pop(namespace, None)

    def list_drafts(self, config: LiveConfig) -> list[Draft]:
        """List what may start, also what waits for a value, or for trust in a change."""
        entries = list(self._read_chosen(config, []).values())
        for file in self._read_workspace_files([]):
            if file.state != "new":
                entries += file.entries.values()
        drafts = []
        for entry in entries:
            with suppress(ConfigError):  # An entry with no command has no code.
                drafts.append(self._fill(entry))
        return drafts

    def _read_workspace_files(self, warnings: list[str]) -> list[McpFile]:
        given = set(map(os.path.realpath, self._given.paths))
        return [
            file
            for file in self._trust.read_files(warnings)
            if os.path.realpath(self._settings.workspace / file.name) not in given
        ]

    def _read_chosen(self, config: LiveConfig, warnings: list[str]) -> Entries:
        """Return what was written for toolchat, which wins over the workspace's files."""
        workspace = self._settings.workspace
        origin = Origin(label="config.toml", folder=workspace, project=workspace, syntax=OWN_TABLE)
        entries = {name: Entry(server, origin) for name, server in config.mcp_servers.items()}
        given = self._given.read(warnings)
        if self._settings.options.mcp_folder is None:
            given = _keep_launch_folders(given, workspace)
        return _keep_launch_folders(entries, workspace) | given

    def _fill(self, entry: Entry) -> Draft:
        variables = {**self._variables, **self.answers.given_for(entry.origin)}
        values = Values(variables, self._home, takes_input_defaults=not self.answers.can_ask)
        return fill_entry(entry, values)

    def _prepare(self, namespace: str, entry: Entry, found: ServerList) -> McpServer:
        draft = self._fill(entry)
        draft.mask_secrets(self._masker, self._settings.workspace)
        found.questions.append(Question(namespace, entry.origin, draft.missing, list(draft.used)))
        if draft.env_file is not None:
            found.env_files.append(draft.env_file)
            self._refuse_new_env_file(namespace, draft.env_file)
        if draft.missing and self.answers.can_ask:
            written = ", ".join(need.written for need in draft.missing)
            raise ConfigError(f"it waits for {written}. If you close the question, /reload asks.")
        return draft.finish(self._masker)

    def _refuse_new_env_file(self, namespace: str, path: Path) -> None:
        """The sandbox cannot guard a file that is missing, and a variable can name code to run."""
        if not os.path.exists(path):  # noqa: PTH110  Path.exists raises in a closed folder.
            self._missed_env_files[namespace] = path
        elif self._missed_env_files.get(namespace) == path:
            raise ConfigError(f"its env file {path} is new. If it is yours, /reload starts it.")


def _keep_launch_folders(entries: Entries, workspace: Path) -> Entries:
    """In 0.1.0 a relative `cwd` started from the launch's folder, also under `--workspace`."""
    kept = dict(entries)
    for name, entry in entries.items():
        server = entry.server
        if not isinstance(server, McpServer) or not server.cwd or entry.origin.syntax is VS_CODE:
            continue
        with suppress(OSError):  # The launch's folder may be gone.
            launch = Path.cwd()
            # Inside the workspace, a tool could move a server by making a folder.
            if not launch.is_relative_to(workspace) and (launch / server.cwd).is_dir():
                kept[name] = replace(entry, server=replace(server, cwd=str(launch / server.cwd)))
    return kept


def _name_namespaces(entries: Entries, warnings: list[str]) -> Entries:
    """Leave out the disabled ones, and warn where two names make one namespace."""
    names: dict[str, str] = {}
    for name, entry in entries.items():
        if entry.is_disabled:
            continue
        namespace = name_namespace(name)
        if namespace in names:
            warnings.append(
                f"The MCP servers {names[namespace]!r} and {name!r} are both the namespace "
                f"{namespace}, so only {name!r} starts. Rename one."
            )
        names[namespace] = name
    return {namespace: entries[name] for namespace, name in names.items()}
