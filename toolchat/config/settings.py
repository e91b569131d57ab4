"""One merged view of the options, the environment, the project's config and the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.config.files import read_user_config
from toolchat.config.headers import mask_secrets
from toolchat.config.options import Options
from toolchat.config.schema import AskLevel, Config, Limits, McpServer, Theme, UnusableServer
from toolchat.config.server import Server, ServerChoice, choose_server
from toolchat.config.theme import read_theme
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.util.environment import Environment

if TYPE_CHECKING:  # The first paint needs neither the rules nor the project.
    from toolchat.config.plugin_setup import PluginSetup
    from toolchat.core.approval import RuleSet, RuleSource

# These rules deny every call, and every file to whatever else reads files for the model.
_EVERYTHING = ("*", "fs.read(**)")


@dataclass(frozen=True, kw_only=True)
class LiveConfig:
    """The settings that take effect as soon as their file is saved, as they were at one moment."""

    allow: dict["RuleSource", Sequence[str]]
    deny: dict["RuleSource", Sequence[str]]
    mcp_servers: dict[str, McpServer | UnusableServer]
    plugins: "PluginSetup"
    project_prompt: str
    """This is the `system` of a trusted project, and otherwise empty."""
    plugin_settings: dict[str, Json]
    sandbox_read: list[Path]
    sandbox_env: list[str]
    project_trusted: bool
    warnings: list[str]
    """Each tells of rules that were written, but are not in force."""

    def parse_rules(self) -> "RuleSet":
        """Return the rules, or raise ConfigError for the first one that is mistyped."""
        from toolchat.config.rules import parse_rule_set

        return parse_rule_set(self.allow, self.deny)


@dataclass(frozen=True)
class Settings:
    """The settings of one launch. Those that can change meanwhile come from `read_live`."""

    options: Options
    environment: Environment
    config: Config
    """This is the user's config as it was at the launch."""
    server: Server | None
    """This is the server that the launch chose, if anything pointed at one."""

    @classmethod
    def load(cls, options: Options, environment: Environment) -> "Settings":
        """Read the user's config and choose the server, or raise ConfigError."""
        config = read_user_config(environment.folders.config_file)
        if options.resume and options.continue_latest:
            raise ConfigError("--continue and --resume name different sessions. Give one of them.")
        if options.request and (options.resume or options.continue_latest):
            raise ConfigError(
                "--request starts a new session, so it cannot go with --continue or --resume. "
                "A session keeps its request, and needs no file to be resumed."
            )
        key_variables = [profile.key_env for profile in config.profiles.values() if profile.key_env]
        environment.masker.add_variables(key_variables)
        settings = cls(options, environment, config, server=None)
        server = settings.choose_server(options.server_choice)
        for profile in config.profiles.values():
            mask_secrets(profile, environment)
        if server is not None:
            mask_secrets(server.profile, environment)
        return replace(settings, server=server)

    @property
    def workspace(self) -> Path:
        return self.options.workspace

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @property
    def ask_level(self) -> AskLevel:
        return self.options.ask or self.config.ask

    @property
    def theme(self) -> Theme:
        """This is the theme to start with. Asking for it blocks on the disk."""
        return read_theme(self.environment.folders, self.config.theme)

    def choose_server(self, choice: ServerChoice) -> Server | None:
        server = choose_server(choice, self.config, self.environment.variables)
        if server is not None and self.options.no_stream:
            return replace(server, profile=replace(server.profile, stream=False))
        return server

    def read_live(self, *, project_trusted: bool) -> LiveConfig:
        """Read both config files as they are now. This blocks on the disk."""
        from toolchat.config.plugin_setup import PluginSetup, ToolSource
        from toolchat.config.project import read_project
        from toolchat.config.project_setup import lay_over, resolve_setup
        from toolchat.config.rules import find_misplaced_rules
        from toolchat.core.approval import RuleSource

        folders = self.environment.folders
        user = read_user_config(folders.config_file)
        in_force = read_project(self.workspace, trusted=project_trusted)
        project = in_force.config

        plugin_settings = {
            namespace: user.settings.get(namespace, {}) | project.settings.get(namespace, {})
            for namespace in user.settings | project.settings
        }
        given = PluginSetup(
            sources=tuple(map(ToolSource.parse, self.options.tools)),
            python=self.options.python,
            env_file=self.options.env_file,
        )
        return LiveConfig(
            allow={
                RuleSource.ALLOW_OPTION: self.options.allow,
                RuleSource.USER_CONFIG: user.allow,
                RuleSource.PROJECT_CONFIG: project.allow,
            },
            deny={
                RuleSource.DENY_OPTION: self.options.deny,
                RuleSource.USER_CONFIG: user.deny,
                RuleSource.PROJECT_CONFIG: project.deny,
                RuleSource.BROKEN_PROJECT_CONFIG: _EVERYTHING if in_force.has_lost_denials else (),
            },
            mcp_servers=user.mcp | project.mcp,
            plugins=lay_over(resolve_setup(project, self.workspace, self.environment), given),
            project_prompt=project.system,
            plugin_settings=plugin_settings,
            sandbox_read=[folders.expand(path) for path in user.sandbox_read],
            sandbox_env=user.sandbox_env,
            project_trusted=project_trusted,
            warnings=in_force.warnings + find_misplaced_rules(user),
        )
