"""The base of the dialogs whose fields are sent with a key, and their menu."""

import asyncio
from contextlib import suppress
from typing import Self, TypeVar

from textual import events
from textual.widgets import OptionList, Select

from toolchat.ui.dialogs.dialog import Dialog

_MAX_KEY_WAIT_SECONDS = 2

Result = TypeVar("Result")
Value = TypeVar("Value", int, str)


class FieldsDialog(Dialog[Result]):
    """Keeps keys in order. In a burst, Ctrl+S would overtake letters, and letters overtake Tab."""

    async def wait_for_earlier_keys(self) -> None:
        ancestors = (self.focused or self).ancestors_with_self
        nodes = ancestors[: ancestors.index(self) + 1]
        with suppress(TimeoutError):  # A widget that is being removed never answers.
            async with asyncio.timeout(_MAX_KEY_WAIT_SECONDS):
                # A key that picks from a menu leads to further messages, which go the same way.
                has_messages = True
                while has_messages:
                    for node in nodes:
                        handled = asyncio.Event()
                        if node.call_later(handled.set):
                            await handled.wait()
                    has_messages = any(node.message_queue_size for node in nodes)

    async def on_key(self, event: events.Key) -> None:
        """The app would run a binding only after the keys that follow."""
        bound = self.active_bindings.get(event.key)
        if bound is not None and await self.app.run_action(bound.binding.action, bound.node):
            event.stop()


class Menu(Select[Value]):
    """Moves the focus at once. Textual's would move it only after the keys that follow."""

    def focus(self, scroll_visible: bool = True) -> Self:
        self.screen.set_focus(self, scroll_visible)
        return self

    def watch_expanded(self, is_expanded: bool) -> None:
        for choices in self.query(OptionList):
            choices.can_focus = is_expanded
            if is_expanded:
                self.screen.set_focus(choices, scroll_visible=False)
