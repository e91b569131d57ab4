"""Decides whether a line is a command, a tool's call, a prompt or a message, and acts on it."""

from functools import partial

from textual.app import SystemCommand

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import find_tool
from toolchat.ui.chat.completion import Completions
from toolchat.ui.chat.file_completion import FileCompleter
from toolchat.ui.commands.completion import complete_line, describe_prompt, find_nearest_names
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.welcome import set_up


class Dispatcher:
    def __init__(self, context: CommandContext) -> None:
        self._context = context
        self._files = FileCompleter(context.workspace)

    async def read_input(self) -> None:
        """Act on each line once the commands before it have acted, until this is cancelled."""
        queue = self._context.screen.queue
        while True:
            await queue.wait_for_line()
            await self._context.tasks.wait_for_actions()
            line = queue.take_line()
            if line is not None:  # Escape may have taken it back meanwhile.
                self._dispatch(line)

    def _dispatch(self, line: str) -> None:
        if _is_message(line):
            self._send_message(line)
            return

        first_word = line.split(maxsplit=1)[0]
        name = first_word.removeprefix("/")
        argument = line.removeprefix(first_word).strip()
        command = self._context.find_command(name)
        if command is None:
            self._context.tasks.start_action(self._call_tool, line, name, argument)
        else:
            self._context.tasks.start_action(self._run_typed_command, line, command, argument)

    def _send_message(self, line: str) -> None:
        if self._context.conversation.model.server is None:
            self._context.tasks.start_action(self._choose_server_for, line)
        else:
            self._context.turns.queue_message(line)

    async def _choose_server_for(self, message: str) -> None:
        """The message goes back to the draft, so that it is sent only where the user sends it."""
        self._context.screen.return_queue()
        self._context.screen.composer.restore(message)
        await set_up(self._context, "")

    def run_command(self, name: str, argument: str = "") -> None:
        command = self._context.commands[name]
        self._context.tasks.start_action(command.invoke, self._context, argument)

    def resend(self, index: int, text: str) -> None:
        self._context.tasks.start_action(self._resend, index, text)

    async def _resend(self, index: int, text: str) -> None:
        await self._context.tasks.preload("toolchat.ui.commands.resending")
        from toolchat.ui.commands.resending import resend

        await resend(self._context, index, text)

    async def _run_typed_command(self, line: str, command: Command, argument: str) -> None:
        try:
            await command.invoke(self._context, argument)
        except ToolchatError:
            if argument:  # It may only need correcting.
                self._context.screen.composer.restore(line)
            raise

    async def _call_tool(self, line: str, name: str, arguments: str) -> None:
        turns = self._context.turns
        try:
            if not turns.is_busy:  # A turn's tools must not change under it.
                await self._context.workspace.tools.load()
            if self._is_for_prompt(line, name):
                turns.queue_message(line)
                return
            self._require_tool(name)
            turns.require_idle()
        except ToolchatError:
            self._context.screen.composer.restore(line)
            raise
        await turns.call(name, arguments or "{}")

    def _is_for_prompt(self, line: str, name: str) -> bool:
        workspace = self._context.workspace
        is_tool = find_tool(self._context.callable_tools, name) is not None
        return not is_tool and workspace.offerings.may_be_prompt(line)

    def _require_tool(self, name: str) -> None:
        if find_tool(self._context.callable_tools, name) is not None:
            return
        nearest = find_nearest_names(self._context, name)
        if nearest:
            advice = f"Did you mean {' or '.join(nearest)}?"
        else:
            advice = "Start with a space to send it as a message."
        raise ToolchatError(f"There is no command or tool /{name}. {advice}")

    async def complete(self, before_cursor: str) -> Completions:
        """Complete what the draft would be taken for, if it were sent."""
        is_editing = self._context.screen.composer.editing is not None
        if _is_message(before_cursor) or is_editing:
            return await self._files.complete(before_cursor)
        await self._context.workspace.offerings.refresh()
        return complete_line(self._context, before_cursor)

    def list_palette_entries(self) -> list[SystemCommand]:
        entries = [
            SystemCommand(f"/{name}", command.help, partial(self.run_command, name))
            for name, command in self._context.commands.items()
        ]
        for prompt in self._context.workspace.offerings.prompts:
            line = f"/{prompt.name}"
            send = partial(self._context.screen.queue.add_line, line)
            entries.append(SystemCommand(line, describe_prompt(prompt), send))
        return entries


def _is_message(line: str) -> bool:
    """A line that starts with a path, such as `/etc/hosts`, is a message too."""
    return not line.startswith("/") or line.split(maxsplit=1)[0].count("/") > 1
