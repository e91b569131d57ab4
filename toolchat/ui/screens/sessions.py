"""The session browser."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text
from textual.widgets import Input

from toolchat.core.errors import ToolchatError
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import SessionInfo
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.browser import Browser
from toolchat.ui.screens.replay import ReplayScreen
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.ui.theme import BAD, MUTED
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints
from toolchat.ui.widgets.row_list import MOVE_BINDINGS
from toolchat.util.formatting import format_dollars, pluralize
from toolchat.util.text import one_line

MAX_PREVIEWED_EVENTS = 300

SessionAction = Callable[[SessionInfo], Awaitable[None]]


@dataclass(frozen=True, kw_only=True)
class SessionActions:
    """What the browser leaves to the chat. Each runs as an action, with the browser still open."""

    resume: SessionAction
    inspect: SessionAction
    export: SessionAction
    delete: SessionAction
    """The user has already confirmed this."""


@dataclass(frozen=True)
class _Query:
    workspace: Path | None
    """None means every workspace."""
    search: str


class SessionBrowser(Browser[SessionInfo, None]):
    HINTS = (
        KeyHint("enter", "resume", "screen.resume"),
        KeyHint("f2", "inspect", "screen.inspect"),
        KeyHint("f3", "all or here", "screen.toggle_scope"),
        KeyHint("f4", "rename", "screen.rename"),
        KeyHint("f5", "replay", "screen.replay"),
        KeyHint("f6", "export", "screen.export"),
        KeyHint("f8", "delete", "screen.delete"),
    )
    BINDINGS = [*bind_hints(*HINTS), *MOVE_BINDINGS]

    def __init__(
        self,
        workspace: Workspace,
        tasks: TaskRunner,
        actions: SessionActions,
        search: str,
    ) -> None:
        search_box = Input(search, placeholder="Search messages, arguments and results")
        super().__init__(tasks, search_box)
        self._search_box = search_box
        self._workspace = workspace
        self._folders = workspace.settings.environment.folders
        self._actions = actions
        self._is_everywhere = False
        self._listed_query: _Query | None = None
        self._list_refresher = Refresher(tasks, self._list_sessions)
        self._preview_refresher = Refresher(tasks, self._show_preview)

    # The list

    @property
    def _query(self) -> _Query:
        workspace = None if self._is_everywhere else self._workspace.path
        return _Query(workspace, self._search_box.value)

    def on_screen_resume(self) -> None:
        self._list_refresher.request()

    def on_input_changed(self) -> None:
        self._list_refresher.request()

    def action_toggle_scope(self) -> None:
        self._is_everywhere = not self._is_everywhere
        self._list_refresher.request()

    async def _list_sessions(self) -> None:
        query = self._query
        empty_text = "Nothing matches." if query.search else "No sessions yet."
        try:
            found = await self._workspace.sessions.list_sessions(query.workspace, query.search)
        except ToolchatError as error:
            found = []
            empty_text = str(error)

        scope = "every workspace"
        if query.workspace is not None:
            scope = self._folders.abbreviate(query.workspace)
            empty_text += " F3 looks in every workspace."
        cursor = self.rows.cursor if query == self._listed_query else 0
        self._listed_query = query
        self.rows.show(found, empty_text, cursor)
        self.show_heading("Sessions", scope, pluralize(len(found), "session"))

    async def wait_for_rows(self) -> None:
        """Wait until the list answers all that has been typed."""
        # A key with a priority binding overtakes the letters that the search box has yet to take.
        has_taken_letters = asyncio.Event()
        if self._search_box.call_later(has_taken_letters.set):
            await has_taken_letters.wait()
        if self._query != self._listed_query:
            self._list_refresher.request()
        await self._list_refresher.catch_up()

    def draw_row(self, item: SessionInfo, width: int) -> Text:
        model_width = 18 if width > 90 else 10
        failures = f"{item.failures}✗" if item.failures else ""
        cost = "" if item.cost is None else format_dollars(item.cost)
        right = make_line(
            (f"{one_line(item.model, model_width):>{model_width}} ", MUTED),
            (f"{pluralize(item.calls, 'call'):>8} ", MUTED),
            (f"{failures:>3}", BAD),
            (f" {cost:>7}", MUTED),
        )
        return align_ends(make_line((f"{item.date}  ", MUTED), item.title), right, width)

    # The preview

    def show_detail(self) -> None:
        self._preview_refresher.request()

    async def _show_preview(self) -> None:
        info = self.rows.current
        try:
            blocks = [] if info is None else await self._read_preview(info)
        except ToolchatError as error:
            blocks = wrapped_blocks(str(error), BAD)
        if info == self.rows.current:
            self.detail.show(blocks)

    async def _read_preview(self, info: SessionInfo) -> list[Block]:
        records = await self._workspace.sessions.read_records(info.id, streams=False)
        transcript = Transcript(record.event for record in records[:MAX_PREVIEWED_EVENTS])
        heading = f"{info.id} in {self._folders.abbreviate(info.workspace)}"
        if info.parent:
            heading += f", forked from {info.parent}"
        return [*wrapped_blocks(f"{heading}\n", MUTED), *transcript.conversation]

    # The keys

    def action_move(self, steps: int) -> None:
        self.tasks.start_action(self._move, steps)

    async def _move(self, steps: int) -> None:
        await self.wait_for_rows()
        self.rows.action_move(steps)

    def on_row_list_chosen(self) -> None:
        self.action_resume()

    def action_resume(self) -> None:
        self.start_on_current(self._actions.resume)

    def action_inspect(self) -> None:
        self.start_on_current(self._actions.inspect)

    def action_export(self) -> None:
        self.start_on_current(self._actions.export)

    def action_rename(self) -> None:
        self.start_on_current(self._rename)

    def action_replay(self) -> None:
        self.start_on_current(self._replay)

    def action_delete(self) -> None:
        self.start_on_current(self._confirm_and_delete)

    async def _rename(self, info: SessionInfo) -> None:
        title = await self.tasks.show(Prompt("Title", info.title))
        if title:
            await self._workspace.sessions.rename(info.id, title)
            self._list_refresher.request()

    async def _replay(self, info: SessionInfo) -> None:
        replay = await ReplayScreen.load(self._workspace, info)
        await self.tasks.show(replay)

    async def _confirm_and_delete(self, info: SessionInfo) -> None:
        preview = await self._read_preview(info)
        question = Reader("Delete this session?", preview, confirm_label="delete")
        if not await self.tasks.show(question):
            return
        try:
            await self._actions.delete(info)
        finally:  # It can be deleted, and yet not be erased.
            self._list_refresher.request()
