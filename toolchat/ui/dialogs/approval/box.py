"""The dialog's box: what goes where, and how tall it is."""

import re
from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Static

from toolchat.core.approval import ApprovalRequest
from toolchat.sdk.api import Effect
from toolchat.ui.dialogs.approval.choices import Choices
from toolchat.ui.dialogs.approval.folding import list_folded_texts
from toolchat.ui.dialogs.approval.later import LaterList
from toolchat.ui.dialogs.approval.watched import CallView
from toolchat.ui.render.line import safe_content
from toolchat.util.text import one_line

# The chat keeps a third of the screen. On a short one, a call may take all but this many rows.
MIN_CHAT_ROWS = 5
_SHORT_SCREEN_ROWS = 24
# The borders and the padding take these columns, and the borders and a rule these rows.
FRAME_COLUMNS = 4
_FRAME_ROWS = 3
_SCROLLBAR_COLUMNS = 1
_SUBTITLE_MARGIN = 6

_MIN_CALL_ROWS = 3
# A long call leaves the list one row in this many.
_LIST_SHARE = 5
# These hold a call and the count of the others.
_MIN_LIST_ROWS = 2

_SEPARATOR = Content(" · ")
_DRAFT_LABEL = "Your draft: "
_MIN_DRAFT_CHARS = 10
_MAX_DRAFT_CHARS = 60
_MAX_FOLDED_NAMES_CHARS = 30


class ApprovalBox(Vertical):
    def __init__(self, on_call_drawn: Callable[[], None]) -> None:
        super().__init__(classes="dialog")
        self.call_view = CallView(on_call_drawn)
        self.later_list = LaterList()
        self.choices = Choices()
        self._heading = Static(id="heading")
        self._heading_text = Content()

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.call_view
        yield self.later_list
        yield self.choices

    def show_heading(self, heading: Content, effect: Effect) -> None:
        self._heading_text = heading
        self._heading.update(heading)
        self.set_classes(f"dialog {effect}")

    def show_remarks(self, advice: str, hints: list[str], draft: str, screen_width: int) -> None:
        """Fill the bottom border. The draft has the room that is left, and a hint may not fit."""
        room = screen_width - _SUBTITLE_MARGIN
        remarks = [safe_content(advice, "bold $foreground")] if advice else []
        hint_room = room - len(_DRAFT_LABEL) - _MIN_DRAFT_CHARS if draft else room
        for hint in map(safe_content, filter(None, hints)):
            if _SEPARATOR.join([*remarks, hint]).cell_length <= hint_room:
                remarks.append(hint)
        if draft:
            room -= _SEPARATOR.join([*remarks, Content(_DRAFT_LABEL)]).cell_length
            tail = draft[-min(_MAX_DRAFT_CHARS, max(1, room)) :]
            remarks.append(safe_content(_DRAFT_LABEL + re.sub(r"\s", " ", tail)))
        self.border_subtitle = _SEPARATOR.join(remarks)

    def fit(self, screen: Size, *, is_zoomed: bool) -> int:
        """Be as tall as what is shown needs, if the screen can spare that. Return the height."""
        width = max(_SCROLLBAR_COLUMNS + 1, screen.width - FRAME_COLUMNS)
        heading_rows = self._heading_text.get_height({}, width)
        choice_rows = self.choices.fit(width)
        fixed_rows = _FRAME_ROWS + heading_rows + choice_rows

        # This choice appears as a row is drawn, and must not take that row's place at once.
        # So it comes out of the chat's rows, or is always left room for.
        seen_rows = self.choices.count_rows_for_seen(width)
        if is_zoomed:
            seen_rows = max(seen_rows, 1 if self.later_list.blocks else 0)
            room = screen.height - seen_rows - fixed_rows
            call_room = room
        else:
            room = screen.height - screen.height // 3 - fixed_rows
            call_room = max(
                room, min(screen.height, _SHORT_SCREEN_ROWS) - MIN_CHAT_ROWS - fixed_rows
            )

        wanted_rows = self.call_view.count_rows(width - _SCROLLBAR_COLUMNS, limit=screen.height)
        list_share = max(_MIN_LIST_ROWS, room // _LIST_SHARE, room - wanted_rows)
        # On a very small screen, the list gives way to the call.
        spare_rows = screen.height - fixed_rows - seen_rows - min(wanted_rows, _MIN_CALL_ROWS)
        list_rows = min(len(self.later_list.blocks), list_share, max(0, spare_rows))
        call_rows = min(wanted_rows, max(_MIN_CALL_ROWS, call_room - list_rows))

        height = min(screen.height, fixed_rows + seen_rows + list_rows + call_rows)
        if is_zoomed:
            height = screen.height
        self.choices.styles.height = choice_rows + seen_rows
        self.later_list.styles.height = list_rows
        self.styles.height = height
        return height


def describe_fold(request: ApprovalRequest | None, *, unfolded: bool) -> str:
    """Say which arguments are left to the diff, and which key shows them."""
    names = [] if request is None else list_folded_texts(request)
    if not names:
        return ""
    verb = "hides" if unfolded else "shows"
    return f"f9 {verb} {one_line(', '.join(names), _MAX_FOLDED_NAMES_CHARS)}"
