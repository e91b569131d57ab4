"""`toolchat tools export`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import load_settings, one_of, server_options, tool_options
from toolchat.cli.output import print_error, print_json
from toolchat.cli.problems import find_load_problems, summarize
from toolchat.core.errors import ToolchatError
from toolchat.util.formatting import pluralize
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.devtools.definitions import Export
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

_NAME_THE_REST = " To export the other tools, name them: --tools FILE.py:NAME,NAME"


@click.command(
    "export",
    cls=Command,
    too_many_words="Name the format with --format, and your tools with --tools.",
)
@click.option(
    "--format",
    "format_name",
    type=one_of("chat", "responses", "messages", "mcp"),
    metavar="NAME",
    help="chat, responses, messages or mcp. Default: the server's API.",
)
@tool_options
@server_options
def export_definitions(format_name: str | None, **options: Any) -> None:
    """Print the tools' definitions, for your own program.

    They form one JSON array, as they would be sent, with none deferred. The shipped tools are among
    them, unless you give --no-builtin. If a tool did not load, it prints nothing and exits 1.
    """
    from toolchat.devtools.definitions import export_tools, find_profile

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        problems = await find_load_problems(workspace)
        if problems:
            has_skipped = any(each.skipped for each in workspace.tools.namespaces)
            advice = _NAME_THE_REST if has_skipped else ""
            raise ToolchatError(f"Nothing is exported, since {summarize(problems)}.{advice}")

        export = export_tools(workspace.tools, find_profile(workspace.settings), format_name)
        text = to_json(export.definitions, indent=2)
        masked = workspace.mask(text)
        print_json(masked)
        for remark in [_describe(export, workspace), *export.remarks]:
            print_error(remark)
        if masked != text:
            print_error("A description or a default holds a secret, which is masked in the export.")
        return 0

    run_headless(load_settings(options), work)


def _describe(export: "Export", workspace: "Workspace") -> str:
    from toolchat.devtools.definitions import MCP

    summary = f"Exported {pluralize(len(export.specs), 'tool')} for {export.format}"
    server = workspace.settings.server
    if server is not None and export.format != MCP:  # A key in a variable is enough to choose one.
        summary += f", by the profile {server.name}"

    shipped = {each.name for each in workspace.tools.namespaces if each.kind == "shipped"}
    shipped_count = sum(spec.namespace in shipped for spec in export.specs)
    if not shipped_count:
        return f"{summary}."
    return f"{summary}. --no-builtin leaves out the {shipped_count} that toolchat ships."
