"""A composer that offers completions as the user types."""

import asyncio

from textual import events, work
from textual.message import Message

from toolchat.ui.chat.completion import NO_COMPLETIONS, Completer, CompletionList, Completions
from toolchat.ui.widgets.composer import Composer

_LIST_KEYS = ("tab", "enter", "up", "down", "escape")
_MOVES = {"up": -1, "down": 1}


class CompletingComposer(Composer):
    """Only typing opens the list, so Up still walks through recalled lines that it would match."""

    class KeysChanged(Message):
        """Other keys apply now, although the text is the same."""

    def __init__(self) -> None:
        super().__init__()
        self.completion_list = CompletionList()
        """The screen mounts this above the composer."""
        self.completer: Completer | None = None
        self._is_typing = False
        self._is_outdated = False
        self._completed_text: str | None = None
        self._completing = asyncio.Lock()

    @property
    def is_list_open(self) -> bool:
        return self.completion_list.current is not None

    @property
    def _text_to_complete(self) -> str | None:
        """This is the draft before the cursor, if the user is typing at the end of a word."""
        row, column = self.cursor_location
        next_character = self.document.get_line(row)[column : column + 1]
        if not self._is_typing or next_character.isalnum():
            return None
        return self.get_text_range((0, 0), self.cursor_location)

    @property
    def _is_list_current(self) -> bool:
        return self._completed_text == self._text_to_complete

    @property
    def _is_enter_for_list(self) -> bool:
        """In a burst of keys, Enter must not take a completion that nobody has seen."""
        is_seen = self._is_list_current and self.completion_list.is_seen
        return is_seen and self.completion_list.wants_enter

    async def on_key(self, event: events.Key) -> None:
        """Textual calls this before the handlers of the base classes, and later keys wait."""
        if event.key == "tab":
            await self._update_list()
        if event.key in _LIST_KEYS and self._use_list(event.key):
            event.stop()
            event.prevent_default()
        elif event.is_printable or event.key == "backspace":
            self._is_typing = True
        else:
            self.close_list()

    def _use_list(self, key: str) -> bool:
        """Act on one of the list's keys, or return False to leave it to the composer."""
        if not self.is_list_open:
            return False
        if key in _MOVES:
            self.completion_list.browse(_MOVES[key])
            self.post_message(self.KeysChanged())
        elif key == "escape":
            self.close_list()
        elif key == "tab" or self._is_enter_for_list:
            self.take_completion()
        else:
            return False
        return True

    def take_completion(self) -> None:
        completion = self.completion_list.current
        if completion is None or not self._is_list_current:
            return
        row, column = self.cursor_location
        start = (row, column - len(self.completion_list.completions.typed))
        self.replace(completion.text, start, (row, column), maintain_selection_offset=False)
        self._offer(None, NO_COMPLETIONS)
        # After a name, the list goes on to what may follow it.
        self._is_typing = completion.text.endswith(" ") or completion.awaits_value

    def close_list(self) -> None:
        self._is_typing = False
        self._offer(None, NO_COMPLETIONS)

    def replace_all(self, text: str) -> None:
        self.close_list()
        super().replace_all(text)

    def paste(self, text: str) -> None:
        self.close_list()
        super().paste(text)

    def on_blur(self) -> None:
        self.close_list()

    def on_mouse_down(self) -> None:
        self.close_list()

    def on_text_area_changed(self) -> None:
        self.refresh_list()

    def refresh_list(self) -> None:
        text = self._text_to_complete or ""
        if text.startswith("/") or "@" in self.text_before_cursor:
            self._update_list_in_background()
        else:
            self._offer(None, NO_COMPLETIONS)

    def renew_list(self) -> None:
        """Complete the same text again, since more is known. A list in use is left as it is."""
        self._is_outdated = True
        self.refresh_list()

    @work
    async def _update_list_in_background(self) -> None:
        await self._update_list()

    async def _update_list(self) -> None:
        # The keys that come during one search lead to only one more.
        async with self._completing:
            text = self._text_to_complete
            may_renew = self._is_outdated and not self.completion_list.is_browsed
            is_done = text == self._completed_text and not may_renew
            if text is None or is_done or self.completer is None:
                return
            self._is_outdated = False
            completions = await self.completer(text)
            if text == self._text_to_complete:
                self._offer(text, completions)

    def _offer(self, text: str | None, completions: Completions) -> None:
        self._completed_text = text
        if completions != self.completion_list.completions:
            self.completion_list.offer(completions)
            self.post_message(self.KeysChanged())
