"""The command palette."""

from textual import on
from textual.command import CommandPalette
from textual.message import Message
from textual.widgets import Input, OptionList

from toolchat.ui.dialogs.dialog import Dialog


class Palette(CommandPalette, Dialog[None]):
    """Runs one command, however often Enter is pressed before it has closed."""

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _ignore_once_closed(self, message: Message) -> None:
        if self not in self.app.screen_stack:
            message.prevent_default()
