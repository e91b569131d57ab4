"""`toolchat tools call`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import exact_text, load_settings, tool_options
from toolchat.cli.output import print_error, print_result
from toolchat.core.approval import ApprovalRequest, Approve
from toolchat.core.events import Event, Mended

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


@click.command("call")
@click.argument("name")
@click.argument("arguments", metavar="JSON", type=exact_text, default="{}")
@tool_options
def call_tool(name: str, arguments: str, **options: Any) -> None:
    """Call a tool. Typing this is the approval; validation and deny rules still hold."""

    async def approve(request: ApprovalRequest) -> Approve:
        return Approve(request, by="the command line")

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        conversation.subscribe(_print_mends)
        ended = await conversation.call(name, arguments)
        if ended.debug:
            print_error(ended.debug)
        if ended.state != "done":
            print_error(ended.result)
            return 1
        print_result(ended.result)
        return 0

    run_headless(load_settings(options), work, approve)


def _print_mends(event: Event) -> None:
    if isinstance(event, Mended):
        for remark in event.remarks:
            print_error(remark)
