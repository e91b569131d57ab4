"""Sends an edited message in a fork that ends before the original."""

from toolchat.core import events as ev
from toolchat.sessions.trace import MessageStep, Trace
from toolchat.ui.commands.context import CommandContext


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
