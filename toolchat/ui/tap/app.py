"""The application of `toolchat tap`. It has the tap's screen, and a chat's once that is wanted."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from textual.binding import Binding

from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.tap.options import TapOptions
from toolchat.ui import theme
from toolchat.ui.app import ToolchatApp, WorkspaceOpener
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.chat.uncovering import lasting_toast
from toolchat.ui.tap import keys
from toolchat.ui.tap.screen import STILL_RUNNING, TapScreen
from toolchat.util.text import visible

if TYPE_CHECKING:
    from toolchat.engine.workspace import Workspace
    from toolchat.sessions.info import SessionInfo
    from toolchat.ui.commands.dispatcher import Dispatcher
    from toolchat.ui.startup import Chat
    from toolchat.ui.tap.chat_link import Handover
    from toolchat.ui.tap.fork_chat import ForkChat
    from toolchat.ui.tap.startup import TapFront

# A second quit counts for this long after the warning.
QUIT_SECONDS = 10
# The next call of a batch is asked about sooner than this, so the chat does not flash between.
RETURN_SECONDS = 0.3

_TAP_MODE = "tap"
_CHAT_MODE = "chat"


class TapApp(ToolchatApp):
    """The chat has a workspace of its own, so the tap's rules and the chat's tools never meet."""

    DEFAULT_MODE = _TAP_MODE
    CSS_PATH = [*theme.STYLE_SHEETS, "../styles/tap.tcss"]
    BINDINGS = [Binding(keys.SWITCH_KEY, "show_tap", show=False)]

    def __init__(
        self,
        settings: Settings,
        options: TapOptions,
        *,
        open_workspace: WorkspaceOpener | None = None,
    ) -> None:
        super().__init__(settings, open_workspace=open_workspace)
        self.tap_screen = TapScreen(settings, options)
        self.front: TapFront | None = None
        self._options = options
        self._tap_workspace: Workspace | None = None
        self._fork_chat: ForkChat | None = None
        self._warned_at: float | None = None
        # A held call and a handover to the chat each have the screen to themselves.
        self._screen_turn = asyncio.Lock()
        self._return: asyncio.TimerHandle | None = None
        self._draft_before_question = ""
        self.chat_screen.leading_hints = [keys.TO_TAP]
        self.add_mode(_TAP_MODE, lambda: self.tap_screen)
        self.add_mode(_CHAT_MODE, lambda: self.chat_screen)

    @property
    def main_screen(self) -> ChatScreen:
        return self.chat_screen if self.current_mode == _CHAT_MODE else self.tap_screen

    @property
    def dispatcher(self) -> "Dispatcher | None":
        if self.current_mode == _CHAT_MODE:
            return super().dispatcher
        return None if self.front is None else self.front.dispatcher

    # Starting and ending

    async def _load(self) -> None:
        await asyncio.to_thread(import_module, "toolchat.ui.tap.startup")
        from toolchat.ui.tap.startup import TapFront

        # A full disk must cost only the record, and not keep the program from starting.
        self._tap_workspace = await self._open_workspace(self._settings, needs_store=False)
        self.front = TapFront(
            self._tap_workspace, self._options, self.tap_screen, self._task_runner, self
        )
        await self.front.start()

    async def action_quit(self) -> None:
        is_warned = (
            self._warned_at is not None and time.monotonic() - self._warned_at < QUIT_SECONDS
        )
        if is_warned or not self.tap_screen.is_program_running:
            self.exit()
            return
        self._warned_at = time.monotonic()
        self.main_screen.show_hint(STILL_RUNNING, "warning")

    def _list_unsent_texts(self) -> list[str]:
        return super()._list_unsent_texts() + self.tap_screen.unsent_texts

    async def _close_workspace(self) -> None:
        try:
            await super()._close_workspace()
        finally:
            await self._close_tap()

    async def _close_tap(self) -> None:
        try:
            if self.front is not None:
                await self.front.close()
                self.farewell = self.front.write_farewell(has_chat=self.resumption is not None)
        finally:
            if self._tap_workspace is not None:
                await self._tap_workspace.close()

    # Between the tap and the chat

    def action_show_tap(self) -> None:
        if self.chat_screen.is_active:
            self.switch_mode(_TAP_MODE)

    def show_chat(self) -> None:
        if self.chat is None:
            raise ToolchatError("There is no chat yet. Ctrl+R forks the conversation into one.")
        if self.tap_screen.is_active and not self._screen_turn.locked():
            self.switch_mode(_CHAT_MODE)

    def on_tap_screen_escaped(self) -> None:
        if self.front is not None and self.tap_screen.is_pinned:
            self.front.roster.follow_again()
        elif self.chat is not None:
            self.show_chat()

    def require_idle_chat(self) -> None:
        if self.chat is not None and self.chat.turns.is_busy:
            raise ToolchatError("A turn is running in the chat. Ctrl+S goes there.")

    async def open_in_chat(self, handover: "Handover") -> None:
        await asyncio.to_thread(import_module, "toolchat.ui.tap.fork_chat")
        from toolchat.ui.tap.fork_chat import ForkChat

        async with self._screen_turn:
            try:
                self.require_idle_chat()
                await self.switch_mode(_CHAT_MODE)
                if self._fork_chat is None:
                    self.chat = await self._start_chat(handover.info)
                    self._fork_chat = ForkChat(self.chat, self._options.upstreams)
                else:
                    await self._fork_chat.open(handover.info)
            except ToolchatError:
                self.action_show_tap()
                if handover.message is not None:
                    self.tap_screen.composer.restore(handover.message)
                raise
        await self._fork_chat.go_on(handover)

    async def _start_chat(self, info: "SessionInfo") -> "Chat":
        # The tap's rules are about the program's tools. Toolchat's own may have the same names.
        options = replace(self._settings.options, allow=(), deny=(), ask=None)
        workspace = await self._open_workspace(replace(self._settings, options=options))
        try:
            chat = self._make_chat(workspace)
            await chat.start_in(info)
        except BaseException:
            await workspace.close()
            raise
        self.workspace = workspace
        self.tap_screen.has_chat = True
        self.tap_screen.refresh_keys()
        return chat

    @asynccontextmanager
    async def showing_tap(self, who_waits: str) -> AsyncIterator[None]:
        async with self._screen_turn:
            is_from_chat = self._return is not None
            if self._return is not None:
                self._return.cancel()
                self._return = None
            if self.chat is not None and self.current_mode == _CHAT_MODE:
                is_from_chat = True
                await self._leave_chat(self.chat, who_waits)
            try:
                yield
            finally:
                if is_from_chat:
                    loop = asyncio.get_running_loop()
                    self._return = loop.call_later(RETURN_SECONDS, self._return_to_chat)

    async def _leave_chat(self, chat: "Chat", who_waits: str) -> None:
        if self._task_runner.has_question:
            with lasting_toast(self, f"{visible(who_waits)} It asks after this question."):
                await self._task_runner.is_on_top(self.chat_screen)
        await chat.uncovering.wait(who_waits)
        self._draft_before_question = self.tap_screen.composer.whole_text
        self.switch_mode(_TAP_MODE)

    def _return_to_chat(self) -> None:
        """What was typed during the question was meant for the chat's draft."""
        self._return = None
        if not self.is_running or not self.tap_screen.is_active:
            return
        composer = self.tap_screen.composer
        typed = composer.whole_text.removeprefix(self._draft_before_question)
        composer.load(self._draft_before_question)
        self.switch_mode(_CHAT_MODE)
        self.chat_screen.composer.paste(typed)
