"""Decides whether a line is a command, a tool's call or a message, and acts on it."""

from collections.abc import Sequence
from functools import partial

from textual.app import SystemCommand

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.ui.chat.completion import complete_command
from toolchat.ui.commands.context import CommandContext


class Dispatcher:
    def __init__(self, context: CommandContext) -> None:
        self._context = context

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
        first_word = line.split(maxsplit=1)[0]
        name = first_word.removeprefix("/")
        is_path = "/" in name
        if not line.startswith("/") or is_path:
            self._context.turns.queue_message(line)
            return

        argument = line.removeprefix(first_word).strip()
        if name.lower() in self._context.commands:
            self.run_command(name.lower(), argument)
        else:
            self._context.tasks.start_action(self._call_tool, line, name, argument)

    def run_command(self, name: str, argument: str = "") -> None:
        command = self._context.commands[name]
        self._context.tasks.start_action(command.run, self._context, argument)

    async def _call_tool(self, line: str, name: str, arguments: str) -> None:
        turns = self._context.turns
        tools = self._context.workspace.tools
        try:
            turns.require_idle()
            await tools.load()
            turns.require_idle()  # A key may have started a turn meanwhile.
            _require_tool(tools.specs, name)
        except ToolchatError:
            self._context.screen.composer.restore(line)
            raise
        await turns.call(name, arguments or "{}")

    def complete(self, first_line: str, before_cursor: str) -> list[str]:
        if not first_line.startswith("/"):
            return []
        tools = self._context.workspace.tools.specs
        return complete_command(first_line, before_cursor, self._context.commands, tools)

    def list_palette_entries(self) -> list[SystemCommand]:
        return [
            SystemCommand(f"/{name:<10} {command.help}", "", partial(self.run_command, name))
            for name, command in self._context.commands.items()
        ]


def _require_tool(specs: Sequence[ToolSpec], name: str) -> None:
    if find_tool(specs, name) is None:
        raise ToolchatError(
            f"There is no command or tool /{name}. Start with a space to send it as a message."
        )
