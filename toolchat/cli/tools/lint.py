"""`toolchat tools lint`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import load_settings, tool_options
from toolchat.cli.output import print_result
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Namespace
from toolchat.util.formatting import pluralize

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


@click.command("lint")
@click.argument("names", metavar="[NAMESPACE]...", nargs=-1)
@tool_options
def lint_tools(names: Sequence[str], **options: Any) -> None:
    """Report what would confuse a model. Exits 1 on a finding.

    An MCP server may be someone else's, so its faults are only notes unless it is named.
    """

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        return await _lint(workspace, names)

    run_headless(load_settings(options), work)


async def _lint(workspace: "Workspace", names: Sequence[str]) -> int:
    from toolchat.devtools.lint import lint_namespaces
    from toolchat.engine.toolbox import MAX_UP_FRONT

    namespaces = _choose(workspace.tools.namespaces, names)
    servers = [each for each in namespaces if each.kind == "mcp"]
    findings = lint_namespaces([each for each in namespaces if each.kind != "mcp"], MAX_UP_FRONT)
    notes = []
    if servers:
        from toolchat.devtools.lint_mcp import lint_servers

        if names:
            findings += await lint_servers(servers, workspace)
        else:
            notes = await lint_servers(servers, workspace)

    lines = [str(finding) for finding in findings]
    lines += [f"note: {note.summary}" for note in notes]
    # These are no findings: the tool works here, and may not be the user's to change.
    specs = [spec for namespace in namespaces for spec in namespace.tools]
    for spec in specs:
        lines += [f"note: {spec.name}: schema mended: {mend}" for mend in spec.schema_mends]
    if notes:
        lines.append(
            "If a server is yours, `toolchat tools lint NAME` fails on it and gives fixes."
        )
    lines.append(f"{pluralize(len(findings), 'finding')} in {pluralize(len(specs), 'tool')}.")
    print_result(workspace.mask("\n".join(lines)))
    return 1 if findings else 0


def _choose(namespaces: list[Namespace], names: Sequence[str]) -> list[Namespace]:
    known = [namespace.name for namespace in namespaces]
    for name in names:
        if name not in known:
            raise ConfigError(
                f"No plugin or MCP server is named {name!r}. `toolchat tools list` shows them."
            )
    return [namespace for namespace in namespaces if not names or namespace.name in names]
