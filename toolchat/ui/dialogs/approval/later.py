"""The list of the calls that will ask after the one that waits."""

from collections.abc import Container, Sequence
from functools import cached_property

from rich.text import Text
from textual.strip import Strip

from toolchat.core.approval import ApprovalRequest
from toolchat.core.toolset import ValidatedCall
from toolchat.ui.dialogs.approval.entry import Entry
from toolchat.ui.dialogs.approval.watched import WatchedView
from toolchat.ui.render.block import Block
from toolchat.ui.render.call_summary import main_argument
from toolchat.ui.render.line import align_ends, make_line, to_strip
from toolchat.ui.render.viewport import Position
from toolchat.ui.theme import ACCENT, BAD, MUTED
from toolchat.util.text import to_json

# No line is wider, so longer arguments are not even written out.
_MAX_LINE_CHARS = 500
_STATUS_WIDTH = len("asks later")


class LaterLine(Block):
    """A call on one row, as it was when the line was made."""

    def __init__(
        self,
        entry: Entry,
        waiting: ApprovalRequest,
        known_notes: Container[str],
        *,
        is_shown: bool,
    ) -> None:
        """`known_notes` have been read on a call's page."""
        self.entry = entry
        self._request = entry.request
        has_effect = not waiting.is_foreign and not entry.call.spec.declaration
        is_irreversible = entry.call.spec.effect == "irreversible" and has_effect
        self._status = make_line(
            ("irreversible " if is_irreversible else "", BAD),
            (_describe_status(entry).rjust(_STATUS_WIDTH), MUTED),
        )
        self._waiting = waiting
        self._known_notes = known_notes
        self._is_shown = is_shown

    @cached_property
    def _text(self) -> Text:
        call = self.entry.call
        text = make_line(
            ("▸ " if self._is_shown else "  ", ACCENT),
            (f"{self.entry.number} ", MUTED),
            (call.spec.name, "bold" if self._is_shown else ""),
            "  ",
            _write_arguments(call) if _is_short(call) else main_argument(call.values),
        )
        note = "" if self._request is None else _read_note(self._request)
        # A command's note is on the sandbox. Any other says what its own call does.
        is_repeat = bool(call.resources.commands) and note in self._known_notes
        if note and not is_repeat:
            text += make_line((f" · {note[:_MAX_LINE_CHARS]}", MUTED))
        return text

    def shows_all(self, width: int) -> bool:
        if self._request is None or not _can_tell_on_a_line(self._request, self._waiting):
            return False
        return self._text.cell_len < min(width, _MAX_LINE_CHARS) - self._status.cell_len

    def draw(self, width: int) -> list[Strip]:
        return [to_strip(align_ends(self._text, self._status, width), width)]


def _describe_status(entry: Entry) -> str:
    if entry.problem:
        return "asks later"
    if entry.is_approved:
        return "approved"
    if entry.is_seen:
        return "✓ seen"
    return "not seen"


def _is_short(call: ValidatedCall) -> bool:
    return len(call.canonical_arguments) <= _MAX_LINE_CHARS


def _write_arguments(call: ValidatedCall) -> str:
    pairs = []
    for key, value in call.values.items():
        name = key if key.isidentifier() else to_json(key)
        pairs.append(f"{name}={to_json(value)}")
    return " ".join(pairs)


def _read_note(request: ApprovalRequest) -> str:
    if request.preview is None:
        return ""
    return request.preview.note


def _can_tell_on_a_line(request: ApprovalRequest, waiting: ApprovalRequest) -> bool:
    """Tell whether the call's own page would add nothing to its arguments and its note."""
    call = request.call
    if not _is_short(call) or request.verdict.sensitive or call.resources.aliases:
        return False
    if request.verdict.reason != waiting.verdict.reason:
        return False
    preview = request.preview
    if preview is None or not preview.text or preview.text in call.values.values():
        return True
    # A file tool's diff follows from its arguments, and its note says how much it changes.
    return call.spec.namespace == "fs" and preview.language == "diff" and bool(preview.note)


class LaterList(WatchedView):
    """A call that fits on its line whole is seen once that line is drawn."""

    def __init__(self) -> None:
        super().__init__()
        self._notes_of_pages: set[str] = set()

    def show_calls(self, entries: Sequence[Entry], waiting: ApprovalRequest, shown: Entry) -> None:
        if shown.is_seen and shown.request is not None:
            self._notes_of_pages.add(_read_note(shown.request))
        known_notes = self._notes_of_pages | {_read_note(waiting)}
        self.blocks = [
            LaterLine(entry, waiting, known_notes, is_shown=entry is shown) for entry in entries
        ]
        self.display = bool(entries)
        self.paint()

    @property
    def text_height(self) -> int:
        """The last row counts the calls that have no room, unless it is the only one."""
        height = self.size.height
        return height - 1 if 1 < height < len(self.blocks) else height

    def draw_bottom_row(self) -> Strip | None:
        if self.text_height == self.size.height:
            return None
        hidden_count = len(self.blocks) - self.text_height
        return to_strip(make_line((f"  +{hidden_count} more", MUTED)), self.wrap_width)

    def note_drawn(self, position: Position) -> None:
        line = self.blocks[position.block]
        if isinstance(line, LaterLine) and line.shows_all(self.wrap_width):
            self.mark_seen(line.entry)
