"""`toolchat tools list`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import json_array_option, load_settings, server_options, tool_options
from toolchat.cli.output import format_table, print_result
from toolchat.core.tools import Json
from toolchat.util.text import one_line, to_json

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.toolbox import ToolListing
    from toolchat.engine.workspace import Workspace


@click.command("list")
@json_array_option
@tool_options
@server_options
def list_tools(as_json: bool, **options: Any) -> None:
    """List the tools, with the estimated tokens of each."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        listings = workspace.tools.list_for(conversation.model.profile)
        if as_json:
            print_result(to_json([_to_object(listing) for listing in listings], indent=1))
        else:
            heading = ["NAME", "EFFECT", "STATE", "TOKENS", ""]
            print_result(format_table([heading, *map(_to_row, listings)]))
        return 0

    run_headless(load_settings(options), work)


def _to_object(listing: "ToolListing") -> Json:
    return {
        "name": listing.spec.name,
        "effect": listing.spec.effect,
        "state": listing.state,
        "tokens": listing.estimated_tokens,
        "description": listing.spec.description,
        "source": listing.spec.file,
    }


def _to_row(listing: "ToolListing") -> list[str]:
    spec = listing.spec
    tokens = f"~{listing.estimated_tokens}"
    return [spec.name, spec.effect, listing.state, tokens, one_line(spec.description, 70)]
