"""A text box that folds long pastes."""

import re
from dataclasses import replace

from rich.text import Text
from textual import events
from textual.widgets.text_area import (
    DocumentNavigator,
    Edit,
    EditResult,
    Location,
    Selection,
    WrappedDocument,
)

from toolchat.ui.theme import ACCENT
from toolchat.ui.widgets.exact_document import ExactDocument
from toolchat.ui.widgets.pastes import LABEL_SPACE, Pastes, is_long
from toolchat.ui.widgets.text_box import TextBox

# Text that comes back from elsewhere may have been typed, so it is folded only beyond this.
MAX_LOADED_LINES = 40
MAX_LOADED_CHARS = 10_000
MAX_LEAD_CHARS = 200


class FoldingBox(TextBox):
    """Shows a long paste as a label, which the cursor and every edit treat as one character."""

    def __init__(self, *, placeholder: str = "") -> None:
        self._pastes = Pastes()
        super().__init__(placeholder=placeholder)
        self.document = ExactDocument("")
        self.wrapped_document = WrappedDocument(self.document)
        self.navigator = DocumentNavigator(self.wrapped_document)

    @property
    def whole_text(self) -> str:
        """This is the text with every paste unfolded, whereas `text` is what is shown."""
        return self._pastes.unfold(self.text)

    @property
    def has_folds(self) -> bool:
        return bool(self._pastes.find_labels(self.text))

    def paste(self, text: str) -> None:
        """Put typed or pasted text in place of the selection."""
        # Terminals send a pasted line's end as the Enter key.
        text = self._pastes.unfold(re.sub(r"\r\n?", "\n", text))
        if is_long(text):
            text = self._pastes.fold(text)
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def load(self, whole_text: str) -> None:
        """Replace the text, and fold again what was pasted into it."""
        text = self._pastes.fold_known(whole_text)
        if len(text) > MAX_LOADED_CHARS or text.count("\n") > MAX_LOADED_LINES:
            # The first line stays, to tell the text by.
            lead_end = whole_text.find("\n", 0, MAX_LEAD_CHARS) + 1
            text = whole_text[:lead_end] + self._pastes.fold(whole_text[lead_end:])
        self.replace_all(text)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self.paste(event.text)

    def action_paste(self) -> None:
        self.paste(self.app.clipboard)

    def action_copy(self) -> None:
        if self.selected_text:
            self.app.copy_to_clipboard(self._pastes.unfold(self.selected_text))

    def action_cut(self) -> None:
        """Cut the selection. With none, unfold the pastes."""
        if self.selected_text:
            self.action_copy()
            self.action_delete_left()
        elif self.has_folds:
            self.replace_all(self.whole_text)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        labels = self._pastes.find_labels(line.plain)
        line.plain = line.plain.replace(LABEL_SPACE, " ")
        for start, end in labels:
            line.stylize(f"bold {ACCENT}", start, end)
        return line

    def edit(self, edit: Edit) -> EditResult:
        """Widen an edit that takes part of a label to the whole of it."""
        if edit.top != edit.bottom:
            top = self._leave_label(edit.top, forwards=False)
            bottom = self._leave_label(edit.bottom, forwards=True)
            edit = replace(edit, from_location=top, to_location=bottom)
        return super().edit(edit)

    def validate_selection(self, selection: Selection) -> Selection:
        """Carry a cursor that enters a label on to its other end."""
        if not any(self._find_label_around(location) for location in selection):
            return selection
        forwards = selection.end > self.cursor_location
        return Selection(*(self._leave_label(each, forwards=forwards) for each in selection))

    def _leave_label(self, location: Location, *, forwards: bool) -> Location:
        label = self._find_label_around(location)
        if label is None:
            return location
        row, _ = location
        start, end = label
        return (row, end if forwards else start)

    def _find_label_around(self, location: Location) -> tuple[int, int] | None:
        row, column = location
        if column == 0 or row >= self.document.line_count:
            return None
        for start, end in self._pastes.find_labels(self.document.get_line(row)):
            if start < column < end:
                return start, end
        return None
