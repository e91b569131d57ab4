"""`toolchat trust` and `toolchat undo`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.options import address_options, launch, say, workspace_option
from toolchat.cli.run import with_chat
from toolchat.masking import Masker
from toolchat.paths import PROJECT_FOLDER

if TYPE_CHECKING:
    from toolchat.engine.chat import Chat


@click.command()
@click.option("--diff", is_flag=True, help="Only show what has changed since it was trusted.")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
@workspace_option
def trust(diff: bool, revoke: bool, **given: Any) -> None:
    """Trust this workspace's .toolchat/ as it is now."""
    from toolchat.gate.workspace_state import WorkspaceState

    state = WorkspaceState(launch(given).options.workspace, Masker())
    files = {} if revoke else state.project_files()
    if diff:
        say(state.changes(files) or "No change.")
        sys.exit(0)
    state.trust(files)
    say(f"Trusted in {PROJECT_FOLDER}/: {', '.join(sorted(files)) or 'nothing'}.")


@click.command()
@workspace_option
@address_options
def undo(**given: Any) -> None:
    """Take back the file changes of the latest turn that made some.

    A file that has changed since is left as it is, and the exit status is then 1.
    """
    from toolchat.engine.undo import undo as take_back

    async def work(chat: "Chat") -> int:
        if chat.connection:
            await chat.connection.find_key()  # A file may have held it.
        report, whole = take_back(chat.bench)
        say(report)
        return 0 if whole else 1

    with_chat(launch(given), work)
