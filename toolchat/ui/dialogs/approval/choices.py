"""What the user can answer, and what each answer grants."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from toolchat.core.approval import ApprovalRequest, Grant, RuleSource, WideGrant
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.still import Still
from toolchat.util.formatting import pluralize

# Rules that cannot be read in full in the dialog are granted only after their editor.
MAX_OFFERED_RULE_CHARS = 160
_MAX_LISTED_NUMBERS = 8
_GAP_COLUMNS = 2
_ANSWER_LABEL = "Answer by hand"


def offer_grant(request: ApprovalRequest) -> Grant | None:
    rules = request.verdict.suggested_rules
    if not rules or not _can_show(rules):
        return None
    return Grant(rules, RuleSource.SESSION_GRANT)


def offer_wide_grant(request: ApprovalRequest) -> WideGrant | None:
    if request.is_foreign or request.needs_answer:
        return None
    if request.wide_grant is None or not _can_show(request.wide_grant.rules):
        return None
    return request.wide_grant


def _can_show(rules: Sequence[str]) -> bool:
    return len(", ".join(rules)) <= MAX_OFFERED_RULE_CHARS


def _label_approval(request: ApprovalRequest) -> str:
    if request.is_foreign:
        return "Pass on"
    return _ANSWER_LABEL if request.needs_answer else "Approve"


def _label_grant(grant: Grant, request: ApprovalRequest) -> list[str]:
    """Word the choice, at length and then briefly."""
    tool = request.call.spec.name
    rules = ", ".join(grant.rules)
    if grant.rules == (tool,):
        rules = f"every call of {tool}"
    elif not _can_show(grant.rules):
        rules = f"the {pluralize(len(grant.rules), 'rule')} that you saved"
    if request.is_foreign:
        return [f"Pass on, and allow in this tap: {rules}", f"Allow in tap: {rules}"]
    if grant.scope is RuleSource.SESSION_GRANT:
        return [f"Approve, and allow in this session: {rules}", f"Allow in session: {rules}"]
    return [f"Approve, and allow in this workspace for good: {rules}", f"Allow for good: {rules}"]


def _label_wide_grant(wide: WideGrant) -> list[str]:
    rules = ", ".join(wide.rules)
    label = f"Approve, and allow {wide.summary} in this session: {rules}"
    labels = [f"{label} · not {wide.exceptions}", label, f"Allow in session: {rules}"]
    if wide.warning:
        return [f"{each} · {wide.warning}" for each in labels]
    return labels


def _label_seen(seen: Sequence[ApprovalRequest]) -> str:
    numbers = [request.number for request in seen]
    verb = "Pass on" if seen[0].is_foreign else "Approve"
    label = f"{verb} the {len(numbers)} calls that you have seen"
    if len(numbers) > _MAX_LISTED_NUMBERS:
        return label
    return f"{label}: {', '.join(map(str, numbers))}"


class Choice(Static, Still, can_focus=True):
    """A key and what it does. A click chooses it too, and so does Enter once it has the focus."""

    ALLOW_SELECT = False
    # A click that came too soon to count must not leave Enter aimed at an approval.
    FOCUS_ON_CLICK = False

    @dataclass
    class Chosen(Message):
        choice: "Choice"
        was_clicked: bool

    def __init__(self, key: str, action: str, label: str = "") -> None:
        super().__init__(id=action)
        self.action = action
        self.text = Content()
        self._key = key
        self.show(label)

    def show(self, label: str) -> None:
        """With no label, the choice is not offered."""
        self.display = bool(label)
        text = Content.assemble((f"{self._key} ", "bold $primary"), safe_content(label))
        if not text.is_same(self.text):
            self.text = text
            self.update(text)

    def show_fitting(self, labels: Sequence[str], width: int) -> None:
        """Show the first label that fits in one row, or else the last, which then wraps."""
        room = width - len(f"{self._key} ")
        self.show(next((label for label in labels if cell_len(label) <= room), labels[-1]))

    def on_click(self, event: events.Click) -> None:
        # The first click of a double click may have closed another dialog.
        if event.chain == 1:
            self.post_message(self.Chosen(self, was_clicked=True))

    def key_enter(self, event: events.Key) -> None:
        event.stop()
        self.post_message(self.Chosen(self, was_clicked=False))


class Choices(VerticalGroup):
    """The plain answers in one row, and a row for each answer that covers more than one call."""

    def __init__(self) -> None:
        super().__init__()
        self.deny = Choice("esc", "deny")
        self._approve = Choice("^y", "approve")
        self._edit = Choice("f2", "edit_arguments")
        self._explain = Choice("f4", "deny_with_reason")
        self._stop = Choice("^c", "stop_turn", "Deny all, stop")
        self._answer = Choice("^r", "answer")
        self._real_tool = Choice("^t", "show_real_tool")
        self.lacks_room_for_answer = False
        self._zoom = Choice("f5", "zoom", "Zoom")
        self._grant = Choice("f6", "approve_with_grant")
        self._rule = Choice("f3", "edit_rules")
        self._wide_grant = Choice("f7", "approve_with_wide_grant")
        self._seen = Choice("f8", "approve_seen")

        # Deny is first, so it is reached first.
        self._plain = [self.deny, self._approve, self._edit, self._explain, self._stop, self._zoom]
        start = HorizontalGroup(self.deny, self._approve, self._edit)
        start.styles.width = "auto"
        end = HorizontalGroup(self._explain, self._stop, self._answer, self._zoom)
        self._first_row = HorizontalGroup(start, end)
        self._is_first_row_broken = False

    def compose(self) -> ComposeResult:
        yield self._first_row
        yield self._real_tool
        yield HorizontalGroup(self._grant, self._rule)
        yield self._wide_grant
        yield self._seen

    def show_for_waiting(self, request: ApprovalRequest, grant: Grant | None, width: int) -> None:
        self.deny.show("Deny")
        self._approve.show(_label_approval(request))
        self._edit.show("" if request.needs_answer else "Edit")
        self._explain.show("Deny, say why")
        self._show_answer(request, width)
        self._lengthen_edit(width)
        real = request.real_tool
        self._real_tool.show(
            "" if real is None else f"Run {real.name} in its place: see its call first"
        )
        if request.needs_answer:
            self._grant.show("")
            self._rule.show("")
        elif grant is None:
            self._grant.show("")
            self._rule.show("Write a rule to allow such calls")
        else:
            self._rule.show("Change rule")
            room = self._measure_grant_room(width)
            self._grant.styles.max_width = room
            self._grant.show_fitting(_label_grant(grant, request), room)
        wide = offer_wide_grant(request)
        self._wide_grant.show_fitting([""] if wide is None else _label_wide_grant(wide), width)

    def _show_answer(self, request: ApprovalRequest, width: int) -> None:
        is_offered = not request.is_foreign and not request.needs_answer
        fits = self._measure_plain_answers() + _GAP_COLUMNS + len(f"^r {_ANSWER_LABEL}") <= width
        self._answer.show(_ANSWER_LABEL if is_offered and fits else "")
        self.lacks_room_for_answer = is_offered and not fits

    def _lengthen_edit(self, width: int) -> None:
        """Say what is edited, unless that would cost a row or a choice."""
        used = self._measure_plain_answers()
        if self._answer.display:
            used += _GAP_COLUMNS + self._answer.text.cell_length
        if self._edit.display and used + len(" arguments") <= width:
            self._edit.show("Edit arguments")

    def show_for_later(self, waiting_number: int) -> None:
        """While a later call is shown, nothing may seem to answer for it."""
        self.deny.show(f"Deny call {waiting_number}")
        self._approve.show(f"Back to call {waiting_number}")
        self.lacks_room_for_answer = False
        grants = (self._grant, self._rule, self._wide_grant)
        for choice in (self._edit, self._explain, self._answer, self._real_tool, *grants):
            choice.show("")

    def show_seen(self, seen: Sequence[ApprovalRequest]) -> None:
        self._seen.show(_label_seen(seen) if seen else "")

    def _measure_plain_answers(self) -> int:
        widths = [choice.text.cell_length for choice in self._plain if choice.display]
        return sum(widths) + _GAP_COLUMNS * (len(widths) - 1)

    def _measure_grant_room(self, width: int) -> int:
        return max(1, width - self._rule.text.cell_length - _GAP_COLUMNS)

    def fit(self, width: int) -> int:
        """Break the first row if need be, and count all rows but that for the calls seen."""
        is_broken = self._measure_plain_answers() > width
        if is_broken != self._is_first_row_broken:
            self._is_first_row_broken = is_broken
            self._first_row.styles.layout = "vertical" if is_broken else "horizontal"
        plain_rows = 2 if is_broken else 1
        grant_width = self._measure_grant_room(width)
        grant_rows = max(_count_rows(self._grant, grant_width), _count_rows(self._rule, width))
        own_rows = _count_rows(self._wide_grant, width) + _count_rows(self._real_tool, width)
        return plain_rows + grant_rows + own_rows

    def count_rows_for_seen(self, width: int) -> int:
        return _count_rows(self._seen, width)


def _count_rows(choice: Choice, width: int) -> int:
    if not choice.display:
        return 0
    return choice.text.get_height({}, width)
