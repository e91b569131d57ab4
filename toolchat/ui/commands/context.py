"""What a command is, and what it is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.screen import COMMAND_KEYS, ChatScreen
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.tasks import TaskRunner


@dataclass(frozen=True)
class Command:
    name: str
    run: Callable[["CommandContext", str], Awaitable[None]]
    """This runs as an action of the TaskRunner, and is given what was typed after the name.

    It may raise ToolchatError. It must open screens with `tasks.show`, and wait for anything else
    that takes long inside `tasks.accepting_input`.
    """
    summary: str

    @property
    def help(self) -> str:
        """This is the summary, with the command's key if it has one."""
        if self.name not in COMMAND_KEYS:
            return self.summary
        return f"{self.summary} ({COMMAND_KEYS[self.name].title()})"


@dataclass(frozen=True, kw_only=True)
class CommandContext:
    workspace: Workspace
    conversation: Conversation
    screen: ChatScreen
    turns: TurnRunner
    tasks: TaskRunner
    commands: Mapping[str, Command]
