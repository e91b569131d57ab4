"""`toolchat tools call`."""

import asyncio
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import KEY_FLAGS, exact_text, load_settings, stubs_option, tool_options
from toolchat.cli.output import print_error, print_result
from toolchat.cli.problems import refuse_if_not_loaded
from toolchat.cli.tools.call_input import NO_ARGUMENTS, read_offered_input, read_requested_input
from toolchat.cli.tools.debugger import StdinDebugger
from toolchat.cli.tools.form_prompt import TerminalFormFiller, has_terminal
from toolchat.cli.tools.live_output import LiveOutput
from toolchat.core.approval import ApprovalRequest, Approve
from toolchat.core.events import Event, Mended
from toolchat.core.loose_names import resolve_name
from toolchat.core.result_sources import describe_source
from toolchat.core.tools import ToolSpec
from toolchat.util.threads import start_daemon

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


@click.command(
    "call",
    cls=Command,
    also_heeds=KEY_FLAGS,
    too_many_words="""Quote the arguments, as in: '{"path": "a.txt"}'.""",
)
@click.argument("name", cls=AdvisedArgument, advice="`toolchat tools list` shows the names.")
@click.argument("arguments", metavar="[JSON]", type=exact_text, required=False)
@click.option("--frames", is_flag=True, help="Show an MCP call's JSON-RPC frames on stderr.")
@tool_options
@stubs_option
def call_tool(name: str, arguments: str | None, frames: bool, **options: Any) -> None:
    """Call a tool, with no model.

    The call needs no approval, but validation and deny rules hold. The JSON can be piped in; with
    - in its place, stdin is waited for however long it takes.
    """
    settings = load_settings(options)
    if arguments == "-":
        arguments = read_requested_input()

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        output = LiveOutput(shows_frames=frames)
        workspace.set_debugger(StdinDebugger(output, workspace.mask))
        await workspace.tools.load_all()
        if has_terminal():
            workspace.set_form_filler(TerminalFormFiller(output, workspace.mask))
        named = resolve_name(workspace.tools.specs, name)
        if named is None:
            await refuse_if_not_loaded(workspace, name)
        text = await _find_arguments(arguments, named.spec if named else None)

        if named is not None:
            output.print_import(workspace, named.spec)
        conversation.subscribe(output)
        conversation.subscribe(_print_mends)
        ended = await conversation.call(name, text)
        if source := describe_source(ended):
            print_error(f"Nothing ran: {source}.")
        if ended.state != "done":
            print_error(ended.result)
            if ended.state == "invalid" and named and not named.spec.custom and "{" not in text:
                print_error(f"Give a JSON object. `toolchat tools show {name}` has its schema.")
            return 1
        print_result(ended.result)
        return 0

    run_headless(settings, work, _approve)


async def _find_arguments(given: str | None, spec: ToolSpec | None) -> str:
    if given is not None:
        return given
    if spec is None:
        return NO_ARGUMENTS
    return await asyncio.wrap_future(start_daemon(lambda: read_offered_input(spec)))


async def _approve(request: ApprovalRequest) -> Approve:
    return Approve(request, by="the command line")


def _print_mends(event: Event) -> None:
    if isinstance(event, Mended):
        for remark in event.remarks:
            print_error(remark)
