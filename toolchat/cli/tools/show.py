"""`toolchat tools show`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import load_settings, server_options, tool_options
from toolchat.cli.output import print_result
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import find_tool

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.toolbox import ToolListing
    from toolchat.engine.workspace import Workspace


@click.command("show")
@click.argument("name")
@tool_options
@server_options
def show_tool(name: str, **options: Any) -> None:
    """Print exactly what the model is sent for a tool."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        spec = find_tool(workspace.tools.specs, name)
        for listing in workspace.tools.list_for(conversation.model.profile):
            if listing.spec == spec:
                _print_listing(listing)
                return 0
        raise ToolchatError(f"No tool is named {name!r}. `toolchat tools list` shows them.")

    run_headless(load_settings(options), work)


def _print_listing(listing: "ToolListing") -> None:
    spec = listing.spec
    print_result(
        f"{spec.name}: {spec.effect}, {listing.state}, about {listing.estimated_tokens} tokens, "
        f"from {spec.file}:{spec.line}"
    )
    definition = listing.definition
    print_result(definition.render(indent=2))
    for mend in spec.schema_mends:
        print_result(f"Schema mended: {mend}")
    if definition.lax_reason is not None:
        print_result(f"Sent without strict: {definition.lax_reason}.")
