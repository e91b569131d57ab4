"""Gathers a workspace's MCP servers from the config files, the workspace's own, and `--mcp`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.config.mcp.entry import Entries, Entry, Origin
from toolchat.config.mcp.filling import Draft, fill_entry
from toolchat.config.mcp.given import GivenServers
from toolchat.config.mcp.placeholders import Values
from toolchat.config.schema import McpServer, UnusableServer
from toolchat.config.settings import LiveConfig, Settings
from toolchat.core.errors import ConfigError
from toolchat.engine.mcp_questions import Answers, Question
from toolchat.gate.mcp_trust import McpFile, McpTrust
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
    env_files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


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
        entries: Entries = {}
        for file in self._read_workspace_files(found.warnings):
            if file.state == "trusted":
                entries |= file.entries
            else:
                found.untrusted.append(file)
        entries |= self._read_chosen(config, found.warnings)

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
        origin = Origin(label="config.toml", folder=workspace, project=workspace)
        entries = {name: Entry(server, origin) for name, server in config.mcp_servers.items()}
        return entries | self._given.read(warnings)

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
        if draft.missing and self.answers.can_ask:
            written = ", ".join(need.written for need in draft.missing)
            raise ConfigError(f"it waits for {written}. If you close the question, /reload asks.")
        return draft.finish(self._masker)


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
