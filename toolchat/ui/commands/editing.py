"""The command that puts an earlier message into the draft, to be edited."""

from collections.abc import Sequence

from toolchat.core.errors import ToolchatError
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


COMMANDS = (
    Command(
        "edit",
        edit,
        "Edit an earlier message, and send it in a fork",
        own_key="alt+up",
        usage="[NUMBER]",
        details="With no number, it is your latest message. Files are not rolled back.",
        choices=_list_messages,
    ),
)
