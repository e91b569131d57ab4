"""The dialog in which an MCP server asks the user. It neither looks nor works like an approval."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from toolchat.core.forms import Form, FormAnswer, Visit
from toolchat.dialects.forms.fields import FormField, settle_values
from toolchat.ui.dialogs.fields_dialog import FieldsDialog
from toolchat.ui.dialogs.form_controls import make_control
from toolchat.ui.dialogs.frame import make_frame
from toolchat.ui.dialogs.guard import GUARD_SECONDS, TOO_SOON, HeldKeyGuard
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.text_box import TextBox
from toolchat.util.formatting import pluralize

# These are the border, the advice and the hints.
_FRAME_ROWS = 4

_FROM_SERVER = "These are the server's words, and your answer goes to it."
_MORE = "pgup and pgdn show the rest"
_IN_DRAFT = "Typing goes on into your message."
_CANCEL_HINT = KeyHint("esc", "cancel", "screen.refuse('cancel')")


class FormDialog(FieldsDialog[FormAnswer]):
    """The user may be in mid-sentence, so typing goes to the composer until a field has focus."""

    AUTO_FOCUS = ""
    CAN_BE_COVERED = False

    # A menu that is open takes Escape, and a selection takes Ctrl+C.
    BINDINGS = [
        Binding("ctrl+s", "accept", show=False, priority=True),
        Binding("ctrl+n", "refuse('decline')", show=False, priority=True),
        Binding("escape", "refuse('cancel')", show=False),
        Binding("ctrl+c", "stop_turn", show=False),
        Binding("f2", "copy_address", show=False),
        Binding("pageup", "scroll('page_up')", show=False, priority=True),
        Binding("pagedown", "scroll('page_down')", show=False, priority=True),
        Binding("up", "scroll('scroll_up')", show=False),
        Binding("down", "scroll('scroll_down')", show=False),
    ]

    def __init__(
        self,
        form: Form,
        fields: Sequence[FormField],
        *,
        composer: Composer,
        guard: HeldKeyGuard,
        mask: Callable[[str], str],
        stop_turn: Callable[[], None],
    ) -> None:
        """One guard serves form after form, since a key can be held across them."""
        super().__init__()
        self._form = form
        self._fields = fields
        self._composer = composer
        self._guard = guard
        self._guard.reset()
        self._mask = mask
        self._stop_turn = stop_turn
        self._controls = [make_control(field) for field in fields]
        self._page = VerticalScroll(*self._make_page(), id="form", can_focus=False)
        self._advice = Static(id="form-advice")
        self._has_passed_keys = False

    # What it shows

    def compose(self) -> ComposeResult:
        yield make_frame(
            self._mask(self._form.title),
            self._page,
            self._advice,
            hints=self._list_hints(),
            way_out=_CANCEL_HINT,
        )

    def _make_page(self) -> Iterator[Widget]:
        form = self._form
        # The address comes first, so that no message can push it out of sight.
        if form.visit is not None:
            yield Static(self._describe_visit(form.visit), id="form-address")
        if form.is_from_server:
            yield Static(_FROM_SERVER, classes="muted")
        if form.message.strip():
            message = self._mask(form.message).replace("\r\n", "\n").strip()
            yield Static(safe_content(message), id="form-message")
        yield from self._controls

    def _describe_visit(self, visit: Visit) -> Content:
        question = "Open this page in your browser?"
        if visit.is_under_way:
            question = "Go on when you have finished on this page."
        return Content.assemble(
            f"{question}\nHost     ",
            safe_content(self._mask(visit.host), "bold"),
            safe_content(f"\nAddress  {self._mask(visit.url)}"),
            safe_content(f"\n{visit.warning}".rstrip(), "$warning"),
        )

    def _list_hints(self) -> list[KeyHint]:
        hints = [
            KeyHint("^s", self._name_accepting(), "screen.accept"),
            KeyHint("^n", "decline", "screen.refuse('decline')"),
        ]
        if self._controls:
            hints.append(KeyHint("tab", "next", "app.focus_next"))
        if self._form.visit is not None:
            hints.append(KeyHint("f2", "copy", "screen.copy_address"))
        return hints

    def _name_accepting(self) -> str:
        visit = self._form.visit
        if visit is not None:
            return "go on" if visit.is_under_way else "open"
        return "send" if self._controls else "accept"

    def _advise(self, advice: str, style: str = "$warning") -> None:
        self._advice.update(safe_content(advice, style))

    def on_resize(self) -> None:
        self._page.styles.max_height = max(1, self.app.size.height - _FRAME_ROWS)
        self.call_after_refresh(self._tell_of_more)

    def _tell_of_more(self) -> None:
        self.query_one(".dialog").border_subtitle = _MORE if self._page.max_scroll_y else ""

    # Typing

    def on_mount(self) -> None:
        self.on_resize()
        self.call_after_refresh(self._start_guard)

    def _start_guard(self) -> None:
        self._guard.start()
        self.set_timer(GUARD_SECONDS, self._enter_first_field)

    def _enter_first_field(self) -> None:
        if self.focused is not None or self._has_passed_keys or not self._controls:
            return
        first = self._controls[0].widget
        # Scrolling to it would take a long message away before it was read.
        is_in_view = self._page.region.contains_region(first.region)
        if is_in_view and not self._composer.text:
            self.set_focus(first)
        else:
            self._advise("Tab moves into the form.", "$text-muted")

    async def on_key(self, event: events.Key) -> None:
        if self.focused is None and event.character and event.is_printable:
            self._type_into_draft(event.character)
        elif self.focused is None and event.key == "backspace":
            await self._composer.run_action("delete_left")
            self._type_into_draft("")
        elif event.key == "enter" and isinstance(self.focused, TextBox | Input | None):
            self._finish_field()
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        if self.focused is None:
            self._type_into_draft(event.text)

    def on_line_input_lines_joined(self) -> None:
        self._advise("A hidden field has one line, so the pasted lines were joined with spaces.")

    def _type_into_draft(self, text: str) -> None:
        self._has_passed_keys = True
        self._composer.paste(text)
        self._advise(f"{_IN_DRAFT} Tab moves into the form." if self._controls else _IN_DRAFT)

    def on_descendant_focus(self) -> None:
        if not any(control.has_problem for control in self._controls):
            self._advise("")

    def _finish_field(self) -> None:
        if self.focused is None or self.focused is self._controls[-1].widget:
            self._advise(f"Press Ctrl+S to {self._name_accepting()}, or Ctrl+N to decline.")
        else:
            self.focus_next()

    async def action_scroll(self, action: str) -> None:
        await self._page.run_action(action)

    def action_copy_address(self) -> None:
        if self._form.visit is not None:
            self.app.copy_to_clipboard(self._form.visit.url)

    # Answering

    def _is_key_meant(self) -> bool:
        is_meant = self._guard.press()
        if not is_meant:
            self._advise(TOO_SOON)
        return is_meant

    async def action_accept(self) -> None:
        if not self._is_key_meant():
            return
        given = {control.field.name: control.read() for control in self._controls}
        values, problems = await asyncio.to_thread(settle_values, self._fields, given)
        for control in self._controls:
            control.show_problem(problems.get(control.field.name))
        if not problems:
            self.dismiss(FormAnswer("accept", values))
            return
        first = next(control for control in self._controls if control.has_problem)
        self.set_focus(first.widget, scroll_visible=False)
        self.call_after_refresh(first.scroll_visible, animate=False)
        self._advise(f"Not sent: {pluralize(len(problems), 'field')} to correct.", "$error")

    def action_refuse(self, action: Literal["decline", "cancel"]) -> None:
        if self._is_key_meant():
            self.dismiss(FormAnswer(action))

    def action_stop_turn(self) -> None:
        if self._is_key_meant():
            self._stop_turn()
            self.dismiss(FormAnswer("cancel"))
