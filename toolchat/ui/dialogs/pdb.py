"""pdb in the chat: the source, what pdb and the tool have written, and a prompt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from toolchat.core.debugger import Pause
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.guard import GUARD_SECONDS
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import safe_content
from toolchat.ui.render.source import source_blocks
from toolchat.ui.render.viewport import Position
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.key_hint import KeyHint, format_hints
from toolchat.ui.widgets.scrolling_view import ScrollingView

Leaving = Literal["hide", "stop"]

_HINTS = (
    KeyHint("n", "next"),
    KeyHint("s", "step"),
    KeyHint("p", "print"),
    KeyHint("c", "continue"),
    KeyHint("q", "quit"),
    KeyHint("h", "help"),
    KeyHint("esc", "hide", "screen.hide"),
    KeyHint("^c", "stop", "screen.interrupt"),
)


@dataclass
class PdbState:
    """What the dialog shows. It outlasts a dialog that is hidden."""

    pause: Pause
    is_asking: bool = True
    transcript: list[Block] = field(default_factory=list)


class _SourceView(ScrollingView, can_focus=False):
    _current = 0

    def show_source(self, pause: Pause) -> None:
        self._current = pause.line - pause.first_line
        self.show(source_blocks(pause.source, pause.first_line, pause.line))
        self._centre()

    def on_resize(self) -> None:
        self.call_next(self._centre)

    def _centre(self) -> None:
        if self.size and self._current < len(self.blocks):
            self.scroll_to_position(Position(max(0, self._current - self.size.height // 2), 0))


class _TranscriptView(ScrollingView, can_focus=False):
    HAS_END_MARK = False


class _CommandInput(LineInput):
    def on_key(self, event: events.Key) -> None:
        """A binding would act only after the keys that follow, which begin the next command."""
        if event.key == "enter":
            event.stop()
            self.post_message(self.Submitted(self, self.value))
            self.clear()


class PdbDialog(Dialog[Leaving]):
    """Call `update` after changing the state."""

    AUTO_FOCUS = ""
    CAN_BE_COVERED = False

    BINDINGS = [
        Binding("escape", "hide", show=False),
        Binding("ctrl+c", "interrupt", show=False, priority=True),
        Binding("up", "recall(-1)", show=False),
        Binding("down", "recall(1)", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(
        self,
        state: PdbState,
        history: list[str],
        *,
        send: Callable[[str], None],
        type_into_draft: Callable[[str], None] | None,
    ) -> None:
        """If it opens unasked, what is typed in its first moment goes to `type_into_draft`."""
        super().__init__()
        self._state = state
        self._history = history
        self._recalled = len(history)
        self._send = send
        self._type_into_draft = type_into_draft
        self._has_passed_keys = False
        self._shown_pause: Pause | None = None
        self._source = _SourceView(id="pdb-source")
        self._transcript = _TranscriptView(id="pdb-transcript", follow=True)
        self._prompt = Static(id="pdb-prompt")
        self._input = _CommandInput(select_on_focus=False, disabled=True)
        self._box = Vertical(
            self._source,
            self._transcript,
            Horizontal(self._prompt, self._input, id="pdb-line"),
            Bar(format_hints(*_HINTS)),
            id="pdb",
            classes="dialog tall",
        )

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        if self._type_into_draft is None:
            self._end_guard()
        else:
            self.update()
            self.call_after_refresh(self.set_timer, GUARD_SECONDS, self._end_guard)

    def update(self) -> None:
        if not self._box.is_attached:
            return
        pause = self._state.pause
        if pause is not self._shown_pause:
            self._shown_pause = pause
            place = f"{PurePath(pause.file).name}:{pause.line} in {pause.function}"
            self._box.border_title = safe_content(f"pdb · {pause.subject} · {place}")
            self._source.show_source(pause)
        self._transcript.blocks = self._state.transcript
        self._transcript.paint()
        if self._state.is_asking and not self._input.disabled:
            self._prompt.update(safe_content(pause.prompt.strip(), "bold $primary"))
        else:
            self._prompt.update(safe_content("…", "$text-muted"))

    def _end_guard(self) -> None:
        if self._has_passed_keys:  # The user is writing a message, and pdb can wait.
            self.dismiss("hide")
        elif self in self.app.screen_stack:
            self._input.disabled = False
            self.set_focus(self._input)
            self.update()

    # Typing that was meant for the draft

    def on_key(self, event: events.Key) -> None:
        if event.character and event.is_printable:
            event.stop()
            self._pass_to_draft(event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._pass_to_draft(event.text)

    def _pass_to_draft(self, text: str) -> None:
        if self._input.disabled and self._type_into_draft is not None:
            self._has_passed_keys = True
            self._type_into_draft(text)

    # The prompt

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        command = submitted.value
        if command.strip() and self._history[-1:] != [command]:
            self._history.append(command)
        self._recalled = len(self._history)
        self._transcript.action_last()
        self._send(command)

    def action_recall(self, step: int) -> None:
        if not self._input.disabled:
            self._recalled = min(max(0, self._recalled + step), len(self._history))
            self._input.value = [*self._history, ""][self._recalled]
            self._input.action_end()

    def action_page(self, pages: int) -> None:
        self._transcript.action_page(pages)

    def action_hide(self) -> None:
        self.dismiss("hide")

    def action_interrupt(self) -> None:
        if self._input.value:
            self._input.clear()
        else:
            self.dismiss("stop")
