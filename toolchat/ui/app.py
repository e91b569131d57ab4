"""The application. It paints first, and loads the engine behind the first screen."""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click
from textual import events, work
from textual.app import App, SystemCommand
from textual.driver import Driver
from textual.screen import Screen
from textual.worker import WorkerFailed

from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.ui import theme
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.clipboard import SystemClipboard
from toolchat.ui.dialogs.palette import Palette
from toolchat.ui.tasks import TaskRunner
from toolchat.util.formatting import pluralize
from toolchat.util.lifetime import signals

if TYPE_CHECKING:
    from toolchat.engine.workspace import Workspace
    from toolchat.ui.startup import Chat

WorkspaceOpener = Callable[[Settings], Awaitable["Workspace"]]

# An exit that takes longer, as it does while another program has the store locked, says why.
QUIET_EXIT_SECONDS = 2


async def _open_workspace(settings: Settings) -> "Workspace":
    from toolchat.engine.workspace import Workspace

    return await Workspace.open(settings)


def _explain_slow_exit() -> None:
    # The screen has closed by now.
    with suppress(OSError):  # So may the terminal.
        click.echo("Saving the session and stopping the tools…", err=True)


class ToolchatApp(App[None]):
    """Shows the chat screen at once, and passes its keys to a `Chat` once there is one.

    When `run` has returned, `failure` says what went wrong, if anything did.
    """

    TITLE = "toolchat"
    CSS_PATH = theme.STYLE_SHEETS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide"), (170, "-huge")]

    def __init__(
        self,
        settings: Settings,
        *,
        replay: str | None = None,
        open_workspace: WorkspaceOpener | None = None,
    ) -> None:
        """With `replay`, the app plays the session of that id and exits."""
        super().__init__()
        self.failure: ToolchatError | None = None
        self.workspace: Workspace | None = None
        self.chat: Chat | None = None
        """The workspace and the chat are None until the engine has loaded."""
        self.chat_screen = ChatScreen(settings, self._complete_command)

        self._settings = settings
        self._replay = replay
        self._is_exit_requested = False
        self._open_workspace = open_workspace or _open_workspace
        self._error_log = settings.environment.log
        self._last_reported: str | None = None
        self._system_clipboard = SystemClipboard(settings.environment.variables)
        self._task_runner = TaskRunner(self, self.chat_screen.show_notice, self._error_log)

        self.ansi_theme_dark = theme.DARK_ANSI
        self.ansi_theme_light = theme.LIGHT_ANSI
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme = settings.config.theme
        self.animation_level = "none"

    def get_default_screen(self) -> Screen[Any]:
        return self.chat_screen

    def get_driver_class(self) -> type[Driver]:
        if sys.platform == "win32":
            return super().get_driver_class()
        from toolchat.ui.driver import TerminalDriver

        return TerminalDriver

    # Starting and ending

    def request_exit(self) -> None:
        """Quit as the user would. A signal's handler may call this, even before the app runs."""
        self._is_exit_requested = True
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self.exit)

    def on_load(self) -> None:
        asyncio.get_running_loop().set_exception_handler(self._on_loop_error)

    def on_ready(self) -> None:
        if self._is_exit_requested:
            self.exit()
        else:
            self._start()

    @work
    async def _start(self) -> None:
        try:
            await self._load()
        except ToolchatError as error:
            self.failure = error
            self.exit()
        except Exception as error:
            self._handle_exception(error)

    async def _load(self) -> None:
        try:
            await asyncio.to_thread(import_module, "toolchat.ui.startup")
            from toolchat.ui.startup import Chat, load_replay

            self.workspace = await self._open_workspace(self._settings)
            if self._replay:
                replay = await load_replay(self.workspace, self._replay)
                self.push_screen(replay, lambda _: self.exit())
            else:
                chat = Chat(self.workspace, self.chat_screen, self._task_runner)
                await chat.start()
                self.chat = chat
        finally:
            # Modules and the session's past live on, so no collection need walk them again.
            gc.freeze()
            gc.enable()

    async def on_unmount(self) -> None:
        signals.limit_closing()
        notice = asyncio.get_running_loop().call_later(QUIET_EXIT_SECONDS, _explain_slow_exit)
        try:
            await self._close_workspace()
        except Exception as error:
            self._handle_exception(error)
        finally:
            notice.cancel()

    async def _close_workspace(self) -> None:
        # Textual has cancelled the workers, but a turn has yet to record that it was stopped.
        await asyncio.gather(*(worker.wait() for worker in self.workers), return_exceptions=True)
        if self.workspace is not None:
            await self.workspace.close()
        if self.chat is None or self.failure is not None:
            return
        problem = self.chat.conversation.status.saving_problem
        if problem is not None:
            self.failure = ToolchatError(f"The end of the session was not saved. {problem}")

    # Input

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.chat_screen.clear_hint()
            await self._task_runner.hold_key()
        await super().on_event(event)

    def action_command(self, name: str) -> None:
        if self.chat is not None:
            self.chat.dispatcher.run_command(name)

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def on_chat_screen_stop_requested(self) -> None:
        if self.chat is not None:
            self.chat.turns.stop()

    def _complete_command(self, first_line: str, before_cursor: str) -> list[str]:
        if self.chat is None:
            return []
        return self.chat.dispatcher.complete(first_line, before_cursor)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if self.chat is None or screen is not self.chat_screen:
            return []
        return self.chat.dispatcher.list_palette_entries()

    # The clipboard

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        if not self.is_headless:
            self._task_runner.start(self._system_clipboard.copy, text)
        self.notify(f"Copied {pluralize(len(text), 'character')}.", timeout=1.5)

    def on_text_selected(self) -> None:
        text = self.screen.get_selected_text()
        if text:
            self.copy_to_clipboard(text)

    # Internal errors

    def _handle_exception(self, error: Exception) -> None:
        """Go on after a failed worker. After a failed handler its widget is dead, so exit."""
        if isinstance(error, WorkerFailed):
            self._report(error.error)
            return
        message = self._error_log.report(error)
        if self.failure is None:
            self.failure = ToolchatError(message)
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Exit without Textual's traceback, which shows local variables and so could show a key."""
        self.panic()

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self._report(context.get("exception") or RuntimeError(context["message"]))

    def _report(self, error: BaseException) -> None:
        message = self._error_log.report(error)
        # If painting is what failed, showing each failure would cause the next.
        if message != self._last_reported:
            self._last_reported = message
            self.chat_screen.show_notice(message, "error")
