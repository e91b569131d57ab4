"""The application: it paints first, and loads the engine behind the first screen."""

import asyncio
import gc
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from toolchat.config.schema import Config
from toolchat.config.settings import Options, Server
from toolchat.errors import ToolchatError
from toolchat.system import clipboard_command
from toolchat.text import counted
from toolchat.ui import theme
from toolchat.ui.chat_screen import COMMAND_KEYS, ChatScreen

if TYPE_CHECKING:
    from toolchat.engine.chat import Chat
    from toolchat.sessions.store import SessionInfo


class ToolchatApp(App[None]):
    TITLE = "toolchat"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide"), (170, "-huge")]

    def __init__(self, options: Options, config: Config, server: Server | None, *, replay: str = "") -> None:
        super().__init__()
        self.options, self.config, self.server, self._replay = options, config, server, replay
        self.failure: ToolchatError | None = None
        self.chat: Chat | None = None
        self.ansi_theme_dark, self.ansi_theme_light = theme.DARK_ANSI, theme.LIGHT_ANSI
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme, self.animation_level = config.theme, "none"
        self.main = ChatScreen(options, config, server)

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def on_ready(self) -> None:
        self.run_worker(self._load())

    def _make_chat(self) -> "tuple[Chat, SessionInfo | None]":
        """And the session that was asked for, if another toolchat has it open."""
        from toolchat.engine.chat import Chat

        chat = Chat(self.options, self.config, self.server)
        import_module("toolchat.ui.controller")
        info = None if self._replay else chat.requested_session()
        if info and chat.bench.store.is_open(info.id):
            return chat, info
        chat.open(info)
        return chat, None

    async def _load(self) -> None:
        try:
            chat, taken = await asyncio.to_thread(self._make_chat)
            self.chat = chat
            if self._replay:
                from toolchat.ui.screens.replay import Replay

                await self.push_screen_wait(
                    Replay(chat.bench.store, chat.bench.store.find(self._replay), self.config.limits)
                )
                self.exit()
                return
        except ToolchatError as error:
            self.failure = error
            self.exit()
            return
        finally:
            gc.freeze()  # Modules and the session's past live on, so no collection need walk them again.
            gc.enable()
        from toolchat.ui.controller import Controller

        await Controller(self.main, chat).start(taken)

    async def on_unmount(self) -> None:
        if self.main.controller:
            await self.main.controller.stop()
        if self.chat:
            await self.chat.close()
            if self.chat.session.unsaved:
                self.failure = ToolchatError(
                    f"The end of the session was not saved. {self.chat.session.saving_problem}"
                )

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.main and (controller := self.main.controller):
            for name, command in controller.commands.items():
                key = f" ({COMMAND_KEYS[name].title()})" if name in COMMAND_KEYS else ""
                yield SystemCommand(f"/{name:<10} {command.help}{key}", "", partial(controller.command, name))

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        if (command := clipboard_command()) and not self.is_headless:
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    command, input=text.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=1
                )
        self.notify(f"Copied {counted(len(text), 'character')}.", timeout=1.5)

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
