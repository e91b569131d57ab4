"""The dialog that is open while the user signs in to an MCP server."""

from collections.abc import Awaitable, Callable

from textual import work
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.style import Style
from textual.widgets import Static

from toolchat.core.errors import ToolchatError
from toolchat.engine.sign_in import PendingLogin
from toolchat.ui.dialogs.dialog import Dialog
from toolchat.ui.dialogs.frame import CLOSE_BINDING, make_frame
from toolchat.ui.dialogs.prompt import LineInput
from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

_COPY = KeyHint("f2", "copy the address", "screen.copy")
_CONFIRM = KeyHint("enter", "confirm", "screen.confirm")
_HOW_TO_PASTE = (
    "A browser on another machine ends on a page that does not load. Paste its address here."
)

LogIn = Callable[[Callable[[PendingLogin], None]], Awaitable[None]]


class LoginDialog(Dialog[bool | Exception]):
    """Is dismissed with True, or with what went wrong. Closing it cancels the sign-in."""

    DEFAULT_CSS = """
    LoginDialog VerticalScroll { height: auto; max-height: 50vh; margin-bottom: 1; }
    """
    BINDINGS = [CLOSE_BINDING, *bind_hints(_COPY), *bind_also(_COPY, "^y")]

    def __init__(self, name: str, log_in: LogIn) -> None:
        super().__init__()
        self._title = f"Sign in to {name}"
        self._log_in = log_in
        self._pending: PendingLogin | None = None
        self._outcome: bool | Exception | None = None
        self._status = Static(safe_content("Asking the server where to sign in…"))
        self._address = Static()
        self._input = LineInput(placeholder="http://127.0.0.1:…/callback?code=…")
        self._note = Static()

    def compose(self) -> ComposeResult:
        address = VerticalScroll(self._address, can_focus=False)
        children = (self._status, address, self._note, self._input)
        yield make_frame(self._title, *children, hints=[_COPY, _CONFIRM])

    def on_mount(self) -> None:
        self._sign_in()

    @work
    async def _sign_in(self) -> None:
        try:
            await self._log_in(self._show)
            self._outcome = True
        except Exception as error:  # The command reports it.
            self._outcome = error
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        # While a question covers this dialog, Textual would close that one instead.
        if self._outcome is not None and self.is_active:
            self.dismiss(self._outcome)

    def _show(self, pending: PendingLogin) -> None:
        self._pending = pending
        self._status.update(safe_content("Waiting for you to sign in, in a browser, at:"))
        # As a link, it can be clicked in most terminals, although it is wrapped.
        link = Style(link=pending.address)
        self._address.update(safe_content(pending.address, "$primary").stylize(link))
        self._note.update(safe_content(_HOW_TO_PASTE, "$text-muted"))

    def action_copy(self) -> None:
        if self._pending is not None:
            self.app.copy_to_clipboard(self._pending.address)

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        if self._pending is not None:
            self._paste(self._pending)

    @work(group="paste")
    async def _paste(self, pending: PendingLogin) -> None:
        try:
            await pending.paste(self._input.value)
        except ToolchatError as error:
            self._note.update(safe_content(f"✗ {error}", "$error"))
            self._input.select_all()
