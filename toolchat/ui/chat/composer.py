"""The chat's composer, which keeps its own completions fresh."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual import events, work
from textual.message import Message

from toolchat.ui.chat.completion import complete_path, last_word
from toolchat.ui.widgets.composer import Composer

# This is given the draft's first line, and the text before the cursor.
CommandCompleter = Callable[[str, str], list[str]]


class CompletingComposer(Composer):
    class CompletionsChanged(Message):
        """The composer's `completions` are others now."""

    def __init__(self, workspace: Path, complete_command: CommandCompleter) -> None:
        super().__init__()
        self._workspace = workspace
        self._complete_command = complete_command

    @property
    def _is_in_path(self) -> bool:
        return last_word(self.text_before_cursor).startswith("@")

    def on_text_area_changed(self) -> None:
        if self._is_in_path:
            self._find_in_background()
        else:
            self._find_commands()

    async def on_key(self, event: events.Key) -> None:
        """Textual calls this before the Composer's own handler, and later keys wait for both."""
        if event.key == "tab":
            await self._find_completions()

    @work(exclusive=True)
    async def _find_in_background(self) -> None:
        await self._find_completions()

    async def _find_completions(self) -> None:
        if not self._is_in_path:
            self._find_commands()
            return
        typed = self.text_before_cursor
        paths = await asyncio.to_thread(complete_path, last_word(typed), self._workspace)
        if typed == self.text_before_cursor:
            self._set_completions(paths)

    def _find_commands(self) -> None:
        first_line = self.document.get_line(0)
        self._set_completions(self._complete_command(first_line, self.text_before_cursor))

    def _set_completions(self, completions: list[str]) -> None:
        if completions != self.completions:
            self.completions = completions
            self.post_message(self.CompletionsChanged())
