"""Inspects, exports and forks the shown conversation, or any other session."""

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import CallStep, RequestStep, Trace
from toolchat.tap.options import Upstreams
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.commands.investigating import Investigator
from toolchat.ui.commands.sessions import delete_session, export_session
from toolchat.ui.inspector.start import Start
from toolchat.ui.screens.browser import Browser
from toolchat.ui.screens.sessions import SessionActions, SessionBrowser
from toolchat.ui.tap.chat_link import ChatLink, Handover
from toolchat.ui.tap.inspector import TapInspector
from toolchat.ui.tap.roster import Roster
from toolchat.ui.tap.server_question import ServerQuestion
from toolchat.ui.tap.shown import ShownConversation


class TapSessions:
    """Each method runs as an action. None adds to a tapped session: the chat gets a fork."""

    def __init__(
        self,
        context: CommandContext,
        shown: ShownConversation,
        roster: Roster,
        link: ChatLink,
        upstreams: Upstreams,
    ) -> None:
        self._context = context
        self._library = context.workspace.sessions
        self._shown = shown
        self._roster = roster
        self._link = link
        question = ServerQuestion(context, upstreams, "Where should the requests go?")
        self._investigator = Investigator(context, question.settle, TapInspector)

    async def _read_shown(self) -> SessionInfo:
        conversation = self._shown.require()
        await conversation.flush()
        return await self._library.refresh(conversation.status.info)

    # Forking

    async def retry(self, _argument: str) -> None:
        selected_call = self._context.screen.panes.selected_call
        self._link.require_idle_chat()
        info = await self._read_shown()
        trace = await self._library.read_trace(info.id)
        request = _find_request(trace, selected_call)
        await self._hand_over(Handover(await self._library.fork_at(info, trace, request)))

    async def send(self, message: str) -> None:
        try:
            self._link.require_idle_chat()
            fork = await self._library.fork(await self._read_shown())
        except ToolchatError:
            self._context.screen.composer.restore(message)
            raise
        await self._hand_over(Handover(fork, message))

    async def _hand_over(self, handover: Handover) -> None:
        self._return_to_tap()
        await self._link.open_in_chat(handover)

    def _return_to_tap(self) -> None:
        app = self._context.screen.app
        while isinstance(app.screen, Browser):
            app.screen.dismiss()

    # Inspecting

    async def inspect(self, argument: str) -> None:
        if argument:
            await self._inspect(await self._library.find(argument), Start())
        else:
            selected_call = self._context.screen.panes.selected_call
            await self._inspect(await self._read_shown(), Start(call=selected_call))

    async def explain(self, argument: str) -> None:
        info = await self._library.find(argument) if argument else await self._read_shown()
        call = None if argument else self._context.screen.panes.selected_call

        async def inspect_fault(fault: Diagnosis) -> None:
            await self._inspect(info, Start(fault=fault))

        await self._investigator.explain_session(info, call, inspect_fault)

    async def inspect_latest_request(self, _argument: str) -> None:
        await self._inspect(await self._read_shown(), Start(is_at_latest_request=True))

    async def _inspect_match(self, info: SessionInfo, search: str) -> None:
        await self._inspect(info, Start(search=search))

    async def _inspect(self, info: SessionInfo, start: Start) -> None:
        picks_model = False

        async def pick_model_later() -> bool:
            nonlocal picks_model
            picks_model = True  # Only the chat has a server that lists models.
            return True

        live_session = self._shown if self._shown.conversation else self._context.conversation
        fork = await self._investigator.inspect(info, start, live_session, pick_model_later)
        if fork is not None:
            handover = Handover(
                fork.info, fork.message, picks_model=picks_model, prepare=fork.prepare
            )
            await self._hand_over(handover)

    # The store

    async def export(self, argument: str) -> None:
        await export_session(self._context, await self._read_shown(), argument or None)

    async def browse(self, argument: str) -> None:
        context = self._context
        actions = SessionActions(
            resume=self._resume,
            inspect=self._inspect_match,
            explain=lambda info: self.explain(info.id),
            export=lambda info: export_session(context, info),
            delete=self._delete,
        )
        await context.tasks.show(
            SessionBrowser(context.workspace, context.tasks, actions, argument)
        )

    async def resume(self, argument: str) -> None:
        if argument:
            await self._resume(await self._library.find(argument))
        else:
            await self.browse("")

    async def _resume(self, info: SessionInfo) -> None:
        for conversation in self._roster.conversations:
            if conversation.id == info.id:
                await self._roster.choose(conversation)
                self._return_to_tap()
                return
        await self._hand_over(Handover(info, asks_model=False))

    async def _delete(self, info: SessionInfo) -> None:
        if any(conversation.id == info.id for conversation in self._roster.conversations):
            raise ToolchatError("The program may yet add to this session. Delete it after the tap.")
        await delete_session(self._context, info)


def _find_request(trace: Trace, call_number: int | None) -> RequestStep:
    """Find the request that led to a call, or else the latest."""
    for step in trace.steps:
        if isinstance(step, CallStep) and step.call.number == call_number:
            if step.request is None:
                raise ToolchatError("That call came in the program's history, with no request.")
            return step.request
    if not trace.requests:
        raise ToolchatError("This conversation has no recorded request to retry.")
    return trace.requests[-1]
