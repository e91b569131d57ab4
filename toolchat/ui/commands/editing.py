"""Edits an earlier message, and sends it again in a fork."""

from collections.abc import Sequence

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.sessions.trace import MessageStep, Trace
from toolchat.ui.chat.completion import MAX_DETAIL_CHARS
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.picker import Choice
from toolchat.util.text import one_line


async def edit(context: CommandContext, argument: str) -> None:
    count = len(context.screen.transcript.messages)
    if count == 0:
        raise ToolchatError("There is no message to edit yet.")
    numbers = [str(number) for number in range(1, count + 1)]
    number = argument or numbers[-1]
    if number not in numbers:
        raise ToolchatError(f"There is no message {number!r}. Give a number from 1 to {count}.")
    context.screen.composer.edit_message(numbers.index(number))
    context.screen.composer.focus()


def _list_messages(context: CommandContext) -> Sequence[Choice[str]]:
    choices = [
        Choice(str(number), str(number), one_line(message, MAX_DETAIL_CHARS))
        for number, message in enumerate(context.screen.transcript.messages, start=1)
    ]
    return choices[::-1]


async def resend(context: CommandContext, index: int, text: str) -> None:
    """Send a text in a fork that ends before a message. If that fails, the editing goes on."""
    original = context.conversation.status.info
    try:
        context.turns.require_idle()
        has_message = await _open_fork(context, index, text)
    except Exception:
        context.screen.composer.edit_message(index, text)
        raise
    context.screen.show_notice(
        f"The original is kept: /resume {original.id}. Files are not rolled back."
    )
    if has_message:
        context.turns.send(None)
    else:
        context.turns.queue_message(text)


async def _open_fork(context: CommandContext, index: int, text: str) -> bool:
    """Tell whether the fork has the edited message already, as one of a program's request does."""
    library = context.workspace.sessions
    source = await library.refresh(context.conversation.status.info)
    trace = await library.read_trace(source.id)
    messages = [
        step for step in trace.steps if isinstance(step, MessageStep) and step.speaker == "user"
    ]
    reworded = await library.fork_with_message(source, trace, messages[index], text)
    beginning = _list_beginnings(trace)[index]
    fork = reworded or await library.fork_before_message(source, trace, beginning)
    await context.conversation.open_session(fork)
    return reworded is not None


def _list_beginnings(trace: Trace) -> list[MessageStep]:
    """Find where each of the user's messages begins, which is at the first file it attaches."""
    beginnings = []
    first_attachment = None
    for step in trace.steps:
        if not isinstance(step, MessageStep):
            continue
        event = trace.records[step.position].event
        if isinstance(event, ev.NoteAdded) and event.attachment:
            first_attachment = first_attachment or step
        elif step.speaker == "user":
            beginnings.append(first_attachment or step)
            first_attachment = None
    return beginnings


COMMANDS = (
    Command(
        "edit",
        edit,
        "Send an earlier message again, edited (Alt+Up)",
        usage="[NUMBER]",
        details="With no number, it is your latest message. Files are not rolled back.",
        choices=_list_messages,
    ),
)
