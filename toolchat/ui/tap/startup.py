"""Connects the tap's screen to the relay. Importing this loads the engine, so a thread does it."""

import asyncio
import time
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.approval import ApprovalRequest, ApprovalResponse
from toolchat.engine.workspace import Workspace
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.options import TapOptions
from toolchat.tap.tap import ConversationChanged, Tap
from toolchat.ui.chat.approver import DialogApprover
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.chat.uncovering import Uncovering
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.render.markdown import warm_up_rendering
from toolchat.ui.tap.chat_link import ChatLink
from toolchat.ui.tap.commands import TapCommands, TapDispatcher
from toolchat.ui.tap.roster import Roster
from toolchat.ui.tap.runs import ProgramRunner
from toolchat.ui.tap.screen import TapScreen
from toolchat.ui.tap.shown import ShownConversation
from toolchat.ui.tap.waiting import Wait, describe_wait
from toolchat.ui.tasks import TaskRunner
from toolchat.util.formatting import pluralize

# With nothing after this long, the screen lists the likely causes.
OVERDUE_SECONDS = 8.0
TICK_SECONDS = 0.25


class TapFront:
    """Wires a tap to its screen. Start it, and close it before its workspace."""

    def __init__(
        self,
        workspace: Workspace,
        options: TapOptions,
        screen: TapScreen,
        tasks: TaskRunner,
        link: ChatLink,
    ) -> None:
        self.tap = Tap(workspace, options, self._ask_user)
        self.shown = ShownConversation(screen)
        self.roster = Roster(screen, self.shown, tasks)
        self._program = ProgramRunner(self.tap, workspace.settings.environment, screen, tasks)
        self._approver = DialogApprover(
            screen, tasks, workspace.settings, Uncovering(screen, tasks)
        )
        self._screen = screen
        self._tasks = tasks
        self._link = link
        self._started_at = time.monotonic()
        self._shown_wait: Wait | None = None
        self._saving_problem = ""

        # The commands that are shared with the chat need a conversation. This one stays empty.
        unused = workspace.new_conversation()
        context = CommandContext(
            workspace=workspace,
            conversation=unused,
            screen=screen,
            turns=TurnRunner(workspace, unused, screen, tasks),
            tasks=tasks,
            commands={},
        )
        commands = TapCommands(
            tap=self.tap,
            context=context,
            screen=screen,
            shown=self.shown,
            roster=self.roster,
            program=self._program,
            link=link,
        )
        context = replace(context, commands=commands.make_table())
        self.dispatcher = TapDispatcher(context, commands.sessions.send)
        self.tap.subscribe(self._observe)
        workspace.subscribe(self._observe)

    async def start(self) -> None:
        """Listen, run the command and take input, or raise ToolchatError."""
        await self.tap.start()
        if self.tap.options.command:
            await self._program.start()
        self._started_at = time.monotonic()
        await self._screen.input_area.start_completing(self.dispatcher.complete)
        self._screen.show_busy(False)
        self._tasks.start(self._keep_time)
        self._tasks.start(self.dispatcher.read_input)
        self._tasks.start(asyncio.to_thread, warm_up_rendering)

    async def close(self) -> None:
        try:
            await self._program.stop()
        finally:
            await self.tap.close()

    def write_farewell(self, *, has_chat: bool) -> str:
        """With a chat, its own session is the one to resume."""
        latest = self.shown.conversation or self.roster.latest
        if latest is None:
            return ""
        count = pluralize(len(self.roster.conversations), "conversation")
        if self._saving_problem:
            return f"The tap saw {count}, but could not save all. {self._saving_problem}"
        listing = f"The tap recorded {count}. To list the sessions:\n  toolchat sessions list"
        if has_chat:
            return listing
        return f"{listing}\nTo resume the last one shown:\n  toolchat --resume {latest.id}"

    def _observe(self, event: ev.Event) -> None:
        if isinstance(event, ev.SavingChanged):
            self._saving_problem = event.problem
        if isinstance(event, ConversationChanged):
            self.roster.note_change(event.conversation)
        elif isinstance(event, ev.Notice):
            self._screen.show_notice(event.text, event.level)
        elif isinstance(event, ev.SavingChanged) and self._screen.is_attached:
            self._screen.show_banner(f"NOT SAVED. {event.problem}" if event.problem else None)

    async def _keep_time(self) -> None:
        while True:
            if self.roster.conversations:
                self.roster.check_following()
            else:
                self._show_wait()
            await asyncio.sleep(TICK_SECONDS)

    def _show_wait(self) -> None:
        wait = Wait(
            variables=self.tap.variables,
            has_command=bool(self.tap.options.command),
            request_count=self.tap.request_count,
            is_overdue=time.monotonic() - self._started_at > OVERDUE_SECONDS,
            has_ended=self._program.has_long_ended,
        )
        if wait != self._shown_wait:
            self._shown_wait = wait
            self._screen.panes.show_greeting(describe_wait(wait))

    async def _ask_user(
        self, conversation: TappedConversation, request: ApprovalRequest
    ) -> ApprovalResponse:
        name = request.call.spec.name
        try:
            async with self._link.showing_tap(f"The program's {name} waits for your yes."):
                self._screen.show_panes()
                async with self.roster.asking_about(conversation):
                    return await self._approver(request)
        except asyncio.CancelledError:
            if self._screen.app.is_running:
                call = f"call {request.number} to {name}"
                text = f"The program gave up waiting, so {call} was not passed on."
                self._screen.show_notice(text, "warning")
            raise
