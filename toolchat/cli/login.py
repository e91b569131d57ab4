"""`toolchat auth login` and `toolchat auth logout`."""

import asyncio
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import env_file_option, load_settings, mcp_option, workspace_option
from toolchat.cli.output import print_error, print_result
from toolchat.core.errors import ToolchatError
from toolchat.util.threads import start_daemon

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.sign_in import PendingLogin
    from toolchat.engine.workspace import Workspace

MAX_LINE_BYTES = 32_000

_HOW_TO_PASTE = (
    "If the browser is on another machine, it ends on a page that does not load. "
    "Paste that page's address here."
)

_server_argument = click.argument(
    "server", cls=AdvisedArgument, advice="Give an MCP server's name, as its file or --mcp has it."
)


@click.command(cls=Command)
@_server_argument
@mcp_option
@workspace_option
@env_file_option
def login(server: str, **options: Any) -> None:
    """Sign in to an MCP server, in a browser on any machine."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        name = await workspace.sign_in.find(server)
        readers: list[asyncio.Task[None]] = []

        def show(pending: "PendingLogin") -> None:
            print_error(f"Sign in to {name} at this address:\n")
            print_result(pending.address)
            print_error(f"\n{_HOW_TO_PASTE}")
            readers.append(asyncio.create_task(_take_pasted_lines(pending)))

        try:
            await workspace.sign_in.log_in(name, show)
        finally:
            for reader in readers:
                reader.cancel()
        print_result(f"Signed in to {name}.")
        return 0

    run_headless(load_settings(options), work)


@click.command(cls=Command)
@_server_argument
@mcp_option
@workspace_option
@env_file_option
def logout(server: str, **options: Any) -> None:
    """Sign out of an MCP server, and have its tokens revoked."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        print_result(await workspace.sign_in.log_out(server))
        return 0

    run_headless(load_settings(options), work)


async def _take_pasted_lines(pending: "PendingLogin") -> None:
    """Go on until an address is taken, or stdin ends."""
    while line := await asyncio.wrap_future(start_daemon(_read_line)):
        if not line.strip():
            continue
        try:
            await pending.paste(line.decode(errors="replace"))
            return
        except ToolchatError as error:
            print_error(str(error))


def _read_line() -> bytes:
    # At the exit, Python would abort on the lock of a buffer that a thread still waits on.
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        return stdin.readline(MAX_LINE_BYTES)
    return b""
