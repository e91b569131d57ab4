"""The main screen's layout and keys. What they do is the controller's, once the engine has loaded."""

from collections import deque
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from toolchat.config.schema import Config
from toolchat.config.settings import Options, Server
from toolchat.paths import from_home
from toolchat.text import one_line
from toolchat.ui.composer import Composer
from toolchat.ui.panes import Panes
from toolchat.ui.widgets import Bar, foreign, hints

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller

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
_GREETING = """\
Ask for something, and watch the model's calls assemble. A call that changes anything waits for your yes.

Enter sends, and Ctrl+J starts a new line.
@ attaches a file.
/ runs a command, or a tool with no model."""
_HINTS = (
    ("^t", "tools", "screen.command('tools')"),
    ("^o", "sessions", "screen.command('sessions')"),
    ("f2", "inspect", "screen.command('inspect')"),
    ("^p", "commands", "app.command_palette"),
    ("f1", "help", "screen.command('help')"),
)


class ChatScreen(Screen[None]):
    AUTO_FOCUS = "Composer"
    BINDINGS = [
        Binding("escape", "stop", show=False),
        Binding("ctrl+c", "interrupt", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        *(Binding(key, f"command('{name}')", show=False) for name, key in COMMAND_KEYS.items()),
    ]

    def __init__(self, options: Options, config: Config, server: Server | None) -> None:
        super().__init__()
        self.controller: Controller | None = None
        self.queue: deque[str] = deque()
        """Sent while a turn was running, or before the engine had loaded."""
        self.panes, self.composer = Panes(config.limits, _GREETING), Composer()
        self._workspace = from_home(options.workspace)
        self._header, self._status, self._footer = Bar(), Bar(), Bar()
        self._banner = Static(id="banner")
        self.show_header(server)
        self.show_status("", busy=False)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner, self.panes, self._status)
        yield Horizontal(Static("›", id="mark"), self.composer, id="entry")
        yield self._footer

    def show_header(self, server: Server | None, *figures: str) -> None:
        title = foreign(server.title if server else "no model chosen")
        self._header.show(Content.assemble(("toolchat", "bold $primary"), "   ", title), self._workspace, *figures)

    def show_status(self, activity: str, *modes: str, busy: bool) -> None:
        if self.composer.completions:
            left = Content.assemble(("tab  ", "bold"), foreign(" ".join(self.composer.completions[:30]), "$text-muted"))
        else:
            queued = f"   queued ({len(self.queue)}): {one_line(self.queue[0], 40)}" if self.queue else ""
            left = foreign(activity, "$primary") + foreign(queued, "$warning")
        self._status.show(left, *modes)
        self._footer.show(hints(("esc", "stop", "screen.stop") if busy else ("^q", "quit", "app.quit"), *_HINTS))

    def show_banner(self, text: str) -> None:
        self._banner.update(foreign(text))
        self._banner.display = bool(text)

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.panes.conversation.action_last()
        self.panes.calls.action_last()
        if self.controller:
            self.controller.submit(message.text)
        else:
            self.queue.append(message.text)
            self.show_status("Starting…", busy=True)

    def on_text_area_changed(self) -> None:
        if self.controller:
            self.controller.complete()

    def on_key(self, event: events.Key) -> None:
        if event.character and event.is_printable and not self.composer.has_focus:
            self.composer.focus()
            self.composer.insert(event.character)

    def on_paste(self, event: events.Paste) -> None:
        if not self.composer.has_focus:
            self.composer.focus()
            self.composer.insert(event.text)

    def return_queue(self) -> None:
        """What was meant to follow a turn is not sent after it has gone wrong."""
        if self.queue:
            self.composer.give_back("\n".join(self.queue))
            self.queue.clear()

    def action_stop(self) -> None:
        self.clear_selection()
        self.return_queue()
        self.composer.focus()
        if self.controller:
            self.controller.cancel()

    def action_interrupt(self) -> None:
        if self.controller and self.controller.busy:
            self.action_stop()
        else:
            self.notify("Ctrl+Q quits.", timeout=2)

    def action_page(self, pages: int) -> None:
        (self.panes.calls if self.panes.calls.has_focus else self.panes.conversation).action_page(pages)

    def action_command(self, name: str) -> None:
        if self.controller:
            self.controller.command(name)
