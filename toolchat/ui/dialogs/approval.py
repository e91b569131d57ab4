"""The approval dialog. No run of typed or pasted text can decide it."""

import time
from functools import partial
from pathlib import Path
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Static

from toolchat.core.approval import (
    ApprovalRequest,
    ApprovalResponse,
    Approve,
    Deny,
    Grant,
    Rule,
    RuleSource,
)
from toolchat.ui.dialogs.approval_text import (
    describe_call,
    describe_grant,
    describe_reason,
    offered_rules,
)
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.editor import Editor, EditorAction
from toolchat.ui.dialogs.guard import Clock, TypeAheadGuard
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.composer import Composer
from toolchat.util.text import to_json

MAX_DRAFT_CHARS = 60

# The box is as wide as its style says. Its borders, padding and scrollbar take some of the columns,
# and its borders, heading, grant, buttons and draft some of the rows.
_BOX_WIDTH = 120
_CHROME_COLUMNS = 5
_CHROME_ROWS = 11

# Each row maps actions to the labels of their buttons. Deny is first, so it is reached first.
_BUTTON_ROWS = (
    {
        "deny": "esc Deny",
        "approve": "^y Approve once",
        "approve_for_session": "^s Approve for this session",
    },
    {
        "edit_arguments": "f2 Edit",
        "edit_rules": "f3 Other rule",
        "deny_with_reason": "f4 Deny with reason",
        "stop_turn": "^c Deny all, stop",
    },
)


class ApprovalDialog(Dialog[ApprovalResponse]):
    """Asks about one call. The user may be in mid-sentence, so typing goes on into the composer."""

    # No button has the focus until the user moves to it, so Enter presses none.
    AUTO_FOCUS = ""

    BINDINGS = [
        Binding("ctrl+y", "approve", show=False, priority=True),
        Binding("ctrl+s", "approve_for_session", show=False, priority=True),
        Binding("escape", "deny", show=False, priority=True),
        Binding("ctrl+c", "stop_turn", show=False, priority=True),
        Binding("f2", "edit_arguments", show=False, priority=True),
        Binding("f3", "edit_rules", show=False, priority=True),
        Binding("f4", "deny_with_reason", show=False, priority=True),
        Binding("tab,right,down", "move_focus(1)", show=False, priority=True),
        Binding("shift+tab,left,up", "move_focus(-1)", show=False, priority=True),
        Binding("pageup", "scroll_body('page(-1)')", show=False, priority=True),
        Binding("pagedown", "scroll_body('page(1)')", show=False, priority=True),
        Binding("home", "scroll_body('first')", show=False, priority=True),
        Binding("end", "scroll_body('last')", show=False, priority=True),
    ]

    def __init__(
        self,
        request: ApprovalRequest,
        composer: Composer,
        workspace: Path,
        *,
        clock: Clock = time.monotonic,
    ) -> None:
        super().__init__()
        self._request = request
        self._composer = composer
        self._workspace = workspace
        self._guard = TypeAheadGuard(clock)
        self._is_decided = False

        self._box = Vertical(classes=f"dialog {request.call.spec.effect}")
        self._reason = Static()
        self._body = BlockView(id="body", count_hidden=True)
        self._body.can_focus = False
        self._grant = Static(id="grant", classes="muted")
        self._draft = Bar()

    def compose(self) -> ComposeResult:
        self._box.border_title = safe_content(f"Approve {self._request.call.spec.name}?")
        self._show_request()
        with self._box:
            yield self._reason
            yield self._body
            yield self._grant
            for row in _BUTTON_ROWS:
                with Horizontal(classes="buttons"):
                    for action, label in row.items():
                        yield Button(label, name=action, compact=True)
            yield self._draft

    def _show_request(self) -> None:
        self._reason.update(describe_reason(self._request))
        self._grant.update(describe_grant(self._request))
        self._body.show(describe_call(self._request, self._workspace))
        self._show_draft()
        self._fit_height()

    def _show_draft(self) -> None:
        draft = self._composer.text[-MAX_DRAFT_CHARS:].replace("\n", " ")
        text = f"Your draft: {draft}" if draft else ""
        self._draft.show(safe_content(text, "$text-muted"))

    def _fit_height(self) -> None:
        screen_width, screen_height = self.app.size
        body_width = min(screen_width, _BOX_WIDTH) - _CHROME_COLUMNS
        # Every block has at least one row, so those after these cannot be on the screen.
        blocks = self._body.blocks[:screen_height]
        body_rows = sum(block.height(body_width) for block in blocks)
        self._box.styles.height = min(screen_height, body_rows + _CHROME_ROWS)

    def on_resize(self) -> None:
        self._fit_height()

    def on_screen_resume(self) -> None:
        """Count the guard from when the dialog is drawn, also after an editor has closed."""
        self._guard.reset()
        self.call_after_refresh(self._guard.start)

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace":
            self._composer.action_delete_left()
            self._type_into_draft("")
        elif event.character and event.is_printable:
            self._type_into_draft(event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._type_into_draft(event.text)

    def _type_into_draft(self, text: str) -> None:
        # Whoever is typing has not chosen a button, and their next Enter must not press one.
        self.set_focus(None)
        self._composer.insert(text)
        self._show_draft()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        # Typing may have cleared the focus since Enter was read.
        if event.button.has_focus:
            await self.run_action(str(event.button.name))

    def action_move_focus(self, step: int) -> None:
        buttons = list(self.query(Button))
        index = 0
        if isinstance(self.focused, Button):
            index = (buttons.index(self.focused) + step) % len(buttons)
        self.set_focus(buttons[index])

    async def action_scroll_body(self, action: str) -> None:
        await self._body.run_action(action)

    def action_approve(self) -> None:
        self._approve(grant=None)

    def action_approve_for_session(self) -> None:
        rules = offered_rules(self._request)
        if rules:
            self._approve(Grant(rules, RuleSource.SESSION_GRANT))

    def _approve(self, grant: Grant | None) -> None:
        if self._guard.has_expired:
            self._decide(Approve(self._request, grant))

    def action_deny(self) -> None:
        self._decide(Deny())

    def action_stop_turn(self) -> None:
        self._decide(Deny(stop_turn=True))

    def action_deny_with_reason(self) -> None:
        self.app.push_screen(Prompt("Why? The model will read it"), self._deny_with_reason)

    def _deny_with_reason(self, reason: str | None) -> None:
        if reason is not None:
            self._decide(Deny(reason.strip()))

    def action_edit_arguments(self) -> None:
        call = self._request.call
        editor = Editor(
            f"Arguments of {call.spec.name}",
            to_json(call.arguments, indent=2),
            EditorAction("check", self._request.revise),
        )
        self.app.push_screen(editor, self._show_revision)

    def _show_revision(self, revised: ApprovalRequest | None) -> None:
        # JSON tells 1 from true, which Python's == does not.
        if revised is None or to_json(revised.call.values) == to_json(self._request.call.values):
            return
        self._request = revised
        self.set_focus(None)
        self._show_request()

    def action_edit_rules(self) -> None:
        for_session = partial(self._approve_with_rules, RuleSource.SESSION_GRANT)
        for_workspace = partial(self._approve_with_rules, RuleSource.WORKSPACE_GRANT)
        tool = self._request.call.spec.name
        editor = Editor(
            "Rules to grant",
            "\n".join(self._request.verdict.suggested_rules),
            EditorAction("approve, for this session", for_session),
            EditorAction("approve, for this workspace", for_workspace),
            explanation=(
                f"One rule a line, with * as a wildcard. {tool} alone allows all its calls."
            ),
        )
        self.app.push_screen(editor, self._decide)

    async def _approve_with_rules(
        self,
        scope: Literal[RuleSource.SESSION_GRANT, RuleSource.WORKSPACE_GRANT],
        text: str,
    ) -> Approve:
        lines = [line for line in text.split("\n") if line.strip()]
        if not lines:
            return Approve(self._request)
        rules = tuple(str(Rule.parse(line, RuleSource.DIALOG)) for line in lines)
        return Approve(self._request, Grant(rules, scope))

    def _decide(self, response: ApprovalResponse | None) -> None:
        """Take the first response only. None comes from an editor that was closed."""
        if response is None or self._is_decided:
            return
        self._is_decided = True
        self.dismiss(response)
