"""The Why screen: a session's findings, each with its bytes, and what shrinking has shown."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.text import Text

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.devtools.why.sessions import examine_session
from toolchat.devtools.why.shrinking import Shrinker, ShrinkProgress
from toolchat.engine.workspace import Workspace
from toolchat.sessions.export import write_new_file
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.render.block import Block
from toolchat.ui.render.line import safe_content
from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL, SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.trace_browser import find_faulty_step
from toolchat.ui.why.entries import Entry, FindingEntry, list_entries
from toolchat.ui.why.shrink_entry import ProgressEntry, ShrunkEntry
from toolchat.ui.why.shrinking import Shrinking
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints
from toolchat.util.formatting import pluralize

_SELECT = KeyHint("↑↓", "select", help="select a finding; on the page, scroll")
_INSPECT = KeyHint("enter", "inspect", "screen.inspect", "go to the faulty bytes in the inspector")
_SHRINK = KeyHint("s", "shrink", "screen.shrink", "find the smallest request that fails")
_COPY = KeyHint("y", "copy", "screen.copy", "copy the finding, or the masked report of a shrinking")
_CURL = KeyHint("c", "copy as curl", "screen.copy_as_curl", "copy the smallest request as curl")
_EXPORT = KeyHint("x", "export", "screen.export", "export the masked report to a new file")
_STOP = BACK._replace(label="stop")
_BACK = BACK._replace(help="stop shrinking, with the best so far; else go back")

_OWN_KEYS = (_INSPECT, _SHRINK, _COPY, _CURL, _EXPORT)


class WhyScreen(Browser[Entry, Diagnosis]):
    KEYS: ClassVar[tuple[KeyHint, ...]] = (_SELECT, *_OWN_KEYS, SCROLL, *PAGE_KEYS, _BACK)
    BINDINGS = [*bind_hints(*_OWN_KEYS), *bind_also(_INSPECT, "i", "f2"), *bind_also(_EXPORT, "f6")]

    def __init__(
        self,
        info: SessionInfo,
        trace: Trace,
        *,
        workspace: Workspace,
        shrinking: Shrinking,
        shrunk: list[ShrunkEntry],
        inspect: Callable[[Diagnosis], Awaitable[None]] | None,
        show_notice: Callable[[str], None],
    ) -> None:
        """Call `load` before showing it. It adds to `shrunk`, which outlasts it.

        With no `inspect`, an inspector lies under it, and Enter dismisses it with the fault.
        """
        super().__init__(shrinking.tasks)
        self._info = info
        self._trace = trace
        self._workspace = workspace
        self._shrinking = shrinking
        self._shrunk = shrunk
        self._inspect = inspect
        self._show_notice = show_notice
        self._entries: list[Entry] = []
        self._start_index = 0
        self._shrinker: Shrinker | None = None
        self._has_loaded_request = False

    async def load(self, origin: AnyStep | None) -> None:
        await asyncio.to_thread(self._examine, origin)

    def _examine(self, origin: AnyStep | None) -> None:
        examination = examine_session(self._trace, self._workspace.settings.environment.masker)
        listing = list_entries(examination, self._trace, origin)
        self._entries = listing.entries
        self._start_index = listing.cursor
        events = (event for _, event in self._trace.records)
        self._has_loaded_request = any(isinstance(event, ev.RequestLoaded) for event in events)

    def on_mount(self) -> None:
        self.rows.show([*self._entries, *self._shrunk], "", self._start_index)
        count = sum(isinstance(entry, FindingEntry) for entry in self._entries)
        self.show_heading("Why", self._info.title, self._info.id, pluralize(count, "finding"))

    def on_unmount(self) -> None:
        if self._shrinker is not None:
            self._shrinker.stop()

    def draw_row(self, item: Entry, width: int) -> Text:
        return item.draw_row(width)

    def describe(self, item: Entry) -> list[Block]:
        return item.describe()

    def show_detail(self) -> None:
        super().show_detail()
        if self.rows.current is not None:
            self.detail.border_title = safe_content(self.rows.current.title)

    # The keys that apply

    def list_hints(self) -> list[KeyHint]:
        entry = self.rows.current
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]
        if self._shrinker is not None:
            return [_STOP, *self.page_hints]
        hints = []
        if entry is not None and entry.fault and find_faulty_step(self._trace, entry.fault):
            hints.append(_INSPECT)
        if isinstance(entry, ShrunkEntry):
            hints += [_CURL, _COPY._replace(label="copy report"), _EXPORT]
        if entry is not None and self._can_shrink(entry):
            hints.append(_SHRINK)
        if isinstance(entry, FindingEntry):
            hints.append(_COPY)
        return [*hints, *self.page_hints, BACK]

    def _can_shrink(self, entry: Entry) -> bool:
        if entry.fault is not None and entry.fault.culprit == "tool":
            return False  # No trial runs a tool.
        return entry.request is not None or self._has_loaded_request

    # What the keys do

    def action_back(self) -> None:
        if self._shrinker is None or self.detail.has_search_line:
            super().action_back()
        else:
            self._shrinker.stop()

    def on_row_list_chosen(self) -> None:
        if _INSPECT in self.list_hints():
            self.action_inspect()

    def action_inspect(self) -> None:
        self.start_on_current(self._go_to_bytes)

    async def _go_to_bytes(self, entry: Entry) -> None:
        if entry.fault is None:
            return
        if self._inspect is None:
            self.finish(entry.fault)
        else:
            await self._inspect(entry.fault)

    def action_copy(self) -> None:
        entry = self.rows.current
        if isinstance(entry, ShrunkEntry):
            self.app.copy_to_clipboard(entry.result.report)
        elif isinstance(entry, FindingEntry):
            self.app.copy_to_clipboard(entry.text)

    def action_copy_as_curl(self) -> None:
        if isinstance(self.rows.current, ShrunkEntry):
            self.app.copy_to_clipboard(self.rows.current.result.curl)

    def action_export(self) -> None:
        self.start_on_current(self._export)

    async def _export(self, entry: Entry) -> None:
        name = await self.tasks.show(Prompt("Export the report to", f"why-{self._info.id}.md"))
        if not name or not isinstance(entry, ShrunkEntry):
            return
        folders = self._workspace.settings.environment.folders
        try:
            path = self._workspace.path / folders.expand(name.strip())
        except RuntimeError:
            raise ToolchatError(f"{name} starts in the home folder of no known user.") from None
        await asyncio.to_thread(write_new_file, path, entry.result.report)
        self._show_notice(f"Wrote {path}.")

    # Shrinking

    def action_shrink(self) -> None:
        self.start_on_current(self._shrink)

    async def _shrink(self, entry: Entry) -> None:
        async with self._shrinking.confirm(self._trace, entry.request) as shrinker:
            if shrinker is None or not self.is_attached:
                return
            running = ProgressEntry(entry.request)

            def show_progress(progress: ShrinkProgress) -> None:
                running.progress = progress
                if self.is_attached and self.rows.current is running:
                    self.detail.update_page(running.describe())

            self._shrinker = shrinker
            self._show_last(running)
            try:
                with self.tasks.accepting_input():
                    result = await shrinker.run(show_progress)
                self._shrunk.append(ShrunkEntry(entry.request, result))
            finally:
                self._shrinker = None
                self._show_last()

    def _show_last(self, *running: Entry) -> None:
        if self.is_attached:
            entries = [*self._entries, *self._shrunk, *running]
            self.rows.show(entries, "", len(entries) - 1)
