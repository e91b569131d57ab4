"""`toolchat doctor`."""

from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import print_notice, run_headless
from toolchat.cli.options import load_settings, server_options, tool_options
from toolchat.cli.output import print_result
from toolchat.core.events import Event, Notice

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

_MARKS = {"good": "✓", "note": "!", "bad": "✗"}


@click.command(cls=Command)
@click.option(
    "--no-probe",
    is_flag=True,
    help="Do not send the nine small requests that try the server.",
)
@server_options
@tool_options
def doctor(no_probe: bool, **options: Any) -> None:
    """Check the setup, and which tool features the server has."""
    from toolchat.devtools.doctor import NEXT, Doctor

    examiner: Doctor | None = None

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        nonlocal examiner
        examiner = Doctor(workspace, conversation.model)
        exit_status = 0
        async for check in examiner.examine(probe=not no_probe):
            if check.topic == NEXT and examiner.suggested_config is not None:
                print_result("\nEach feature was tried once. To match, in config.toml:\n")
                print_result(f"{examiner.suggested_config}\n")
            print_result(f"{_MARKS[check.status]} {check.topic:<24} {check.text}")
            if check.status == "bad":
                exit_status = 1
        return exit_status

    def print_other_notice(event: Event) -> None:
        if not (isinstance(event, Notice) and examiner and examiner.reports(event.text)):
            print_notice(event)

    run_headless(load_settings(options), work, printer=print_other_notice)
