"""`toolchat tools serve`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import KEY_FLAGS, ask_option, load_settings, stubs_option, tool_options
from toolchat.cli.output import print_error
from toolchat.core.errors import ConfigError

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

_TYPED_BY_HAND = "This is for an MCP client to start, and waits for one on stdin. Ctrl+C ends it."


@click.command(
    "serve", cls=Command, also_heeds=KEY_FLAGS, too_many_words="Name your plugins with --tools."
)
@tool_options
@stubs_option
@ask_option
def serve_tools(**options: Any) -> None:
    """Offer your plugins to an MCP client, on stdin and stdout.

    A call that needs approval is denied, unless --allow permits it. The calls are recorded
    as a session. Shipped tools, declared tools and those of MCP servers are not offered.
    """
    settings = load_settings(options)
    if settings.options.mcp:
        raise ConfigError("`tools serve` starts no MCP server. Leave out --mcp.")
    only_plugins = replace(settings.options, no_builtin=True, no_servers=True, no_declared=True)
    if sys.stdin.isatty():
        print_error(_TYPED_BY_HAND)

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.serving.serve(conversation)
        return 0

    run_headless(replace(settings, options=only_plugins), work)
