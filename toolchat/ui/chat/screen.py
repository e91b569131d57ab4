"""The chat screen's layout and keys. It is painted before the engine has loaded."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message
from textual.notifications import Notification, Notify, SeverityLevel
from textual.screen import Screen
from textual.widgets import Static

from toolchat.config.settings import Settings
from toolchat.core import events as ev
from toolchat.ui.chat.activity import GETTING_READY
from toolchat.ui.chat.composer import ChatComposer
from toolchat.ui.chat.greeting import GREETING, write_greeting
from toolchat.ui.chat.header import Facts, Header
from toolchat.ui.chat.input_area import InputArea
from toolchat.ui.chat.input_queue import InputQueue
from toolchat.ui.chat.keys import COMMAND_KEYS, list_composer_hints
from toolchat.ui.chat.pane_typing import PaneTyping
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.keys import latin_key
from toolchat.ui.keys_ahead import KeysAhead
from toolchat.ui.render.line import safe_content
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.tasks import MAX_KEY_HOLD_SECONDS
from toolchat.ui.theme import MUTED
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.ui.widgets.still import Still
from toolchat.util.text import visible

TOAST_SECONDS = 5

TURN_IS_RUNNING = "A turn is running. Wait for it, or stop it with Escape."
TURN_IS_STOPPING = "The turn is stopping. Wait until it has been saved."

_QUIT_AGAIN = "Press Ctrl+C again to quit."
_SEVERITIES: dict[ev.Level, SeverityLevel] = {
    "info": "information",
    "warning": "warning",
    "error": "error",
}


class ChatScreen(Screen[None], Still):
    """Puts what the user sends into `queue`, and shows what it is told to."""

    AUTO_FOCUS = "Composer"

    BINDINGS = [
        Binding("escape", "stop", show=False),
        Binding("ctrl+c", "interrupt", show=False),
        Binding("tab", "focus_calls", show=False),
        Binding("ctrl+f", "search", show=False, priority=True),
        Binding("ctrl+end", "follow", show=False),
        Binding("f9", "app.open_pdb", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        *(Binding(key, f"app.command('{name}')", show=False) for name, key in COMMAND_KEYS.items()),
    ]

    class StopRequested(Message):
        """The user wants the turn stopped. What was queued is already back in the composer."""

    def __init__(self, settings: Settings, resend: Callable[[int, str], None]) -> None:
        """`resend` is given an earlier message's index, and the text to send in its place."""
        super().__init__()
        self.transcript = Transcript()
        self.panes = Panes(self.transcript, settings.limits, GREETING)
        self.composer = ChatComposer(lambda: self.transcript.messages)
        self.input_area = InputArea(self.composer)
        self.status_line = self.input_area.status_line
        self.hint = self.input_area.hint
        self.queue = InputQueue(self.status_line.show_queue)
        facts = Facts(
            server=settings.server,
            workspace=settings.environment.folders.abbreviate(settings.workspace),
            ask_level=settings.ask_level,
            is_resuming=bool(settings.options.resume or settings.options.continue_latest),
        )
        self.header = Header(facts, self.status_line.show_figures)

        self.leading_hints: list[KeyHint] = []
        """The footer names these keys before the composer's own."""

        self._resend = resend
        self._masker = settings.environment.masker
        self._banner = Static(id="banner")
        self._pane_typing = PaneTyping()
        self._toast: Notification | None = None
        self._suggestion: str | None = None
        self._is_starting = True
        self._is_at_limit = False
        self._has_turn_failed = False

    def compose(self) -> ComposeResult:
        yield self.header
        yield self._banner
        yield self.panes
        yield self.input_area

    def on_mount(self) -> None:
        self.refresh_keys()

    # What it shows

    def make_room(self, rows: int) -> None:
        """End the panes this many rows above the bottom, for a dialog. Zero undoes it."""
        self.input_area.styles.height = rows or None

    def show_banner(self, text: str | None) -> None:
        self._banner.update(safe_content(text or ""))
        self._banner.display = text is not None

    def show_busy(self, is_busy: bool) -> None:
        """Say whether a turn or a typed call is running. The first call ends the start-up."""
        self._is_starting = False
        self._show_work(GETTING_READY if is_busy else None)
        if not is_busy and self.hint.text in (TURN_IS_RUNNING, TURN_IS_STOPPING):
            self.hint.clear()

    def _show_work(self, activity: str | None) -> None:
        self.composer.is_turn_running = activity is not None
        self.status_line.show_activity(activity)
        self.refresh_keys()

    def show_limit_reached(self, is_at_limit: bool) -> None:
        self._is_at_limit = is_at_limit
        self.refresh_keys()

    def show_turn_failed(self, has_failed: bool) -> None:
        self._has_turn_failed = has_failed
        self.refresh_keys()

    def show_session(self, past: Iterable[ev.Event]) -> None:
        self._has_turn_failed = False
        self.composer.cancel_editing()
        self.transcript = Transcript(past)
        self.panes.show(self.transcript)
        self.refresh_keys()

    def suggest(self, first_message: str | None) -> None:
        self._suggestion = first_message
        self.panes.show_greeting(wrapped_blocks(write_greeting(first_message), MUTED))
        self.refresh_keys()

    def suggest_nothing(self) -> None:
        self._suggestion = None
        self.panes.show_greeting([])
        self.refresh_keys()

    def show_notice(self, text: str, level: ev.Level = "info") -> None:
        """Add a lasting fact to the conversation, and pop it up if another screen covers that."""
        if not self.is_attached:
            return
        self.panes.apply(ev.Notice(self._masker.mask(text), level))
        self.refresh_keys()
        if not self.is_active:
            self.show_hint(text, level)

    def show_hint(
        self,
        text: str,
        level: ev.Level = "info",
        *,
        toast_seconds: float = TOAST_SECONDS,
    ) -> None:
        """Say something in passing: above the composer, or in a toast over another screen."""
        if not self.is_attached:
            return
        text = self._masker.mask(text)
        if self.is_active:
            self.hint.show(text, level)
        else:
            self._replace_toast(visible(text), _SEVERITIES[level], toast_seconds)

    def _replace_toast(self, text: str, severity: SeverityLevel, seconds: float) -> None:
        # `clear_notifications` would also take away the toast that says that a call waits.
        if self._toast is not None:
            self._toast.timeout = 0
        self._toast = Notification(text, severity=severity, timeout=seconds, markup=False)
        self.app.post_message(Notify(self._toast))

    @on(ChatComposer.Changed)
    @on(ChatComposer.KeysChanged)
    @on(ChatComposer.EditingChanged)
    @on(Panes.HintsChanged)
    @on(events.DescendantFocus)
    def refresh_keys(self) -> None:
        """Name the keys that apply now."""
        is_greeting_shown = not self.transcript.conversation
        self.composer.first_message = self._suggestion if is_greeting_shown else None
        self.input_area.footer.show_hints(*self.list_hints())

    def list_hints(self) -> Sequence[KeyHint]:
        return self.panes.hints or self.leading_hints + list_composer_hints(
            self.composer,
            has_messages=bool(self.transcript.messages),
            has_calls=self.panes.has_calls,
            is_at_limit=self._is_at_limit,
            has_turn_failed=self._has_turn_failed,
            has_failure=self.transcript.has_failure,
        )

    def return_queue(self) -> None:
        """Put back into the composer what was meant to follow a turn that has gone wrong."""
        lines = self.queue.take_all()
        if lines:
            self.composer.restore("\n".join(lines))

    # Input

    @property
    def unsent_texts(self) -> list[str]:
        return [self.composer.unseen_draft, *self.queue.waiting, *self.composer.unsent_texts]

    @property
    def is_being_typed_in(self) -> bool:
        """Tell whether there is a draft, or a pane's search line takes the keys."""
        if self.focused is not None and self.focused is not self.composer:
            return bool(self.composer.text) or self.focused.check_consume_key("a", "a")
        return bool(self.composer.text)

    async def prepare_for_input(self, event: events.Key | events.Paste, ahead: KeysAhead) -> None:
        """Prepare for input that the app is about to pass to the focused widget.

        A handler here would be too late: it runs before a pane's bindings, and after later keys.
        """
        key = event.key if isinstance(event, events.Key) else ""
        if "ctrl+c" not in (key, latin_key(key)):
            self.hint.clear_unless_problem()
        if self.focused is self.composer:
            return
        await self._wait_for_earlier_keys()
        is_in_text_box = self.focused is not None and self.focused.check_consume_key("a", "a")
        if is_in_text_box:
            return
        if isinstance(event, events.Paste):
            self.set_focus(self.composer)
        elif await self._pane_typing.is_text(event, self.active_bindings, ahead):
            self.set_focus(self.composer)
            self.composer.paste(self._pane_typing.take_letters())
        else:
            self._pane_typing.record(event)

    async def _wait_for_earlier_keys(self) -> None:
        """One that a pane has yet to handle may open its search line."""
        handled = asyncio.Event()
        if self.focused is not None and self.focused.call_later(handled.set):
            with suppress(TimeoutError):  # A pane that has crashed never answers.
                await asyncio.wait_for(handled.wait(), MAX_KEY_HOLD_SECONDS)

    def on_composer_submitted(self, message: ChatComposer.Submitted) -> None:
        self.hint.clear()
        self.panes.follow()
        self.queue.add_line(message.text)
        if self._is_starting:
            self._show_work("Starting")

    def on_chat_composer_resubmitted(self, message: ChatComposer.Resubmitted) -> None:
        self.hint.clear()
        self._resend(message.index, message.text)

    async def on_chat_composer_action_requested(
        self,
        message: ChatComposer.ActionRequested,
    ) -> None:
        await self.run_action(message.action)

    def on_panes_left(self) -> None:
        self.set_focus(self.composer)

    def action_stop(self) -> None:
        self.hint.clear()
        self.clear_selection()
        self.return_queue()
        self.composer.focus()
        self.post_message(self.StopRequested())
        if self._is_starting:
            self._show_work(None)

    @property
    def _is_idle(self) -> bool:
        return not self.composer.is_turn_running and not self.queue.waiting

    async def action_interrupt(self) -> None:
        if not self._is_idle:
            self.action_stop()
        elif self.hint.text == _QUIT_AGAIN:
            await self.app.run_action("quit")
        elif self.focused is self.composer:
            self.show_hint(_QUIT_AGAIN)
        else:
            self.composer.focus()

    async def action_quit_if_idle(self) -> None:
        if self._is_idle:
            await self.app.run_action("quit")
        else:
            self.show_hint("A turn is running. Escape stops it, and Ctrl+Q quits.")

    def action_focus_calls(self) -> None:
        if self.focused is not self.composer or not self.panes.focus_calls():
            self.focus_next()

    def action_search(self) -> None:
        self.panes.search()

    def action_follow(self) -> None:
        self.panes.follow()

    def action_page(self, pages: int) -> None:
        self.panes.turn_page(pages)
