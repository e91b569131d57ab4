"""Keeps the chat usable behind the approval dialog: its draft takes typing, and it scrolls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip

from toolchat.core.approval import ApprovalResponse
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.scrolling_view import ScrollingView
from toolchat.ui.widgets.still import Still
from toolchat.ui.widgets.text_box import name_key

_DRAFT_EDITS = {
    "backspace": "delete_left",
    "ctrl+w": "delete_to_space",
    "ctrl+u": "delete_to_start_of_line",
}


@dataclass(frozen=True, kw_only=True)
class ChatParts:
    """What every approval dialog needs of the chat behind it."""

    composer: Composer
    conversation: ScrollingView
    workspace: Path
    variables: Mapping[str, str]
    make_room: Callable[[int], None]
    guard: HeldKeyGuard
    """One guard serves dialog after dialog, since a key can be held across them."""


class DialogOverChat(Dialog[ApprovalResponse], Still):
    """The user may be in mid-sentence, so typing goes on into the composer."""

    def __init__(self, chat: ChatParts) -> None:
        super().__init__()
        self._chat = chat
        self._is_zoomed = False

    def _name_deciding_keys(self) -> None:
        """Tell someone who has typed, or pressed Enter, which keys would decide."""
        raise NotImplementedError

    @property
    def _is_chat_in_view(self) -> bool:
        is_over_chat = self.app.screen_stack[1:2] == [self]
        return is_over_chat and not self._is_zoomed

    def draw_lines(self, crop: Region) -> list[Strip]:
        """Show the chat's own lines. Textual would pass them through Rich and style them anew."""
        chat, *screens_over_it = self.app.screen_stack
        if screens_over_it != [self]:
            return super().draw_lines(crop)
        lines = chat._compositor.render_strips()  # noqa: SLF001
        # When the terminal grows, the dialog is drawn before the chat has been laid out again.
        lines += [Strip.blank(crop.right)] * (crop.bottom - len(lines))
        base = self.rich_style
        return [
            _make_inert(line.crop_extend(crop.x, crop.right, base), base)
            for line in lines[crop.y : crop.bottom]
        ]

    async def on_key(self, event: events.Key) -> None:
        edit = _DRAFT_EDITS.get(name_key(event))
        if edit is not None:
            await self._chat.composer.run_action(edit)
            self._type_into_draft("")
        elif event.character and event.is_printable:
            self._type_into_draft(event.character)
        elif event.key in ("enter", "ctrl+s"):
            self._name_deciding_keys()

    def on_paste(self, event: events.Paste) -> None:
        self._type_into_draft(event.text)

    def _type_into_draft(self, text: str) -> None:
        # Whoever is typing has not picked a choice, and their next Enter must not take one.
        self.set_focus(None)
        self._chat.composer.paste(text)
        self._name_deciding_keys()

    async def action_scroll_chat(self, action: str) -> None:
        if self._is_chat_in_view:
            await self._chat.conversation.run_action(action)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self._is_on_chat(event):
            self._chat.conversation.on_mouse_scroll_up()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self._is_on_chat(event):
            self._chat.conversation.on_mouse_scroll_down()

    def _is_on_chat(self, event: events.MouseEvent) -> bool:
        region = self._chat.conversation.region
        return self._is_chat_in_view and region.contains_point(event.screen_offset)


def _make_inert(line: Strip, base: Style) -> Strip:
    """Without its meta, nothing in a line can be clicked or selected."""
    segments = [Segment(text, (base + style).clear_meta_and_links()) for text, style, _ in line]
    return Strip(segments, line.cell_length)
