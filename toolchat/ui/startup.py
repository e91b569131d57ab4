"""Connects the first screen to the engine. Importing this loads the engine, so a thread does it."""

import asyncio
import gc
from contextlib import suppress
from dataclasses import replace
from functools import partial

from textual.worker import Worker

from toolchat.config.options import Options, Resumption
from toolchat.core.approval import ApprovalRequest, ApprovalResponse
from toolchat.core.errors import SessionBusyError, ToolchatError
from toolchat.core.events import Event
from toolchat.engine.workspace import Workspace, WorkspaceReopened
from toolchat.sessions.info import SessionInfo
from toolchat.ui.chat.approver import DialogApprover
from toolchat.ui.chat.debugger import ChatDebugger
from toolchat.ui.chat.drafts import DraftStore
from toolchat.ui.chat.form_filler import DialogFormFiller
from toolchat.ui.chat.pacer import Pacer
from toolchat.ui.chat.presenter import Presenter
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.chat.turns import TurnRunner
from toolchat.ui.chat.uncovering import Uncovering
from toolchat.ui.commands import sessions
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.commands.dispatcher import Dispatcher
from toolchat.ui.commands.table import COMMANDS
from toolchat.ui.commands.welcome import set_up
from toolchat.ui.render.markdown import warm_up_rendering
from toolchat.ui.tasks import TaskRunner
from toolchat.util.urls import mask_url


class Chat:
    """Wires a conversation to the chat screen, and takes its first steps."""

    def __init__(self, workspace: Workspace, screen: ChatScreen, tasks: TaskRunner) -> None:
        self._workspace = workspace
        self._screen = screen
        self._tasks = tasks
        self._watching: Worker[None] | None = None
        self.is_warm = asyncio.Event()
        """All that a first message needs has been loaded."""

        pacer = Pacer()
        uncovering = Uncovering(screen, tasks)
        self.uncovering = uncovering
        self.debugger = ChatDebugger(screen, tasks, workspace.mask)
        workspace.set_debugger(self.debugger)
        self._approver = DialogApprover(screen, tasks, workspace.settings, uncovering)
        workspace.set_form_filler(DialogFormFiller(screen, tasks, workspace.settings, uncovering))
        self.conversation = workspace.new_conversation(self._ask_user, pacer.throttle)
        self.turns = TurnRunner(workspace, self.conversation, screen, tasks)
        self._presenter = Presenter(workspace, self.conversation, screen, tasks)
        self.conversation.subscribe(pacer.observe)
        self.conversation.subscribe(self.turns.observe)
        self.conversation.subscribe(self._presenter.observe)
        self.conversation.subscribe(self._rewatch)
        self.conversation.subscribe(self.debugger.observe)

        self.context = CommandContext(
            workspace=workspace,
            conversation=self.conversation,
            screen=screen,
            turns=self.turns,
            tasks=tasks,
            commands=COMMANDS,
        )
        self.dispatcher = Dispatcher(self.context)

    async def start(self) -> None:
        """Open the session that the launch asked for and take input, or raise ToolchatError."""
        await self._recall_earlier_messages()
        busy_session = await self._open_requested_session()
        await self._offer_kept_draft()
        await self._get_ready()

        # What was typed early goes back to the draft if it has no session or no model to go to.
        if busy_session is not None:
            self._screen.return_queue()
            offer = partial(sessions.offer_busy_session, at_launch=True)
            self._tasks.start_action(offer, self.context, busy_session)
        elif self.conversation.model.server is None:
            self._screen.return_queue()
            self._tasks.start_action(self._choose_first_server)
        else:
            self._send_request_file()
        self._tasks.start(self.dispatcher.read_input)

    async def _choose_first_server(self) -> None:
        await set_up(self.context, "")
        # The user may have sent a message while a local model was downloading.
        if self.conversation.model.server is not None and not self.turns.is_busy:
            self._send_request_file()

    def _send_request_file(self) -> None:
        if self._workspace.launch.options.request and self.conversation.status.awaits_reply:
            self.turns.send(None)

    async def start_in(self, info: SessionInfo) -> None:
        """Take input in this session, or raise ToolchatError. The caller sees to a server."""
        await self._recall_earlier_messages()
        await self._workspace.resume(self.conversation, info)
        await self._get_ready()
        self._tasks.start(self.dispatcher.read_input)

    async def _recall_earlier_messages(self) -> None:
        earlier_messages = await self._workspace.sessions.read_recent_messages(self._workspace.path)
        self._screen.composer.add_earlier_messages(earlier_messages)

    async def _get_ready(self) -> None:
        await self._screen.input_area.start_completing(self.dispatcher.complete)
        self._screen.show_busy(False)
        self._presenter.show_status()
        self._watching = self._tasks.start(self._warm_up_and_watch)
        self._tasks.start(self._presenter.show_sandbox)

    async def find_resumption(self) -> Resumption | None:
        """Say what would open the chat as it is now, if its session is stored."""
        try:
            info = await self._workspace.sessions.find(self.conversation.status.info.id)
        except ToolchatError:
            return None
        options = Options(resume=info.id, workspace=self._workspace.path)
        if self._needs_server_again():
            choice = self.conversation.model.lasting_choice
            no_stream = self._workspace.settings.options.no_stream
            options = replace(options, no_stream=no_stream, **vars(choice))
        return Resumption(options)

    def _needs_server_again(self) -> bool:
        """A session keeps no key in its address, and gets the launch's only if it is chosen."""
        model = self.conversation.model
        base_url = self.conversation.setup.base_url or ""
        if self._workspace.mask(mask_url(base_url)) != base_url:
            return True
        if model.server is None or model.server.address in model.saved_profiles:
            return False
        launch = self._workspace.launch
        return model.gets_launch_key and (launch.options.names_server or launch.server is None)

    def _rewatch(self, event: Event) -> None:
        if isinstance(event, WorkspaceReopened) and self._watching is not None:
            self._watching.cancel()
            self._watching = self._tasks.start(self._warm_up_and_watch)

    async def _ask_user(self, request: ApprovalRequest) -> ApprovalResponse:
        self._screen.status_line.show_waiting_for_user(True)
        try:
            return await self._approver(request)
        finally:
            self._screen.status_line.show_waiting_for_user(False)

    async def _offer_kept_draft(self) -> None:
        store = DraftStore(self._workspace.settings.environment, self._workspace.path)
        taking = asyncio.create_task(asyncio.to_thread(store.take))
        try:
            await asyncio.shield(taking)
        finally:
            draft = await taking
            if not self._screen.is_attached:  # The user has quit meanwhile.
                await asyncio.to_thread(store.keep, [draft])
        if draft and self._screen.is_attached:
            self._show_kept_draft(draft)

    def _show_kept_draft(self, draft: str) -> None:
        composer = self._screen.composer
        composer.remember(draft)
        if composer.text or self._screen.queue.waiting:
            # It must not get into a message that the user has begun.
            composer.unseen_draft = draft
            self._screen.show_hint("Up brings back the draft that you left here.", "warning")
        else:
            composer.load(draft)
            self._screen.show_hint("You left this draft here. Ctrl+C clears it.")

    async def _open_requested_session(self) -> SessionInfo | None:
        """Resume the session, or return it if another toolchat has it open."""
        if await self._workspace.open_request(self.conversation):
            return None
        info = await self._workspace.find_requested_session()
        if info is None:
            self._screen.show_session([])
            return None
        try:
            await self._workspace.resume(self.conversation, info, at_launch=True)
        except SessionBusyError:
            return info
        return None

    async def _warm_up_and_watch(self) -> None:
        """Do what the first message would wait for, and then reload tools as they are saved."""
        model = self.conversation.model
        loading = [self._workspace.tools.start_loading()]
        if model.server is not None:
            loading.append(model.connect())
        with suppress(ToolchatError):  # It is reported when a message is sent.
            await asyncio.gather(*loading)
        self._presenter.show_tools()
        if model.missing_key_warning is not None:
            self._screen.show_notice(model.missing_key_warning, "warning")

        await asyncio.to_thread(warm_up_rendering)
        gc.freeze()
        self.is_warm.set()
        self._presenter.refresh_context_window()
        await self._workspace.tools.watch()
