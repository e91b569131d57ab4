"""`toolchat tools`, which works with tools without a chat."""

import click

from toolchat.cli.command import Group, LazyCommands

_COMMANDS = LazyCommands(
    new="toolchat.cli.tools.new:new_plugin",
    list="toolchat.cli.tools.listing:list_tools",
    show="toolchat.cli.tools.show:show_tool",
    call="toolchat.cli.tools.call:call_tool",
    lint="toolchat.cli.tools.lint:lint_tools",
    check="toolchat.cli.tools.check:check_choices",
    rerun="toolchat.cli.tools.rerun:rerun_sessions",
    export="toolchat.cli.tools.export:export_definitions",
    serve="toolchat.cli.tools.serve:serve_tools",
)


@click.group(cls=Group, commands=_COMMANDS)
def tools() -> None:
    """Write, call, test and serve tools, without a chat."""
