"""All that is below the panes."""

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalGroup
from textual.widgets import Static

from toolchat.ui.chat.completion import Completer
from toolchat.ui.chat.composer import ChatComposer
from toolchat.ui.chat.hint import Hint
from toolchat.ui.chat.keys import HELP_HINT
from toolchat.ui.chat.status_line import StatusLine
from toolchat.ui.widgets.footer import Footer
from toolchat.ui.widgets.still import Still


class InputArea(VerticalGroup, Still):
    """Frames the composer, with the status line and the hint above it and the footer below."""

    def __init__(self, composer: ChatComposer) -> None:
        super().__init__()
        self.status_line = StatusLine()
        self.hint = Hint()
        self.footer = Footer(pinned=HELP_HINT)
        self._composer = composer
        self._frame = Horizontal(Static("›", id="mark"), composer, id="entry")

    def compose(self) -> ComposeResult:
        yield self.status_line
        yield self.hint
        yield self._frame
        yield self.footer

    async def start_completing(self, completer: Completer) -> None:
        if not self.is_attached:  # The user has quit while the engine loaded.
            return
        await self.mount(self._composer.completion_list, before=self._frame)
        self._composer.completer = completer
        self._composer.refresh_list()

    def on_completion_list_clicked(self) -> None:
        self._composer.take_completion()

    def on_chat_composer_draft_cleared(self) -> None:
        self.hint.show("The draft is cleared. Up brings it back.", "info")

    def on_chat_composer_editing_changed(self) -> None:
        editing = self._composer.editing
        self._frame.set_class(editing is not None, "editing")
        if editing is None:
            self._frame.border_title = None
        else:
            self._frame.border_title = f"Editing message {editing.index + 1} of {editing.count}"
