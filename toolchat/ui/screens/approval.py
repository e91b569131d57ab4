"""The approval dialog. No run of typed or pasted text can decide it."""

import math
import time
from pathlib import Path
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from toolchat.engine.approval import Answer, Question
from toolchat.gate.policy import SESSION, WORKSPACE
from toolchat.gate.rules import Rule
from toolchat.text import one_line, to_json
from toolchat.ui.composer import Composer
from toolchat.ui.lines.blocks import GAP, Block, Words, verbatim
from toolchat.ui.lines.view import BlockView
from toolchat.ui.screens.dialogs import GUARD_SECONDS, Editor, Prompt
from toolchat.ui.theme import ACCENT
from toolchat.ui.widgets import Bar, foreign

_EFFECTS = {"read": ("read", "$text-muted"), "write": ("write", "$warning"), "irreversible": ("irreversible", "$error")}
_BUTTONS = [
    [("deny", "esc Deny"), ("approve", "^y Approve once"), ("session", "^s Approve for this session")],
    [("edit", "f2 Edit"), ("rule", "f3 Other rule"), ("reason", "f4 Deny with reason"), ("stop", "^c Deny all, stop")],
]
_CHROME_ROWS = 10
_LONGEST_SHOWN_GRANT = 160
"""A rule that cannot be read here in full is granted only from its editor."""


class Approval(ModalScreen[Answer]):
    AUTO_FOCUS = ""
    BINDINGS = [
        Binding(keys, action, show=False, priority=True)
        for keys, action in {
            "ctrl+y": "approve",
            "ctrl+s": "session",
            "escape": "deny",
            "ctrl+c": "stop",
            "f2": "edit",
            "f3": "rule",
            "f4": "reason",
            "tab,right,down": "choose(1)",
            "shift+tab,left,up": "choose(-1)",
            "pageup": "body('page(-1)')",
            "pagedown": "body('page(1)')",
            "home": "body('first')",
            "end": "body('last')",
        }.items()
    ]

    def __init__(self, question: Question, composer: Composer, workspace: Path) -> None:
        super().__init__()
        self._question, self._composer, self._workspace = question, composer, workspace
        self._shown_at, self._decided = math.inf, False
        self._box, self._body = (
            Vertical(classes=f"dialog {question.call.spec.effect}"),
            BlockView(id="body", counts=True),
        )
        self._body.can_focus = False
        self._head, self._grant, self._draft = Static(), Static(id="grant", classes="muted"), Bar()

    def compose(self) -> ComposeResult:
        self._box.border_title = foreign(f"Approve {self._question.call.spec.name}?")
        self._show()
        with self._box:
            yield from (self._head, self._body, self._grant)
            for row in _BUTTONS:
                yield Horizontal(*(Button(label, name=name, compact=True) for name, label in row), classes="buttons")
            yield self._draft

    def on_screen_resume(self) -> None:
        self._shown_at = math.inf
        self.call_after_refresh(self._start_guard)

    def _start_guard(self) -> None:
        self._shown_at = time.monotonic()

    @property
    def _rules(self) -> list[str]:
        rules = self._question.verdict.rules
        return rules if len(", ".join(rules)) <= _LONGEST_SHOWN_GRANT else []

    def _show(self) -> None:
        question = self._question
        effect, colour = _EFFECTS[question.call.spec.effect]
        why = one_line(f"{'edited by you; ' if question.edited else ''}{question.verdict.reason}", 150)
        head = Content.assemble((effect, f"bold {colour}"), foreign(f" · {why}", "$text-muted"))
        if question.preview and question.preview.note:
            head += foreign(f"\n{one_line(question.preview.note, 200)}", "bold")
        self._head.update(head)
        grant = f"^s grants {', '.join(self._rules)}" if self._rules else "No narrow rule can be offered for this call."
        self._grant.update(foreign(grant + (", for all its calls" if self._rules == [question.call.spec.name] else "")))
        self._body.show(self._blocks())
        self._show_draft()
        self.on_resize()

    def on_resize(self) -> None:
        width, most = min(self.app.size.width, 120) - 5, self.app.size.height
        rows = sum(block.height(width) for block in self._body.blocks[:most])
        self._box.styles.height = min(most, rows + _CHROME_ROWS + 1)

    def _blocks(self) -> list[Block]:
        call, preview = self._question.call, self._question.preview
        blocks: list[Block] = []
        for real, written in call.subjects.aliases.items():
            blocks.append(Words(f"{written} is a link to {Path(real).relative_to(self._workspace)}", "bold"))
        if preview and preview.text:
            blocks += [*verbatim(preview.text, preview.language), GAP]
        for name, value in call.arguments.items():
            if not (preview and preview.text == value and call.subjects.commands):
                blocks += _argument(name, value)
        return (blocks[:-1] if blocks and blocks[-1] is GAP else blocks) or [Words("No arguments.")]

    def _show_draft(self) -> None:
        draft = self._composer.text[-60:].replace("\n", " ")
        self._draft.show(foreign(f"Your draft: {draft}" if draft else "", "$text-muted"))

    def _type(self, text: str) -> None:
        self.set_focus(None)
        self._composer.insert(text)
        self._show_draft()

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace":
            self._composer.action_delete_left()
            self._type("")
        elif event.character and event.is_printable:
            self._type(event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._type(event.text)

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.has_focus:  # Not if typing has cleared the choice since Enter was read.
            await self.run_action(str(event.button.name))

    def action_choose(self, step: int) -> None:
        buttons = list(self.query(Button))
        self.set_focus(
            buttons[(buttons.index(self.focused) + step) % len(buttons) if isinstance(self.focused, Button) else 0]
        )

    async def action_body(self, action: str) -> None:
        await self._body.run_action(action)

    def _decide(self, answer: Answer | None) -> None:
        if answer and not self._decided:
            self._decided = True
            self.dismiss(answer)

    def _approve(self, rules: list[str]) -> None:
        if time.monotonic() - self._shown_at > GUARD_SECONDS:
            self._decide(Answer("approve", self._question, grant=rules, scope=SESSION))

    def action_approve(self) -> None:
        self._approve([])

    def action_session(self) -> None:
        if self._rules:
            self._approve(self._rules)

    def action_deny(self) -> None:
        self._decide(Answer("deny", self._question))

    def action_stop(self) -> None:
        self._decide(Answer("stop", self._question))

    def action_reason(self) -> None:
        def deny(reason: str | None) -> None:
            self._decide(None if reason is None else Answer("deny", self._question, reason.strip()))

        self.app.push_screen(Prompt("Why? The model will read it"), deny)

    def action_edit(self) -> None:
        def revised(question: Question | None) -> None:
            if question and question.call.arguments != self._question.call.arguments:
                self._question = question
                self.set_focus(None)
                self._show()

        call = self._question.call
        editor = Editor(
            f"Arguments of {call.spec.name}", to_json(call.arguments, indent=2), {"check": self._question.revise}
        )
        self.app.push_screen(editor, revised)

    def action_rule(self) -> None:
        def granting(scope: str) -> Any:
            async def answer(text: str) -> Answer:
                rules = [str(Rule.parse(each, "your edit")) for each in text.split("\n") if each.strip()]
                return Answer("approve", self._question, grant=rules, scope=scope)

            return answer

        actions = {"approve, for this session": granting(SESSION), "approve, for this workspace": granting(WORKSPACE)}
        about = f"One rule a line, with * as a wildcard. {self._question.call.spec.name} alone allows all its calls."
        self.app.push_screen(
            Editor("Rules to grant", "\n".join(self._question.verdict.rules), actions, about), self._decide
        )


def _argument(name: str, value: object) -> list[Block]:
    text = value if isinstance(value, str) else to_json(value, indent=2)
    if len(text) + len(name) < 60 and text.isprintable() and name.isidentifier():
        return [Words(f'"{text}"' if isinstance(value, str) else text, mark=(f"{name:<10} ", ACCENT))]
    return [Words(name, ACCENT), *verbatim(text, "" if isinstance(value, str) else "json", "│ ")]
