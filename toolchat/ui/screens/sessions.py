"""The session browser."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text
from textual.widget import Widget
from textual.widgets import Input

from toolchat.core.errors import ToolchatError
from toolchat.engine.workspace import Workspace
from toolchat.sessions.info import Match, SessionInfo
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import GAP
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL, SEARCH_LINE_HINTS, SWITCH_PANE, Browser
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.replay import ReplayScreen
from toolchat.ui.screens.session_matches import SessionMatches
from toolchat.ui.screens.session_preview import Preview, make_preview
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.ui.theme import ACCENT, BAD, MUTED
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints
from toolchat.ui.widgets.row_list import MOVE_BINDINGS
from toolchat.util.formatting import format_dollars, pluralize
from toolchat.util.text import one_line

_RESUME = KeyHint("enter", "resume", "screen.resume")
_INSPECT = KeyHint("f2", "inspect", "screen.inspect", "inspect, at the match if there is one")
_WHY = KeyHint("f12", "why", "screen.explain", "say why it failed")
_SCOPE = KeyHint("f3", "all", "screen.toggle_scope", "list all workspaces, or only this one")
_RENAME = KeyHint("f4", "rename", "screen.rename")
_REPLAY = KeyHint("f5", "replay", "screen.replay")
_EXPORT = KeyHint("f6", "export", "screen.export")
_DELETE = KeyHint("f8", "delete", "screen.delete")
_ONE_OFFS = KeyHint(
    "f7", "one-offs", "screen.toggle_one_offs", "show or hide the sessions of typed calls alone"
)
_SESSION_KEYS = (_RESUME, _INSPECT, _WHY, _SCOPE, _RENAME, _REPLAY, _EXPORT, _ONE_OFFS, _DELETE)

SessionAction = Callable[[SessionInfo], Awaitable[None]]


@dataclass(frozen=True, kw_only=True)
class SessionActions:
    """What the browser leaves to the chat. Each runs as an action, with the browser still open."""

    resume: SessionAction
    inspect: Callable[[SessionInfo, str], Awaitable[None]]
    """This also takes the text that matched the search, if any did."""
    explain: SessionAction
    export: SessionAction
    delete: SessionAction
    """The user has already confirmed this."""


@dataclass(frozen=True)
class _Query:
    workspace: Path | None
    """None means every workspace."""
    search: str
    with_one_offs: bool


class SessionBrowser(Browser[SessionInfo, None]):
    KEYS = (*_SESSION_KEYS, SCROLL, *PAGE_KEYS, BACK)
    BINDINGS = [*bind_hints(*_SESSION_KEYS), *MOVE_BINDINGS]

    def __init__(
        self,
        workspace: Workspace,
        tasks: TaskRunner,
        actions: SessionActions,
        search: str,
    ) -> None:
        search_box = Input(search, placeholder="Search messages, arguments and results")
        super().__init__(tasks, search_box)
        self.rows.can_focus = False
        self._search_box = search_box
        self._workspace = workspace
        self._folders = workspace.settings.environment.folders
        self._actions = actions
        self._is_everywhere = False
        self._shows_one_offs = False
        self._has_one_offs = False
        self._listed_query: _Query | None = None
        self._matches = SessionMatches(workspace.sessions, "", [])
        self._drawn_unread_id = ""
        self._previewed: tuple[SessionInfo | None, str] | None = None
        self._list_refresher = Refresher(tasks, self._list_sessions)
        self._match_refresher = Refresher(tasks, self._read_drawn_matches)
        self._preview_refresher = Refresher(tasks, self._show_preview)

    # The list

    @property
    def _query(self) -> _Query:
        workspace = None if self._is_everywhere else self._workspace.path
        search = self._search_box.value
        return _Query(workspace, search, self._shows_one_offs or bool(search.strip()))

    @property
    def list_focus(self) -> Widget:
        return self._search_box

    def on_screen_resume(self) -> None:
        self._list_refresher.request()

    def on_input_changed(self) -> None:
        self._list_refresher.request()

    def action_toggle_scope(self) -> None:
        self._is_everywhere = not self._is_everywhere
        self._list_refresher.request()

    def action_toggle_one_offs(self) -> None:
        self._shows_one_offs = not self._shows_one_offs
        self._list_refresher.request()

    async def _list_sessions(self) -> None:
        query = self._query
        empty_text = "Nothing matches." if query.search else "No sessions yet."
        library = self._workspace.sessions
        try:
            found = await library.list_sessions(query.workspace, query.search)
            one_off_ids = await library.list_one_off_ids()
            matches = SessionMatches(library, query.search, found)
            if found:
                await matches.read(found[0].id)
            self._matches = matches
        except ToolchatError as error:
            found = []
            one_off_ids = set()
            empty_text = str(error)

        one_off_count = sum(info.id in one_off_ids for info in found)
        self._has_one_offs = one_off_count > 0 and not query.search.strip()
        notes = []
        if one_off_count and not query.with_one_offs:
            found = [info for info in found if info.id not in one_off_ids]
            notes.append(f"{pluralize(one_off_count, 'one-off')} hidden")

        scope = "every workspace"
        if query.workspace is not None:
            scope = self._folders.abbreviate(query.workspace)
            empty_text += " F3 looks in every workspace."
        cursor = self._find_cursor_in(found) if query == self._listed_query else 0
        self._listed_query = query
        self.rows.show(found, empty_text, cursor)
        self.show_heading("Sessions", scope, pluralize(len(found), "session"), *notes)
        self.show_hints()

    def _find_cursor_in(self, listed: list[SessionInfo]) -> int:
        """A session that is written to moves up the list, and the cursor must go with it."""
        ids = [info.id for info in listed]
        current = self.rows.current
        if current is not None and current.id in ids:
            return ids.index(current.id)
        return self.rows.cursor

    async def _read_drawn_matches(self) -> None:
        await self._matches.read(self._drawn_unread_id)
        self.rows.refresh()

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
        left = make_line((f"{item.date}  ", MUTED), item.title)
        if self._matches.is_unread(item.id):
            self._drawn_unread_id = item.id
            self._match_refresher.request()
        match = self._matches.get(item.id)
        if match is not None:
            left.truncate(width // 2, overflow="ellipsis", pad=True)
            return left + _draw_match(match)

        model_width = 18 if width > 90 else 10
        failures = f"{item.failures}✗" if item.failures else ""
        cost = "" if item.cost is None else format_dollars(item.cost)
        right = make_line(
            (f"{one_line(item.model, model_width):>{model_width}} ", MUTED),
            (f"{pluralize(item.calls, 'call'):>8} ", MUTED),
            (f"{failures:>3}", BAD),
            (f" {cost:>7}", MUTED),
        )
        return align_ends(left, right, width)

    # The preview

    def show_detail(self) -> None:
        self._preview_refresher.request()

    async def _show_preview(self) -> None:
        info = self.rows.current
        if info is None:
            self._previewed = None
            self.detail.show_page([])
            return
        try:
            text = await self._find_matched_text(info)
            if (info, text) == self._previewed:
                return
            preview = await self._read_preview(info, text)
        except ToolchatError as error:
            self._previewed = None
            self.detail.show_page(wrapped_blocks(str(error), BAD))
            return
        if info == self.rows.current:
            self._previewed = (info, text)
            self.detail.show_page(preview.before_match + preview.from_match)
            if text and preview.from_match:
                # The page may not spell the text as it is stored, as when it is Markdown.
                self.detail.reveal(len(preview.before_match))
            self.detail.find(text, start_block=len(preview.before_match))

    async def _find_matched_text(self, info: SessionInfo) -> str:
        match = await self._matches.read(info.id)
        return "" if match is None else match.text

    async def _read_preview(self, info: SessionInfo, matched_text: str = "") -> Preview:
        trace = await self._workspace.sessions.read_trace(info.id, streams=False)
        preview = await asyncio.to_thread(make_preview, trace, matched_text)
        heading = f"{info.id} in {self._folders.abbreviate(info.workspace)}"
        if info.parent:
            heading += f", forked from {info.parent}"
        before = [*wrapped_blocks(heading, MUTED), GAP, *preview.before_match]
        return Preview(before, preview.from_match)

    # The keys

    def list_hints(self) -> list[KeyHint]:
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]
        scope = _SCOPE._replace(label="only here") if self._is_everywhere else _SCOPE
        one_offs = [_ONE_OFFS] if self._has_one_offs else []
        # A key may come before the list that it is meant for.
        if self.rows.current is None and self._query == self._listed_query:
            return [scope, *one_offs, BACK]
        is_sound = self.rows.current is not None and not self.rows.current.failures
        why = [] if is_sound else [_WHY]
        others = [_INSPECT, *why, scope, _RENAME, _REPLAY, _EXPORT, *one_offs, _DELETE]
        if self.is_on_page:
            return [*self.page_hints, *others, BACK]
        return [_RESUME, *others, SWITCH_PANE, BACK]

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
        self.start_on_current(self._inspect)

    def action_explain(self) -> None:
        self.start_on_current(self._actions.explain)

    def action_export(self) -> None:
        self.start_on_current(self._actions.export)

    def action_rename(self) -> None:
        self.start_on_current(self._rename)

    def action_replay(self) -> None:
        self.start_on_current(self._replay)

    def action_delete(self) -> None:
        self.start_on_current(self._confirm_and_delete)

    async def _inspect(self, info: SessionInfo) -> None:
        await self._actions.inspect(info, await self._find_matched_text(info))

    async def _rename(self, info: SessionInfo) -> None:
        title = await self.tasks.show(Prompt("Rename the session to", info.title))
        if title:
            await self._workspace.sessions.rename(info.id, title)
            self._list_refresher.request()

    async def _replay(self, info: SessionInfo) -> None:
        replay = await ReplayScreen.load(self._workspace, info)
        await self.tasks.show(replay)

    async def _confirm_and_delete(self, info: SessionInfo) -> None:
        preview = await self._read_preview(info)
        blocks = preview.before_match + preview.from_match
        question = Reader("Delete this session?", blocks, confirm_label="delete")
        if not await self.tasks.show(question):
            return
        try:
            await self._actions.delete(info)
        finally:  # It can be deleted, and yet not be erased.
            self._list_refresher.request()


def _draw_match(match: Match) -> Text:
    return make_line(
        (f"  {match.place:<8}{match.before}", MUTED),
        (match.text, f"bold underline {ACCENT}"),
        (match.after, MUTED),
    )
