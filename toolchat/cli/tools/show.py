"""`toolchat tools show`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import load_settings, server_options, tool_options
from toolchat.cli.output import print_error, print_json
from toolchat.cli.problems import refuse_if_not_loaded
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Namespace, ToolSpec, find_tool
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.toolbox import ToolListing
    from toolchat.engine.workspace import Workspace


@click.command("show", cls=Command)
@click.argument("name", cls=AdvisedArgument, advice="`toolchat tools list` shows the names.")
@tool_options
@server_options
def show_tool(name: str, **options: Any) -> None:
    """Print exactly what the model is sent for a tool.

    The definition is JSON, and remarks on it go to stderr.
    """
    from toolchat.devtools.definitions import find_profile

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        spec = find_tool(workspace.tools.specs, name)
        for listing in workspace.tools.list_for(find_profile(workspace.settings)):
            if listing.spec == spec:
                _print_listing(listing, workspace)
                return 0
        await refuse_if_not_loaded(workspace, name)
        raise ToolchatError(f"No tool is named {name!r}. `toolchat tools list` shows them.")

    run_headless(load_settings(options), work)


def _print_listing(listing: "ToolListing", workspace: "Workspace") -> None:
    def remark(text: str) -> None:
        print_error(workspace.mask(text))

    spec = listing.spec
    place = f"{spec.file}:{spec.line}" if spec.line else spec.file
    remark(
        f"{spec.name}: {spec.effect}, {listing.state}, about {listing.estimated_tokens} tokens, "
        f"from {place}"
    )
    definition = listing.definition
    print_json(workspace.mask(to_json(definition.content, indent=2)))
    if isinstance(definition.content, str):
        remark(f"That string is a passage of the system prompt, which reads:\n{definition.content}")
    for text in listing.remarks:
        remark(text)
    if spec.listed is not None:
        server = next(each for each in workspace.tools.namespaces if each.name == spec.namespace)
        for text in _describe_origin(spec, server):
            remark(text)


def _describe_origin(spec: ToolSpec, server: Namespace) -> Iterator[str]:
    if spec.hinted_effect is not None:
        yield f"Its server hints that its effect is {spec.hinted_effect}."
    yield f"As its server listed it:\n{to_json(spec.listed, indent=2)}"
    if server.protocol:
        yield f"Protocol: {server.protocol}"
    if server.instructions:
        yield f"Its server's instructions:\n{server.instructions}"
