"""`toolchat tap --no-ui`: the program has the terminal, and toolchat only adds lines to stderr."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import click

from toolchat.cli.headless import print_notice, run_headless
from toolchat.cli.output import print_error
from toolchat.config.settings import Settings
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.sdk.host.processes import as_shell_status
from toolchat.tap.options import TapOptions
from toolchat.tap.tap import Tap
from toolchat.tap.variables import write_exports
from toolchat.util.formatting import pluralize
from toolchat.util.lifetime import signals
from toolchat.util.text import one_line

MAX_LISTED_SESSIONS = 20
MAX_TITLE_CHARS = 60

_LISTENING = "Set these where your program runs. Ctrl+C stops the relay."
_NOTHING_CAME = (
    "No request reached the relay. The program may take its base URL from its own code or config, "
    "and not from OPENAI_BASE_URL or ANTHROPIC_BASE_URL."
)


class _StartError(ToolchatError):
    exit_status = 126  # As from a shell


def tap_without_ui(settings: Settings, options: TapOptions) -> None:
    """Run the program, or listen until a signal comes, and exit with the program's status."""

    async def work(workspace: Workspace, _: Conversation) -> int:
        tap = Tap(workspace, options)
        tap.subscribe(_print_notice)
        await tap.start()
        try:
            if not options.command:
                await _listen(tap.variables)
            variables = {**settings.environment.variables, **tap.variables}
            status = await _run_program(options.command, variables)
            signals.keep_status(status)
            return status
        finally:
            signals.limit_closing()
            await tap.close()
            if not isinstance(sys.exception(), _StartError):
                with suppress(OSError):
                    _print_sessions(tap, workspace)

    run_headless(settings, work, needs_store=False)


def _print_notice(event: ev.Event) -> None:
    if isinstance(event, ev.SavingChanged):  # A notice says the same.
        return
    with suppress(OSError):  # A closed stderr is no reason to stop the program.
        print_notice(event)


async def _listen(variables: Mapping[str, str]) -> None:
    click.echo(write_exports(variables))
    print_error(_LISTENING)
    await asyncio.Event().wait()


async def _run_program(command: Sequence[str], variables: Mapping[str, str]) -> int:
    try:
        # The shell may have opened more for it than the three streams, as `<(...)` does.
        program = subprocess.Popen(command, env=variables, close_fds=False)  # noqa: ASYNC220
    except OSError as error:
        name = click.format_filename(command[0])
        advice = "If it is a script, check its #! line."
        raise _StartError(f"{name} cannot be run: {error.strerror}. {advice}") from None
    with _leaving_signals_to(program):
        return as_shell_status(await asyncio.to_thread(program.wait))


@contextmanager
def _leaving_signals_to(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides what a signal means, and needs the relay until it has ended."""

    def pass_on(number: int, _frame: object) -> None:
        is_from_keys = signal.Signals(number).name in signals.KEYBOARD_SIGNALS
        if not (is_from_keys and _has_terminal()):  # The terminal has told the program itself.
            program.send_signal(number)

    with signals.handling(signals.ENDING_SIGNALS, pass_on):
        yield


def _has_terminal() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _print_sessions(tap: Tap, workspace: Workspace) -> None:
    conversations = [each for each in tap.conversations if each.status.saving_problem is None]
    if not tap.request_count:
        print_error(_NOTHING_CAME)
    elif not conversations:
        print_error(f"Of {pluralize(tap.request_count, 'request')}, none was recorded.")

    for conversation in conversations[:MAX_LISTED_SESSIONS]:
        title = one_line(workspace.mask(conversation.title), MAX_TITLE_CHARS)
        print_error(f"Session {conversation.id}  {title}".rstrip())
    # A script may want every id, so the rest lose only their titles.
    more = [conversation.id for conversation in conversations[MAX_LISTED_SESSIONS:]]
    if more:
        print_error(f"And {len(more):,} more: {' '.join(more)}")
