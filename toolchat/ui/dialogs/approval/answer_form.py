"""The editor in which the user answers a call by hand."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from toolchat.core.approval import Answer, ApprovalRequest, MadeUpResult, StubScope
from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.editor import Editor, EditorAction
from toolchat.ui.dialogs.frame import make_frame
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.external_editor import edit_value
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import one_line, to_json

_MAX_ARGUMENT_CHARS = 300
_SCOPES: tuple[StubScope | None, ...] = (None, "arguments", "tool")
_HINTS = (
    KeyHint("^s", "give as result", "screen.primary"),
    KeyHint("f5", "as error", "screen.secondary"),
    KeyHint("f3", "keep as stub", "screen.change_scope"),
    KeyHint("^g", "$EDITOR", "screen.open_editor"),
)


class AnswerForm(Editor[Answer]):
    BINDINGS = [
        Binding("f3", "change_scope", priority=True),
        Binding("ctrl+g", "open_editor", priority=True),
    ]

    def __init__(
        self, request: ApprovalRequest, workspace: Path, variables: Mapping[str, str]
    ) -> None:
        """`request` must have the call as the model wrote it, since that is what it answers."""
        super().__init__(
            f"Answer {request.call.spec.name} by hand · call {request.number}",
            "",
            EditorAction("result", partial(self._make_answer, is_error=False)),
            EditorAction("error", partial(self._make_answer, is_error=True)),
        )
        self._request = request
        self._workspace = workspace
        self._variables = variables
        self._scope: StubScope | None = None
        self._keeping = Static()
        self._text_box.placeholder = "What the model will read. Nothing runs."

    def compose(self) -> ComposeResult:
        arguments = one_line(to_json(self._request.call.arguments), _MAX_ARGUMENT_CHARS)
        call = Static(safe_content(arguments), classes="muted")
        self._show_scope()
        parts = (call, self._text_box, self._keeping, self._error)
        yield make_frame(self._title, *parts, hints=_HINTS)

    def _show_scope(self) -> None:
        file = self._request.stub_file
        if self._scope is None or file is None:
            self._keeping.update(safe_content("For this call only.", "$text-muted"))
            return
        if file.is_relative_to(self._workspace):
            file = file.relative_to(self._workspace)
        tool = self._request.call.spec.name
        calls = "these arguments" if self._scope == "arguments" else f"every call of {tool}"
        self._keeping.update(safe_content(f"Will be a stub for {calls}, in {file}", "bold"))

    def action_change_scope(self) -> None:
        self._scope = _SCOPES[(_SCOPES.index(self._scope) + 1) % len(_SCOPES)]
        self._show_scope()

    def action_open_editor(self) -> None:
        try:
            edited = edit_value(self.app, self._text_box.text, ".txt", self._variables)
        except ToolchatError as error:
            self._error.update(safe_content(str(error)))
        else:
            self._text_box.replace_all(edited)

    async def _make_answer(self, text: str, *, is_error: bool) -> Answer:
        # A key that was still on its way from the last form must not answer this call.
        if not text.strip():
            raise ToolchatError("Write what the model is to read first.")
        return Answer(MadeUpResult(text, is_error), self._scope)
