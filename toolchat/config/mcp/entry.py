"""A server as its file describes it, before any placeholder is filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from toolchat.config.schema import McpServer, UnusableServer


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """Where a kind of file has placeholders."""

    braces: Literal["everywhere", "env and headers", "nowhere"] = "everywhere"
    has_bare_names: bool = False
    """In `env` and `headers`, `$NAME` needs no braces."""
    has_home_in_args: bool = False
    """An argument may start with `~/`."""
    spares_scripts: bool = False
    """In `args`, a shell script is left as written, and so is a `${name}` that is not set."""


STANDARD = Syntax(has_bare_names=True)
# In 0.1.0 the `args` of `[mcp.NAME]` had no placeholders.
OWN_TABLE = Syntax(has_bare_names=True, spares_scripts=True)
# Claude Desktop has no placeholders. Those in `env` and `headers` are toolchat's own.
CLAUDE_DESKTOP = Syntax(braces="env and headers", has_bare_names=True)
VS_CODE = Syntax(has_home_in_args=True)
CODEX = Syntax(braces="nowhere")
COMMAND_LINE = Syntax(has_home_in_args=True)


@dataclass(frozen=True, kw_only=True)
class Input:
    """One of VS Code's `inputs`, which `${input:id}` refers to."""

    id: str
    description: str = ""
    password: bool = False
    default: str | None = None
    options: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What all the entries of one file share."""

    label: str
    folder: Path
    """Servers start here, and relative paths start from here."""
    project: Path
    """This is `${workspaceFolder}`."""
    syntax: Syntax = STANDARD
    inputs: Mapping[str, Input] = field(default_factory=dict)
    named_projects: Mapping[str, Path] = field(default_factory=dict)
    """These are the folders of `${workspaceFolder:name}`."""


@dataclass(frozen=True, kw_only=True)
class References:
    """What an entry takes from elsewhere without a placeholder. The names are those of codex."""

    env_file: str = ""
    env_vars: list[str] = field(default_factory=list)
    """The server inherits those of these variables that are set."""
    env_http_headers: dict[str, str] = field(default_factory=dict)
    """Each header has a variable, and is left out if that is not set."""
    bearer_token_env_var: str = ""


@dataclass(frozen=True)
class Entry:
    server: McpServer | UnusableServer
    origin: Origin
    references: References = References()
    warnings: tuple[str, ...] = ()

    @property
    def is_disabled(self) -> bool:
        return isinstance(self.server, McpServer) and self.server.disabled


Entries = dict[str, Entry]
