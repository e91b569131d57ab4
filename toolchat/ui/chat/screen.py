"""The chat screen's layout and keys. It is painted before the engine has loaded."""

from collections.abc import Iterable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widgets import Static

from toolchat.config.server import Server
from toolchat.config.settings import Settings
from toolchat.core import events as ev
from toolchat.ui.chat.composer import CommandCompleter, CompletingComposer
from toolchat.ui.chat.input_queue import InputQueue
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.status_line import StatusLine
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.key_hint import KeyHint, format_hints
from toolchat.util.text import visible

# These commands have a key of their own.
COMMAND_KEYS = {
    "tools": "ctrl+t",
    "sessions": "ctrl+o",
    "retry": "ctrl+r",
    "editor": "ctrl+g",
    "help": "f1",
    "inspect": "f2",
    "model": "f3",
    "ask": "f4",
}

_GREETING = (
    "Ask for something, and watch the model's calls assemble. "
    "A call that changes anything waits for your yes.\n"
    "\n"
    "Enter sends, and Ctrl+J starts a new line.\n"
    "@ attaches a file.\n"
    "/ runs a command, or a tool with no model."
)

_STOP_HINT = KeyHint("esc", "stop", "screen.stop")
_QUIT_HINT = KeyHint("^q", "quit", "app.quit")
_OTHER_HINTS = (
    KeyHint("^t", "tools", "app.command('tools')"),
    KeyHint("^o", "sessions", "app.command('sessions')"),
    KeyHint("f2", "inspect", "app.command('inspect')"),
    KeyHint("^p", "commands", "app.command_palette"),
    KeyHint("f1", "help", "app.command('help')"),
)


class ChatScreen(Screen[None]):
    """Puts what the user sends into `queue`, and shows what it is told to."""

    AUTO_FOCUS = "Composer"

    BINDINGS = [
        Binding("escape", "stop", show=False),
        Binding("ctrl+c", "interrupt", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        *(Binding(key, f"app.command('{name}')", show=False) for name, key in COMMAND_KEYS.items()),
    ]

    class StopRequested(Message):
        """The user wants the turn stopped. What was queued is already back in the composer."""

    def __init__(self, settings: Settings, complete_command: CommandCompleter) -> None:
        super().__init__()
        self.transcript = Transcript()
        self.panes = Panes(self.transcript, settings.limits, _GREETING)
        self.composer = CompletingComposer(settings.workspace, complete_command)
        self.status_line = StatusLine()
        self.queue = InputQueue(self.status_line.show_queue)

        self._masker = settings.environment.masker
        self._workspace_name = settings.environment.folders.abbreviate(settings.workspace)
        self._header = Bar()
        self._banner = Static(id="banner")
        self._hint = Static(id="hint")
        self._footer = Bar(format_hints(_QUIT_HINT, *_OTHER_HINTS))
        self._bottom = VerticalGroup()
        self._is_starting = True
        self._is_busy = False
        self.show_header(settings.server)

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._banner
        yield self.panes
        with self._bottom:
            yield self._hint
            yield self.status_line
            yield Horizontal(Static("›", id="mark"), self.composer, id="entry")
            yield self._footer

    # What it shows

    def make_room(self, rows: int) -> None:
        """End the panes this many rows above the bottom, for a dialog. Zero undoes it."""
        self._bottom.styles.height = rows or None

    def show_header(self, server: Server | None, *figures: str | None) -> None:
        title = "no model chosen" if server is None else server.title
        left = Content.assemble(("toolchat", "bold $primary"), "   ", safe_content(title))
        self._header.show(left, self._workspace_name, *figures)

    def show_banner(self, text: str | None) -> None:
        self._banner.update(safe_content(text or ""))
        self._banner.display = text is not None

    def show_busy(self, is_busy: bool) -> None:
        """Say whether a turn or a typed call is running. The first call ends the start-up."""
        self._is_starting = False
        self._is_busy = is_busy
        self._show_footer(can_stop=is_busy)
        if not is_busy:
            self.status_line.show_activity(None)

    def _show_footer(self, *, can_stop: bool) -> None:
        first_hint = _STOP_HINT if can_stop else _QUIT_HINT
        self._footer.show(format_hints(first_hint, *_OTHER_HINTS))

    def show_session(self, past: Iterable[ev.Event]) -> None:
        self.transcript = Transcript(past)
        self.panes.show(self.transcript)

    def show_notice(self, text: str, level: ev.Level = "info") -> None:
        """Add a line to the conversation, and pop it up as well if another screen covers that."""
        if not self.is_attached:
            return
        text = self._masker.mask(text)
        self.panes.apply(ev.Notice(text, level))
        if not self.is_active:
            self.notify(
                visible(text),
                markup=False,
                severity="error" if level == "error" else "information",
            )

    def show_hint(self, text: str, level: ev.Level = "info") -> None:
        """Say something until the next key, or as a toast if another screen is on top."""
        if not self.is_attached:
            return
        text = self._masker.mask(text)
        if self.is_active:
            self._hint.update(safe_content(text))
            self._hint.display = True
        else:
            severity: SeverityLevel = "error" if level == "error" else "information"
            self.notify(visible(text), markup=False, severity=severity)

    def clear_hint(self) -> None:
        self._hint.display = False

    def return_queue(self) -> None:
        """Put back into the composer what was meant to follow a turn that has gone wrong."""
        lines = self.queue.take_all()
        if lines:
            self.composer.restore("\n".join(lines))

    # Input

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.panes.follow()
        self.queue.add_line(message.text)
        if self._is_starting:
            self.status_line.show_activity("Starting…")
            self._show_footer(can_stop=True)

    def on_completing_composer_completions_changed(self) -> None:
        self.status_line.show_completions(self.composer.completions)

    def on_key(self, event: events.Key) -> None:
        if event.character and event.is_printable:
            self._redirect_to_composer(event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._redirect_to_composer(event.text)

    def _redirect_to_composer(self, text: str) -> None:
        if not self.composer.has_focus:
            self.composer.focus()
            self.composer.insert(text)

    def action_stop(self) -> None:
        self.clear_selection()
        self.return_queue()
        self.composer.focus()
        self.post_message(self.StopRequested())

    def action_interrupt(self) -> None:
        if self._is_busy:
            self.action_stop()
        else:
            self.notify("Ctrl+Q quits.", timeout=2)

    def action_page(self, pages: int) -> None:
        self.panes.turn_page(pages)
