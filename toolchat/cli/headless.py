"""Runs a command's work in a workspace, with no UI."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from toolchat.cli.output import INTERRUPTED_STATUS, print_error
from toolchat.config.settings import Settings
from toolchat.core import events as ev
from toolchat.core.approval import Approver
from toolchat.core.broadcast import Subscriber
from toolchat.core.status import ModelProgress
from toolchat.util.lifetime import signals

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

# The work returns the command's exit status.
Work = Callable[["Workspace", "Conversation"], Coroutine[Any, Any, int]]
Result = TypeVar("Result")


def print_notice(event: ev.Event) -> None:
    match event:
        case ev.Notice():
            print_error(event.text)
        case ModelProgress() if event.text:
            print_error(event.text)
        case ev.SavingChanged() if event.problem:
            print_error(f"Not saved: {event.problem}")
        case ev.SavingChanged():
            print_error("Saving has resumed.")


def run_headless(
    settings: Settings,
    work: Work,
    approver: Approver | None = None,
    *,
    needs_store: bool = True,
    printer: Subscriber = print_notice,
) -> None:
    """Do the work with notices going to stderr, and exit with its status."""
    signals.set_status(signal.SIGTERM, INTERRUPTED_STATUS)  # Scripts rely on this status.
    sys.exit(
        asyncio.run(_open_and_work(settings, work, approver, printer, needs_store=needs_store))
    )


async def print_during(
    work: Coroutine[Any, Any, Result],
    conversation: "Conversation",
    printer: Subscriber,
) -> Result:
    """Print events from now on. If that fails, as in a closed pipe, stop the work and raise."""
    task = asyncio.create_task(work)
    failure: OSError | None = None

    def print_or_stop(event: ev.Event) -> None:
        nonlocal failure
        if failure is not None:
            return
        try:
            printer(event)
        except OSError as error:  # The engine would take it for a fault of its own.
            failure = error
            task.cancel()

    conversation.subscribe(print_or_stop)
    try:
        return await task
    finally:
        if failure is not None:
            raise failure


async def _open_and_work(
    settings: Settings,
    work: Work,
    approver: Approver | None,
    printer: Subscriber,
    *,
    needs_store: bool,
) -> int:
    from toolchat.engine.workspace import Workspace

    loop = asyncio.get_running_loop()
    workspace: Workspace | None = None

    async def open_and_work() -> int:
        nonlocal workspace
        workspace = await Workspace.open(settings, needs_store=needs_store)
        conversation = workspace.new_conversation(approver)
        return await print_during(work(workspace, conversation), conversation, printer)

    # A signal cancels only this task, so it cannot cut the closing short.
    task = asyncio.create_task(open_and_work())
    with signals.stopping_with(lambda: loop.call_soon_threadsafe(task.cancel)):
        try:
            return await task
        except asyncio.CancelledError:
            return INTERRUPTED_STATUS
        finally:
            signals.limit_closing()
            if workspace is not None:
                await _close(workspace)


async def _close(workspace: "Workspace") -> None:
    """The conversation hears no more by the time that the plugins' exit handlers have run."""
    late_events: list[ev.Event] = []
    workspace.subscribe(late_events.append)
    await workspace.close()
    with suppress(OSError):
        for event in late_events:
            print_notice(event)
