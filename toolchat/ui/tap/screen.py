"""The chat screen, with a row of conversations above its panes and the program's output below."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from toolchat.config.settings import Settings
from toolchat.core import events as ev
from toolchat.tap.options import TapOptions
from toolchat.ui.chat.header import Facts, TapFacts
from toolchat.ui.chat.keys import WHY_HINT, list_completion_hints
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.tap import keys
from toolchat.ui.tap.output import OutputPane, OutputSize
from toolchat.ui.tap.tabs import ConversationTabs
from toolchat.ui.widgets.key_hint import KeyHint

STILL_RUNNING = "The program is still running. Quit again to stop it."


class TapScreen(ChatScreen):
    """Like the chat screen, it is painted before the engine has loaded."""

    BINDINGS = [
        Binding("left", "step_if_idle(-1)", show=False, priority=True),
        Binding("right", "step_if_idle(1)", show=False, priority=True),
        Binding("alt+up,ctrl+up", "step(-1)", show=False, priority=True),
        Binding("alt+down,ctrl+down", "step(1)", show=False, priority=True),
        *(
            Binding(key, f"app.command('{name}')", show=False)
            for name, key in keys.COMMAND_KEYS.items()
        ),
    ]

    class Escaped(Message):
        """Escape was pressed with nothing to close or to leave."""

    def __init__(self, settings: Settings, options: TapOptions) -> None:
        super().__init__(settings, lambda _index, _text: None)
        self.tabs = ConversationTabs()
        self.output = OutputPane()
        self.output_size: OutputSize = "show" if options.command else "hide"
        self.conversation_count = 0
        self.is_pinned = False
        """The user has chosen the shown conversation."""
        self.is_program_running = False
        self.has_chat = False

        self._options = options
        self._has_output = bool(options.command)
        self._facts = Facts(server=None, workspace="", ask_level=settings.ask_level)
        self._mode = _name_mode(settings, options)
        self.composer.placeholder = "/ lists commands."
        self.panes.show_limits(None)
        self.panes.show_greeting([])

    def compose(self) -> ComposeResult:
        yield self.header
        yield self._banner
        yield self.tabs
        yield self.panes
        yield self.output
        yield self.input_area

    def on_mount(self) -> None:
        self.show_facts()
        self.size_output(self.output_size)

    # What it shows

    def show_facts(
        self, model: str = "", url: str = "", context: str = "", usage: str = ""
    ) -> None:
        """With no request's URL, the header names where any request would go."""
        upstreams = self._options.upstreams
        urls = [url] if url else [upstreams.openai, upstreams.anthropic]
        hosts = dict.fromkeys(urlsplit(each).netloc.rpartition("@")[2] for each in urls)
        tap = TapFacts(model=model, upstream=", ".join(hosts), mode=self._mode)
        self.header.show(replace(self._facts, tap=tap, context=context, usage=usage))

    def make_room(self, rows: int) -> None:
        """The conversation that a dialog asks about keeps most of the rows that are left."""
        super().make_room(rows)
        self.output.styles.max_height = max(1, (self.size.height - rows) // 3) if rows else None

    def show_session(self, past: Iterable[ev.Event]) -> None:
        self.composer.placeholder = "Type to send a message in a fork. / lists commands."
        self.panes.show_greeting([])
        super().show_session(past)

    def show_notice(self, text: str, level: ev.Level = "info") -> None:
        """A notice goes among the output, since it must outlast a change of conversation."""
        if not self.is_attached:
            return
        if not self._has_output:
            self._has_output = True
            self.size_output("show")
        self.output.add_notice(self._masker.mask(text), level)
        if not self.is_active or self.output_size == "hide":
            self.show_hint(text, level)

    def show_running(self, is_running: bool) -> None:
        self.is_program_running = is_running
        if not is_running and self.hint.text == STILL_RUNNING:
            self.hint.clear()
        self.refresh_keys()

    def size_output(self, size: OutputSize) -> None:
        self.output_size = size
        self.output.display = size != "hide"
        self.output.set_class(size == "zoom", "-zoomed")
        self.output.fit_height()
        self.panes.display = size != "zoom"
        if size == "zoom":
            self.set_focus(self.output)
        elif size == "hide" and self.focused is self.output:
            self.set_focus(self.composer)

    def show_panes(self) -> None:
        if self.output_size == "zoom":
            self.size_output("show")

    @property
    def is_in_use(self) -> bool:
        """The user is reading or writing, and would mind another conversation taking its place."""
        if not self.is_active or self.composer.text or self.selections:
            return True
        return self.panes.has_focus_within or not self.panes.is_at_end

    # Keys

    def list_hints(self) -> Sequence[KeyHint]:
        if self.focused is self.output:
            return keys.IN_OUTPUT
        if self.panes.hints is not None:
            first, *rest = [hint for hint in self.panes.hints if hint.key != "r"]
            return [first, keys.RETRY, *rest]
        if self.composer.is_list_open:
            return list_completion_hints(self.composer)

        has_command = bool(self._options.command)
        has_any = self.conversation_count > 0
        has_several = self.conversation_count > 1
        is_message = bool(self.composer.text) and not self.composer.text.startswith("/")
        conditions = {
            keys.QUIT: True,
            keys.TO_CHAT: self.has_chat,
            keys.SEND if is_message else keys.RETRY: has_any,
            WHY_HINT: self.transcript.has_failure,
            keys.FOLLOW: self.is_pinned,
            keys.STEP: has_several and not self.composer.text,
            keys.LIST: has_several,
            keys.RERUN: has_command and not self.is_program_running,
            keys.CALLS: self.panes.has_calls,
            keys.INSPECT: has_any,
            keys.OUTPUT: self._has_output,
            keys.VARIABLES: not has_command or not has_any,
            keys.TOOLS: has_any,
            keys.SEARCH: has_any,
            keys.SESSIONS: True,
            keys.COMMANDS: True,
        }
        return [hint for hint, applies in conditions.items() if applies]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step_if_idle":
            return self.focused is self.composer and not self.composer.text
        return True

    async def action_step_if_idle(self, steps: int) -> None:
        await self.action_step(steps)

    async def action_step(self, steps: int) -> None:
        if self.conversation_count > 1:
            word = "next" if steps > 0 else "previous"
            await self.app.run_action(f"command('conversation', '{word}')")

    def action_stop(self) -> None:
        if self.focused is self.composer and not self.selections and self.hint.text is None:
            self.post_message(self.Escaped())
        self.show_panes()
        self.output.action_last()
        self.hint.clear()
        self.clear_selection()
        self.composer.focus()

    async def action_interrupt(self) -> None:
        if self.is_program_running and self.focused is self.composer:
            await self.app.run_action("quit")  # That warns first, and says what would be stopped.
        else:
            await super().action_interrupt()

    def action_toggle_output_zoom(self) -> None:
        self.size_output("show" if self.output_size == "zoom" else "zoom")

    def action_focus_calls(self) -> None:
        self.show_panes()
        super().action_focus_calls()

    def action_search(self) -> None:
        if self._is_on_output:
            self.output.open_search()
        else:
            super().action_search()

    def action_follow(self) -> None:
        self.output.action_last()
        super().action_follow()

    def action_page(self, pages: int) -> None:
        if self._is_on_output:
            self.output.action_page(pages)
        else:
            super().action_page(pages)

    @property
    def _is_on_output(self) -> bool:
        return self.focused is self.output or self.output_size == "zoom"


def _name_mode(settings: Settings, options: TapOptions) -> str:
    if not options.is_gated:
        return "watching"
    return "holding · asks" if settings.options.ask else "holding · denies by rule"
