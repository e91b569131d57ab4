"""Gives MCP servers the keyring, and the command that signs in to one."""

import shlex
from functools import partial
from pathlib import Path

from toolchat.config.options import Options
from toolchat.config.settings import Settings
from toolchat.config.setup_text import write_option
from toolchat.providers.system_keyring import Keyring
from toolchat.providers.token_store import TokenStore
from toolchat.toolsets.discovery import name_namespace
from toolchat.toolsets.secrets import Accounts


def open_accounts(settings: Settings, keyring: Keyring) -> Accounts:
    return Accounts(
        secrets=TokenStore(keyring),
        folders=settings.environment.folders,
        write_command=partial(_write_command, settings.options),
    )


def _write_command(options: Options, action: str, name: str) -> str:
    """Repeat the options without which another toolchat would not find the server."""
    here = Path.cwd()
    words = ["toolchat", "auth", action, name]
    for source in options.mcp:
        if isinstance(source, Path):
            words += write_option("mcp", source, here)
        elif name_namespace(source.name) == name:  # The model may read this, so no other is named.
            words += write_option("mcp", source.without_secrets())
    words += write_option("env_file", options.env_file, here)
    if options.workspace != here:
        words += write_option("workspace", options.workspace, here)
    return shlex.join(words)
