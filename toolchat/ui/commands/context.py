"""What a command is, and what it is given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.keys import COMMAND_KEYS
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.dialogs.picker import Choice
from toolchat.ui.tasks import TaskRunner

if TYPE_CHECKING:
    from toolchat.devtools.experiments.experiment import Experiment
    from toolchat.ui.why.shrink_entry import ShrunkEntry


def _no_choices(_context: "CommandContext") -> Sequence[Choice[str]]:
    return ()


@dataclass(frozen=True)
class Command:
    name: str
    run: Callable[["CommandContext", str], Awaitable[None]]
    """This runs as an action of the TaskRunner, and is given what was typed after the name.

    It may raise ToolchatError. It must open screens with `tasks.show`, and wait for anything else
    that takes long inside `tasks.accepting_input`.
    """
    summary: str
    _: KW_ONLY
    usage: str = ""
    """What may follow the name, such as `[on|off]`. A command with no usage takes no argument."""
    details: str = ""
    """What `/help NAME` says after the summary."""
    aliases: tuple[str, ...] = ()
    own_key: str = ""
    """A key that does the same, but is not one of the chat's COMMAND_KEYS."""
    choices: Callable[["CommandContext"], Sequence[Choice[str]]] = _no_choices
    """This lists the arguments to offer while the user types, so it must do no I/O."""

    async def invoke(self, context: "CommandContext", argument: str) -> None:
        """Run the command. Raise ToolchatError if it is given an argument but takes none."""
        if argument and not self.usage:
            raise ToolchatError(f"/{self.name} takes no argument.")
        await self.run(context, argument)

    @property
    def key(self) -> str:
        """This is the command's key as it is shown, such as `Ctrl+T`, or empty."""
        return (self.own_key or COMMAND_KEYS.get(self.name, "")).title()

    @property
    def help(self) -> str:
        """This is the summary, with the command's key if it has one."""
        if not self.key:
            return self.summary
        return f"{self.summary} ({self.key})"


@dataclass(frozen=True, kw_only=True)
class CommandContext:
    workspace: Workspace
    conversation: Conversation
    screen: ChatScreen
    turns: TurnRunner
    tasks: TaskRunner
    commands: Mapping[str, Command]
    shrunk: dict[str, list["ShrunkEntry"]] = field(default_factory=dict)
    """What shrinking has shown was paid for, so it is kept, by the session's id, until the end."""
    experiments: dict[str, list["Experiment"]] = field(default_factory=dict)
    """Experiments are kept in the same way."""

    @property
    def callable_tools(self) -> list[ToolSpec]:
        """A slash can call these: the tools of the user's own request, and the loaded ones."""
        own_request = self.conversation.own_request
        declared = [] if own_request is None else own_request.tools
        names = {spec.name for spec in declared}
        return [*declared, *(spec for spec in self.workspace.tools.specs if spec.name not in names)]

    def find_command(self, name: str) -> Command | None:
        """Return the command with this name or alias, in any letter case."""
        name = name.lower()
        for command in self.commands.values():
            if name == command.name or name in command.aliases:
                return command
        return None
