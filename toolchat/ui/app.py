"""The application. It paints first, and loads the engine behind the first screen."""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click
from textual import events, work
from textual.app import SystemCommand
from textual.screen import Screen
from textual.worker import WorkerFailed

from toolchat.config.options import Resumption
from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Event, Level, Notice
from toolchat.ui import theme
from toolchat.ui.chat.drafts import DraftStore
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.clipboard import SystemClipboard
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.terminal_app import TerminalApp
from toolchat.util.formatting import pluralize
from toolchat.util.lifetime import signals
from toolchat.util.text import visible

if TYPE_CHECKING:
    from toolchat.engine.workspace import Workspace
    from toolchat.ui.chat.debugger import ChatDebugger
    from toolchat.ui.commands.dispatcher import Dispatcher
    from toolchat.ui.startup import Chat

# This is called as `Workspace.open` is.
WorkspaceOpener = Callable[..., Awaitable["Workspace"]]

# An exit that takes longer, as it does while another program has the store locked, says why.
QUIET_EXIT_SECONDS = 2
# A key's echo takes some twenty turns of the loop, and each waits this long for a busy thread.
IMPORTING_SWITCH_SECONDS = 0.0002
# What takes longer is a download or a slow plugin, and no import.
MAX_WARM_UP_SECONDS = 3


@contextmanager
def _while_loading() -> Iterator[None]:
    """Keep keys quick while threads import. The command line has turned collection off."""
    usual_seconds = sys.getswitchinterval()
    sys.setswitchinterval(IMPORTING_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual_seconds)
        # Modules and the session's past live on, so no collection need walk them again.
        gc.freeze()
        gc.enable()


async def _open_workspace(settings: Settings, *, needs_store: bool = True) -> "Workspace":
    from toolchat.engine.workspace import Workspace

    return await Workspace.open(settings, needs_store=needs_store)


def _explain_slow_exit() -> None:
    # The screen has closed by now.
    with suppress(OSError):  # So may the terminal.
        click.echo("Saving the session and stopping the tools…", err=True)


def _print_late_notice(event: Event) -> None:
    """Pass on what the plugins' exit handlers have to say, after the screen has closed."""
    if isinstance(event, Notice):
        with suppress(OSError):
            click.echo(visible(event.text), err=True)


class ToolchatApp(TerminalApp):
    """Shows the chat screen at once, and passes its keys to a `Chat` once there is one.

    When `run` has returned, `failure` says what went wrong, if anything did, and
    `resumption` would open the session again, if there is one.
    """

    TITLE = "toolchat"
    CSS_PATH = theme.STYLE_SHEETS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide"), (170, "-huge")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]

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
        self.resumption: Resumption | None = None
        self.farewell = ""
        """This is to be printed once the screen has closed."""
        self.workspace: Workspace | None = None
        self.chat: Chat | None = None
        """The workspace and the chat are None until the engine has loaded."""
        self.chat_screen = ChatScreen(settings, self._resend)

        self._settings = settings
        self._replay = replay
        self._debugger: ChatDebugger | None = None
        self._is_exit_requested = False
        self._early_command: tuple[str, str] | None = None
        """This key's command came while the engine was loading, and runs after that."""
        self._open_workspace = open_workspace or _open_workspace
        self._error_log = settings.environment.log
        self._last_reported: str | None = None
        self._system_clipboard = SystemClipboard(settings.environment.variables)
        self._task_runner = TaskRunner(self, self._show_hint, self._report_fault)

        self.ansi_theme_dark = theme.DARK_ANSI
        self.ansi_theme_light = theme.LIGHT_ANSI
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme = settings.theme
        self.animation_level = "none"

    def get_default_screen(self) -> Screen[Any]:
        self._add_size_classes(self.chat_screen)
        return self.chat_screen

    def _add_size_classes(self, screen: Screen[Any]) -> None:
        """Textual adds them only after a first layout, which would be painted and then redone."""
        breakpoints = (self.HORIZONTAL_BREAKPOINTS, self.VERTICAL_BREAKPOINTS)
        for length, steps in zip(self.size, breakpoints, strict=True):
            reached = [name for start, name in steps if start <= length]
            screen.add_class(reached[-1], update=False)

    def refresh_css(self, animate: bool = True) -> None:
        # Each step of setting the theme asks for this, and would parse every style sheet anew.
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    @property
    def main_screen(self) -> ChatScreen:
        """This screen is shown, or lies under those that are."""
        return self.chat_screen

    @property
    def dispatcher(self) -> "Dispatcher | None":
        """This runs the main screen's commands, once the engine has loaded."""
        return None if self.chat is None else self.chat.dispatcher

    def _show_hint(self, text: str, level: Level) -> None:
        self.main_screen.show_hint(text, level)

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
            with _while_loading():
                await self._load()
                self._run_early_command()
                await self._wait_for_warm_up()
        except ToolchatError as error:
            self.failure = error
            self.exit()
        except Exception as error:
            self._handle_exception(error)

    def _run_early_command(self) -> None:
        """It is dropped if the start has a question of its own, such as the welcome."""
        is_asking = self._task_runner.is_holding_input or not self.main_screen.is_active
        if self._early_command is not None and not is_asking:
            self.action_command(*self._early_command)

    async def _wait_for_warm_up(self) -> None:
        if self.chat is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.chat.is_warm.wait(), MAX_WARM_UP_SECONDS)

    async def _load(self) -> None:
        await asyncio.to_thread(import_module, "toolchat.ui.startup")
        self.workspace = await self._open_workspace(self._settings)
        if self._replay:
            await self._show_replay(self.workspace, self._replay)
        else:
            chat = self._make_chat(self.workspace)
            await chat.start()
            self.chat = chat

    async def _show_replay(self, workspace: "Workspace", session_id: str) -> None:
        from toolchat.ui.screens.replay import ReplayScreen

        replay = await ReplayScreen.load(workspace, await workspace.sessions.find(session_id))
        self.push_screen(replay, lambda _: self.exit())

    def _make_chat(self, workspace: "Workspace") -> "Chat":
        from toolchat.ui.startup import Chat

        chat = Chat(workspace, self.chat_screen, self._task_runner)
        self._debugger = chat.debugger
        return chat

    async def on_unmount(self) -> None:
        signals.limit_closing()
        notice = asyncio.get_running_loop().call_later(QUIET_EXIT_SECONDS, _explain_slow_exit)
        try:
            await self._keep_draft()
            await self._close_workspace()
        except Exception as error:
            self._handle_exception(error)
        finally:
            notice.cancel()

    def _list_unsent_texts(self) -> list[str]:
        texts = self.chat_screen.unsent_texts
        if self.chat is not None and self.chat.turns.unsent_message is not None:
            texts.insert(0, self.chat.turns.unsent_message)
        return texts

    async def _keep_draft(self) -> None:
        texts = self._list_unsent_texts()
        store = DraftStore(self._settings.environment, self._settings.workspace)
        try:
            await asyncio.to_thread(store.keep, texts)
        except OSError as error:
            self.failure = self.failure or ToolchatError(f"The draft was not kept. {error}")

    async def _close_workspace(self) -> None:
        # Textual has cancelled the workers, but a turn has yet to record that it was stopped.
        await asyncio.gather(*(worker.wait() for worker in self.workers), return_exceptions=True)
        if self.chat is not None:
            self.resumption = await self.chat.find_resumption()
        if self.workspace is not None:
            self.workspace.subscribe(_print_late_notice)
            await self.workspace.close()
        if self.chat is None or self.failure is not None:
            return
        problem = self.chat.conversation.status.saving_problem
        if problem is not None:
            self.failure = ToolchatError(f"The end of the session was not saved. {problem}")

    # Input

    async def prepare_for_input(self, event: events.Key | events.Paste) -> None:
        await self._task_runner.hold_key()
        if self.main_screen.is_active:
            await self.main_screen.prepare_for_input(event, self.keys_ahead)
        elif isinstance(self.screen, Dialog):
            await self.screen.wait_for_earlier_keys()

    def action_command(self, name: str, argument: str = "") -> None:
        if self.dispatcher is None:
            self._early_command = (name, argument)
        else:
            self.main_screen.hint.clear()
            self.dispatcher.run_command(name, argument)

    def action_command_palette(self) -> None:
        from toolchat.ui.dialogs.palette import Palette

        can_be_covered = not isinstance(self.screen, Dialog) or self.screen.CAN_BE_COVERED
        if can_be_covered and not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def action_open_pdb(self) -> None:
        if self._debugger is not None:
            self._debugger.open()

    def on_chat_screen_stop_requested(self) -> None:
        if self.chat is not None:
            self.chat.turns.stop()

    def _resend(self, index: int, text: str) -> None:
        if self.chat is not None:
            self.chat.dispatcher.resend(index, text)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if self.dispatcher is None or screen is not self.main_screen:
            return []
        return self.dispatcher.list_palette_entries()

    # The clipboard

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        if not self.is_headless:
            self._task_runner.start(self._system_clipboard.copy, text)
        self.main_screen.show_hint(
            f"Copied {pluralize(len(text), 'character')}.", toast_seconds=1.5
        )

    def on_text_selected(self) -> None:
        text = self.screen.get_selected_text()
        if text:
            self.copy_to_clipboard(text)

    # Internal errors

    def _handle_exception(self, error: Exception) -> None:
        """Go on after a failed worker. After a failed handler its widget is dead, so exit."""
        if isinstance(error, WorkerFailed):
            self._report_once(error.error)
            return
        message = self._error_log.report(error)
        if self.failure is None:
            self.failure = ToolchatError(message)
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Exit without Textual's traceback, which shows local variables and so could show a key."""
        self.panic()

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self._report_once(context.get("exception") or RuntimeError(context["message"]))

    def _report_fault(self, error: BaseException) -> None:
        self.main_screen.show_notice(self._error_log.report(error), "error")

    def _report_once(self, error: BaseException) -> None:
        message = self._error_log.report(error)
        # If painting is what failed, showing each failure would cause the next.
        if message != self._last_reported:
            self._last_reported = message
            self.main_screen.show_notice(message, "error")
