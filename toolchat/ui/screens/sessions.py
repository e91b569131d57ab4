"""The session browser."""

from typing import TYPE_CHECKING

from rich.text import Text
from textual.widgets import Input

from toolchat.errors import ToolchatError
from toolchat.paths import from_home
from toolchat.sessions.recovery import read_closed
from toolchat.sessions.store import SessionInfo
from toolchat.text import counted, money, one_line
from toolchat.ui.commands import sessions as commands
from toolchat.ui.lines.blocks import Block, line, spread, words
from toolchat.ui.screens.browser import Browser, bound
from toolchat.ui.screens.dialogs import MOVES, Prompt, Reader
from toolchat.ui.screens.replay import Replay
from toolchat.ui.theme import BAD, MUTED
from toolchat.ui.transcript import Transcript

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller

_PREVIEWED_EVENTS = 300


class Sessions(Browser[SessionInfo]):
    KEYS = (
        ("enter", "resume", "screen.act('resume')"),
        ("f2", "inspect", "screen.act('inspect')"),
        ("f3", "all or here", "screen.scope"),
        ("f4", "rename", "screen.act('rename')"),
        ("f5", "replay", "screen.act('replay')"),
        ("f6", "export", "screen.act('export')"),
        ("f8", "delete", "screen.act('delete')"),
    )
    BINDINGS = [*bound(*KEYS), *MOVES]

    def __init__(self, controller: "Controller", search: str) -> None:
        self._search = Input(search, placeholder="Search messages, arguments and results")
        super().__init__(controller, self._search)
        self._store, self._everywhere = controller.chat.bench.store, False

    def on_screen_resume(self) -> None:
        self._list(self.rows.cursor)

    def on_input_changed(self) -> None:
        self._list(0)

    def _list(self, cursor: int) -> None:
        workspace = None if self._everywhere else self.controller.chat.bench.workspace
        empty = "Nothing matches." if self._search.value else "No sessions yet."
        try:
            found = self._store.sessions(workspace, self._search.value)
        except ToolchatError as error:
            found, empty = [], str(error)
        self.rows.show(found, empty + ("" if self._everywhere else " F3 looks in every workspace."), cursor)
        self.show_heading(
            "Sessions", from_home(workspace) if workspace else "every workspace", counted(len(found), "session")
        )

    def row(self, item: SessionInfo, width: int) -> Text:
        right = line(
            (f"{one_line(item.model, 18):>18} " if width > 90 else f"{one_line(item.model, 10):>10} ", MUTED),
            (f"{counted(item.calls, 'call'):>8} ", MUTED),
            (f"{item.failures:>2}✗" if item.failures else "   ", BAD),
            (f" {'' if item.cost is None else money(item.cost):>7}", MUTED),
        )
        return spread(line((f"{item.date}  ", MUTED), item.title), right, width)

    def describe(self, item: SessionInfo) -> list[Block]:
        transcript = Transcript()
        for _, event in read_closed(self._store, item.id, streams=False)[:_PREVIEWED_EVENTS]:
            transcript.apply(event)
        origin = f", forked from {item.parent}" if item.parent else ""
        return [*words(f"{item.id} in {from_home(item.workspace)}{origin}\n", MUTED), *transcript.conversation]

    def action_move(self, steps: int) -> None:
        self.rows.action_move(steps)

    def action_scope(self) -> None:
        self._everywhere = not self._everywhere
        self._list(0)

    def on_rows_chosen(self) -> None:
        self.action_act("resume")

    def action_act(self, name: str) -> None:
        if info := self.rows.current:
            self.controller.spawn(self._act(name, info))

    async def _act(self, name: str, info: SessionInfo) -> None:
        controller = self.controller
        match name:
            case "resume":
                await commands.resume(controller, info)
            case "inspect":
                await commands.inspect_session(controller, info)
            case "export":
                await commands.export_session(controller, info)
            case "replay":
                await controller.open(Replay(self._store, info, controller.chat.bench.limits))
            case "rename" if title := await controller.open(Prompt("Title", info.title)):
                self._store.rename(info.id, title)
            case "delete" if await controller.open(
                Reader("Delete this session?", self.describe(info), confirm="delete")
            ):
                if info.id == controller.chat.session.info.id:
                    controller.require_idle()
                    controller.chat.open(None)
                    controller.show_session()
                self._store.delete(info.id)
        if self.is_attached:
            self._list(self.rows.cursor)
