"""The tap's commands. Some are the chat's own, and the rest of those say why they do not apply."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from toolchat.core.errors import ToolchatError
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.tap import Tap
from toolchat.tap.variables import write_exports
from toolchat.ui.commands.arguments import read_choice
from toolchat.ui.commands.calls import act_on_call
from toolchat.ui.commands.completion import find_nearest_names
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.dispatcher import Dispatcher
from toolchat.ui.commands.help_keys import KEYS_BY_PLACE
from toolchat.ui.commands.help_page import make_help, show_help
from toolchat.ui.commands.table import COMMANDS as CHAT_COMMANDS
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.tap import keys
from toolchat.ui.tap.chat_link import ChatLink
from toolchat.ui.tap.output import OutputSize
from toolchat.ui.tap.roster import Roster
from toolchat.ui.tap.runs import ProgramRunner
from toolchat.ui.tap.screen import TapScreen
from toolchat.ui.tap.sessions import TapSessions
from toolchat.ui.tap.shown import ShownConversation
from toolchat.util.text import one_line

MAX_TITLE_CHARS = 40

_SHARED = ("panel", "find", "copy", "reasoning", "theme", "quit")
_NOT_IN_A_TAP = "{} does not apply to a tapped program. Ctrl+R forks it into a chat, where it does."
_NEXT_SIZES: dict[OutputSize, OutputSize] = {"show": "zoom", "zoom": "hide", "hide": "show"}
_SIZE_CHOICES = (
    Choice("show", "show", "below the conversation"),
    Choice("zoom", "zoom", "give it all the room"),
    Choice("hide", "hide", "leave all the room to the conversation"),
)
_STEPS = {"previous": -1, "next": 1}

_Run = Callable[[str], Awaitable[None]]


class TapCommands:
    def __init__(
        self,
        *,
        tap: Tap,
        context: CommandContext,
        screen: TapScreen,
        shown: ShownConversation,
        roster: Roster,
        program: ProgramRunner,
        link: ChatLink,
    ) -> None:
        self.sessions = TapSessions(context, shown, roster, link, tap.options.upstreams)
        self._tap = tap
        self._tasks = context.tasks
        self._screen = screen
        self._shown = shown
        self._roster = roster
        self._program = program
        self._link = link

    def make_table(self) -> Mapping[str, Command]:
        sessions = self.sessions
        output = _make("output", self._size_output, "Zoom, hide or show the program's output")
        commands = [
            replace(CHAT_COMMANDS["help"], run=_show_help),
            _make("retry", sessions.retry, "Retry a request in a fork, in a chat of your own"),
            _make("chat", self._show_chat, "Go to the chat that has your fork"),
            replace(
                _make("conversation", self._choose, "Show another of the program's conversations"),
                usage="[NUMBER|next|previous]",
            ),
            _make("tools", sessions.inspect_latest_request, "See the program's prompt and tools"),
            replace(output, usage="[show|zoom|hide]", choices=lambda _context: _SIZE_CHOICES),
            _make("variables", self._copy_variables, "Copy the variables that lead to the relay"),
            _make("rerun", lambda _argument: self._program.start(), "Run the program again"),
            _make("stop", self._stop, "Stop the program, and keep the tap open"),
            _adapt("inspect", sessions.inspect),
            _adapt("why", sessions.explain),
            _adapt("export", sessions.export),
            _adapt("sessions", sessions.browse),
            _adapt("resume", sessions.resume),
            replace(
                CHAT_COMMANDS["call"],
                run=self._act_on_call,
                summary="Select a call; open, copy or inspect it, or ask why",
                usage="[NUMBER] [open|copy|inspect|why]",
            ),
            *(CHAT_COMMANDS[name] for name in _SHARED),
        ]
        return {command.name: command for command in commands}

    async def _show_chat(self, _argument: str) -> None:
        self._link.show_chat()

    async def _choose(self, argument: str) -> None:
        argument = argument.lower()
        conversations = self._roster.conversations
        number = self._roster.make_tab(self._shown.require()).number
        chosen: TappedConversation | None
        if not argument:
            choices = [self._offer(each) for each in reversed(conversations)]
            picker = Picker("Conversations", choices, current=self._shown.conversation)
            chosen = await self._tasks.show(picker)
        elif argument in _STEPS:
            chosen = conversations[(number - 1 + _STEPS[argument]) % len(conversations)]
        elif argument in map(str, range(1, len(conversations) + 1)):
            chosen = conversations[int(argument) - 1]
        else:
            raise ToolchatError(
                f"There is no conversation {argument!r}. "
                f"Give a number from 1 to {len(conversations)}."
            )
        if chosen is not None:
            self._screen.show_panes()
            await self._roster.choose(chosen)

    def _offer(self, conversation: TappedConversation) -> Choice[TappedConversation]:
        tab = self._roster.make_tab(conversation)
        label = f"{tab.number} {tab.mark}{one_line(tab.title, MAX_TITLE_CHARS)}"
        details = [conversation.model, conversation.id]
        if not label.endswith(conversation.title):  # The filter finds it there.
            details.append(conversation.title)
        return Choice(conversation, label, " · ".join(details))

    async def _size_output(self, argument: str) -> None:
        following = _NEXT_SIZES[self._screen.output_size]
        word = read_choice("output", argument or following, _SIZE_CHOICES)
        self._screen.size_output(next(size for size in _NEXT_SIZES if size == word))

    async def _copy_variables(self, _argument: str) -> None:
        exports = write_exports(self._tap.variables)
        self._screen.app.copy_to_clipboard(f"{exports}\n")
        # Not every terminal has a clipboard that a program can reach.
        self._screen.show_hint(f"Copied, to paste into another terminal:\n{exports}")

    async def _stop(self, _argument: str) -> None:
        if not self._screen.is_program_running:
            raise ToolchatError("No program that the tap has started is running.")
        with self._tasks.accepting_input():
            await self._program.stop()

    async def _act_on_call(self, context: CommandContext, argument: str) -> None:
        number, _, verb = argument.lower().rpartition(" ")
        if verb == "run":
            raise ToolchatError("Only the program has this tool. Ctrl+R forks into a chat.")
        if verb == "inspect":
            await act_on_call(context, number)
            await self.sessions.inspect("")
        elif verb == "why":
            await act_on_call(context, number)
            await self.sessions.explain("")
        else:
            await act_on_call(context, argument)


def _make(name: str, run: _Run, summary: str) -> Command:
    key = keys.COMMAND_KEYS.get(name, "")
    return Command(name, lambda _context, argument: run(argument), summary, own_key=key)


def _adapt(name: str, run: _Run) -> Command:
    return replace(CHAT_COMMANDS[name], run=lambda _context, argument: run(argument))


async def _show_help(context: CommandContext, argument: str) -> None:
    if argument:
        await show_help(context, argument)
        return
    places = {"The tap": keys.HELP, "The calls": keys.CALL_HELP, "A held call": keys.HELD_HELP}
    places["Any list or page"] = KEYS_BY_PLACE["Any list or page"]
    await context.tasks.show(Reader("Help", make_help(context, places, {})))


class TapDispatcher(Dispatcher):
    """Sends a message in a fork, and never loads or calls a tool."""

    def __init__(self, context: CommandContext, send: _Run) -> None:
        super().__init__(context)
        self._send = send

    def run_command(self, name: str, argument: str = "") -> None:
        if name in self._context.commands:
            super().run_command(name, argument)
        else:
            self._context.screen.show_hint(_NOT_IN_A_TAP.format(f"/{name}"), "error")

    def _send_message(self, line: str) -> None:
        self._context.tasks.start_action(self._send, line)

    async def _call_tool(self, line: str, name: str, arguments: str) -> None:
        if replace(self._context, commands=CHAT_COMMANDS).find_command(name) is not None:
            raise ToolchatError(_NOT_IN_A_TAP.format(f"/{name}"))
        self._context.screen.composer.restore(line)
        nearest = find_nearest_names(self._context, name)
        advice = f"Did you mean {' or '.join(nearest)}?" if nearest else "/help lists them."
        raise ToolchatError(f"There is no command /{name}. {advice}")
