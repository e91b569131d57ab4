"""What every source of tools is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolchat.toolsets.console import Console
from toolchat.toolsets.forms import Forms
from toolchat.toolsets.secrets import Accounts
from toolchat.util.log import ErrorLog
from toolchat.util.masking import Masker


@dataclass(frozen=True)
class ToolEnvironment:
    """The workspace in which tools run, and the parts of the user's account that they need."""

    workspace: Path
    masker: Masker
    find_secret: Callable[[str, str, Callable[[str], None]], str | None]
    """This takes a namespace, a secret's name, and a way to tell the user what it waits for.

    It may block for minutes, and is called in a thread.
    It does not raise for a secret that is not set, but returns None.
    """
    log: ErrorLog
    variables: Mapping[str, str]
    """An MCP server's entry may refer to these environment variables as `$NAME`."""
    file_variables: Mapping[str, str] = field(default_factory=dict)
    """These come from the env file. They are empty for the shipped tools."""
    python: Path | None = None
    """Plugins run in this interpreter or virtual environment, and without it in toolchat's."""
    plugins_python: Path | None = None
    """An MCP server does not run in this, but is pointed to it if it lacks a module."""
    console: Console = field(default_factory=Console)
    """Notices and pdb reach the user through this."""
    forms: Forms = field(default_factory=Forms)
    accounts: Accounts | None = None
    """Without this, nobody can sign in to an MCP server."""


@dataclass(frozen=True)
class Runtime:
    """What the user's own plugins and servers run in. They start again when it changes."""

    python: Path | None = None
    file_variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    plugins_python: Path | None = field(default=None, compare=False)

    def apply(self, environment: ToolEnvironment) -> ToolEnvironment:
        return replace(
            environment,
            python=self.python,
            file_variables=self.file_variables,
            plugins_python=self.plugins_python,
        )
