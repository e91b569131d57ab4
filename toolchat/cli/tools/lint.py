"""`toolchat tools lint`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import load_settings, tool_options
from toolchat.cli.output import print_result
from toolchat.util.formatting import pluralize

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


@click.command("lint")
@tool_options
def lint_tools(**options: Any) -> None:
    """Report what would confuse a model. Exits 1 on a finding."""
    from toolchat.devtools.lint import lint_namespaces
    from toolchat.engine.toolbox import MAX_UP_FRONT

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        # An MCP server's descriptions are not the user's to mend.
        plugins = [each for each in workspace.tools.namespaces if each.kind != "mcp"]
        findings = lint_namespaces(plugins, MAX_UP_FRONT)
        for finding in findings:
            print_result(str(finding))
        # These are no findings: the tool works here, and may not be the user's to change.
        for spec in workspace.tools.specs:
            for mend in spec.schema_mends:
                print_result(f"note: {spec.name}: schema mended: {mend}")
        tool_count = len(workspace.tools.specs)
        print_result(f"{pluralize(len(findings), 'finding')} in {pluralize(tool_count, 'tool')}.")
        return 1 if findings else 0

    run_headless(load_settings(options), work)
