"""The inspector: a session's steps on a timeline, and what can be done from each."""

import difflib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual.binding import Binding
from textual.content import Content

from toolchat import events as ev
from toolchat.engine.cases import Case, save_case
from toolchat.errors import ToolchatError
from toolchat.sessions.fork import through_results, with_result
from toolchat.sessions.store import SessionInfo
from toolchat.sessions.trace import AnyStep, CallStep, RequestStep, Trace, Words
from toolchat.text import counted
from toolchat.ui.commands import servers, sessions
from toolchat.ui.lines.blocks import Block, section
from toolchat.ui.screens.browser import Browser, bound
from toolchat.ui.screens.dialogs import Editor, Prompt, Reader, as_it_is
from toolchat.ui.screens.step_views import Waterfall, pages, step_row

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller


class Inspector(Browser[AnyStep]):
    KEYS = (
        ("← →", "page", ""),
        ("f", "first failure", "screen.failure"),
        ("c", "copy as curl", "screen.act('curl')"),
        ("r", "run call again", "screen.act('rerun')"),
        ("s", "save case", "screen.act('save')"),
        ("k", "fork and edit", "screen.act('fork')"),
        ("m", "fork with another model", "screen.act('model')"),
    )
    BINDINGS = [*bound(*KEYS), Binding("left", "turn(-1)", priority=True), Binding("right", "turn(1)", priority=True)]

    def __init__(self, controller: "Controller", info: SessionInfo) -> None:
        super().__init__(controller)
        self._info = info
        self._pages: Counter[type] = Counter()
        """Each kind of step keeps the page that it was turned to."""
        self._read()

    def _read(self) -> None:
        self._seen = self.controller.chat.session.revision
        self._trace = Trace(sessions.records_of(self.controller, self._info))
        self._waterfall = Waterfall(self._trace.steps)

    def on_mount(self) -> None:
        self._list()
        if self._info.id == self.controller.chat.session.info.id:
            self.set_interval(0.5, self._follow)

    def _follow(self) -> None:
        if self._seen != self.controller.chat.session.revision:
            self._read()
            self._list()

    def _list(self) -> None:
        steps = self._trace.steps
        self.rows.show(steps, "Nothing has happened in this session yet.", self.rows.cursor)
        totals = [
            counted(len(self._trace.requests), "request"),
            counted(sum(step.failed for step in steps if not isinstance(step, Words)), "failure"),
        ]
        self.show_heading("Inspector", self._info.title, self._info.id, *totals)

    def row(self, item: AnyStep, width: int) -> Text:
        return step_row(item, self._waterfall, width)

    def describe(self, item: AnyStep) -> list[Block]:
        named = pages(self._trace, item)
        shown = list(named)[self._pages[type(item)] % len(named)]
        tabs = (Content.styled(name, "bold reverse $primary" if name == shown else "$text-muted") for name in named)
        self.detail.border_title = Content("  ").join(tabs)
        return named[shown]()

    def action_turn(self, pages: int) -> None:
        self._pages[type(self.rows.current)] += pages
        self.on_rows_moved()

    def action_failure(self) -> None:
        """The first one; pressed on a failure, the next."""
        failures = [position for position, step in enumerate(self._trace.steps) if step.failed]
        if not failures:
            self.notify("Nothing failed in this session.")
            return
        later = [position for position in failures if position > self.rows.cursor]
        self.rows.action_go((later if later and self.rows.cursor in failures else failures)[0])

    def action_act(self, name: str) -> None:
        acts = {
            "curl": self._copy,
            "rerun": self._rerun,
            "save": self._save,
            "fork": self._fork,
            "model": self._fork_model,
        }
        if step := self.rows.current:
            self.controller.spawn(acts[name](step))

    async def _copy(self, step: AnyStep) -> None:
        request = step.request if isinstance(step, CallStep) else step
        if not isinstance(request, RequestStep):
            raise ToolchatError("Move to a request first.")
        self.app.copy_to_clipboard(self._trace.curl(request))

    async def _rerun(self, step: AnyStep) -> None:
        if not isinstance(step, CallStep):
            raise ToolchatError("Move to a call first.")
        then = step.ended.result if step.ended else ""
        now = await self.controller.call(step.tool, step.arguments)
        diff = "\n".join(difflib.unified_diff(then.split("\n"), now.result.split("\n"), "then", "now", lineterm=""))
        blocks = section("What differs", diff, "diff") or section("The result is the same", now.result)
        await self.controller.open(Reader(f"{step.tool}, run again", blocks + section("For the developer", now.debug)))

    async def _save(self, step: AnyStep) -> None:
        steps = self._trace.steps
        starts = [n for n, each in enumerate(steps) if isinstance(each, Words) and each.speaker == "user"]
        start = max((n for n in starts if n <= self.rows.cursor), default=None)
        if start is None or not isinstance(message := steps[start], Words):
            raise ToolchatError("Move to a turn first.")
        turn = steps[start : next((n for n in starts if n > start), None)]
        ready = next(
            (each.ready for each in turn if isinstance(each, CallStep) and each.ready and "." in each.tool), None
        )
        case = Case(message.text, ready.tool, ready.arguments) if ready else Case(message.text)
        if name := await self.controller.open(
            Prompt(f"Add a case that expects {case.tool or 'no call'} to", "cases.toml")
        ):
            save_case(self.controller.chat.bench.workspace / Path(name).expanduser(), case)
            self.controller.tell(f"Saved. Run it with: toolchat tools check {name}")

    async def _edited(self, title: str, text: str) -> str | None:
        edited: str | None = await self.controller.open(Editor(title, text, {"fork and send": as_it_is}))
        return edited and self.controller.chat.bench.masker.mask(edited)

    def _before_reply(self, step: AnyStep) -> list[ev.Record]:
        """Up to where the model is next asked."""
        records = self._trace.records
        return records[: step.position] if isinstance(step, RequestStep) else through_results(records, step.position)

    async def _fork(self, step: AnyStep) -> None:
        self.controller.require_idle()
        records, message = self._before_reply(step), None
        if isinstance(step, Words) and step.speaker == "user":
            if not (message := await self._edited("The message, in the fork", step.text)):
                return
            records = records[: step.position]
        elif isinstance(step, CallStep) and step.ended and step.request:
            if (result := await self._edited(f"The result of {step.tool}, in the fork", step.ended.shown)) is None:
                return
            records = with_result(records, step.call.number, result)
        self._go_on(records, message)

    async def _fork_model(self, step: AnyStep) -> None:
        self.controller.require_idle()
        if model := await servers.pick_model(self.controller):
            await servers.choose_model(self.controller, model)
            self._go_on(self._before_reply(step), None)

    def _go_on(self, records: list[ev.Record], message: str | None) -> None:
        sessions.open_fork(self.controller, self._info, records)
        if message or self.controller.chat.session.history.awaits_reply:
            self.controller.send(message)
