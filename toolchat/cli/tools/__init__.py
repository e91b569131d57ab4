"""`toolchat tools`, which works with tools without a chat."""

import click

from toolchat.cli.tools.call import call_tool
from toolchat.cli.tools.check import check_choices
from toolchat.cli.tools.export import export_definitions
from toolchat.cli.tools.lint import lint_tools
from toolchat.cli.tools.listing import list_tools
from toolchat.cli.tools.new import new_plugin
from toolchat.cli.tools.rerun import rerun_sessions
from toolchat.cli.tools.serve import serve_tools
from toolchat.cli.tools.show import show_tool


@click.group(
    commands=[
        call_tool,
        check_choices,
        export_definitions,
        lint_tools,
        list_tools,
        new_plugin,
        rerun_sessions,
        serve_tools,
        show_tool,
    ]
)
def tools() -> None:
    """List, call, lint, check, rerun, export, serve and scaffold tools."""
