"""The experiment's screen: its variants side by side, and the spread of their calls."""

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from toolchat.devtools.experiments import reading
from toolchat.devtools.experiments.adoption import can_adopt
from toolchat.devtools.experiments.experiment import Experiment
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.ui.experiments import keys
from toolchat.ui.experiments.drawing import draw_variant, make_page
from toolchat.ui.experiments.questions import Questions
from toolchat.ui.experiments.run_actions import RunActions
from toolchat.ui.render.line import safe_content
from toolchat.ui.screens.browser import SEARCH_LINE_HINTS, Browser
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.step_actions import Fork
from toolchat.ui.widgets.key_hint import KeyHint
from toolchat.util.text import one_line

FRAME_SECONDS = 1 / 16
_MAX_TITLE_CHARS = 40
_MAX_REASON_CHARS = 220


class ExperimentScreen(Browser[Variant, Fork]):
    """Is dismissed with the fork of the run that is to become the conversation, if there is one."""

    CSS_PATH = "../styles/experiment.tcss"
    KEYS = keys.ALL
    BINDINGS = [*keys.BINDINGS]
    # A variant's row needs the whole width, however wide the terminal is.
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked")]

    def __init__(self, experiment: Experiment, actions: RunActions) -> None:
        super().__init__(actions.tasks)
        self.experiment = experiment
        self._workspace = actions.workspace
        self._actions = actions
        self._questions = Questions(experiment, actions.workspace, actions.tasks)
        self._notes = Static(id="notes")
        self._plan = Static(id="plan")
        self._run_index = 0
        self._is_paint_due = False

    def compose(self) -> ComposeResult:
        *panes, footer = super().compose()
        yield from (*panes, self._notes, self._plan, footer)

    def on_mount(self) -> None:
        self.experiment.on_change = self._request_paint
        self._paint()

    # What is selected

    @property
    def _run(self) -> Run | None:
        variant = self.rows.current
        if variant is None or not variant.runs:
            return None
        return variant.runs[min(self._run_index, len(variant.runs) - 1)]

    def action_select_run(self, steps: int) -> None:
        if self.rows.current is not None and self._run is not None:
            runs = self.rows.current.runs
            self._run_index = (runs.index(self._run) + steps) % len(runs)
            self._paint()

    # Drawing

    def _request_paint(self) -> None:
        if not self._is_paint_due and self.is_attached:
            self._is_paint_due = True
            asyncio.get_running_loop().call_later(FRAME_SECONDS, self._paint_when_due)

    def _paint_when_due(self) -> None:
        self._is_paint_due = False
        self._paint()

    def _paint(self) -> None:
        if not self.is_attached:
            return
        experiment = self.experiment
        source = experiment.source
        hit = "no hit chosen" if experiment.hit is None else f"hit: {experiment.hit}"
        message = one_line(source.message.text, _MAX_TITLE_CHARS) if source.message else ""
        self.show_heading("Experiment", source.title, message, one_line(hit, _MAX_TITLE_CHARS))
        # This leads to `show_detail` and `show_hints`.
        self.rows.update(list(experiment.variants), "")
        notes = self._write_notes()
        self._notes.display = bool(notes)
        self._notes.update(notes)
        self._plan.update(self._write_plan())

    def _write_notes(self) -> Content:
        experiment = self.experiment
        verdict = reading.write_verdict(experiment)
        if experiment.hit is None and any(variant.outcomes for variant in experiment.variants):
            verdict = "Press h to say what a hit is. That sends nothing."
        reason = self._workspace.mask(experiment.stop_reason)
        lines = [
            safe_content(one_line(reason, _MAX_REASON_CHARS), "$error"),
            safe_content(verdict),
            safe_content(" ".join(reading.list_cautions(experiment)), "$warning"),
        ]
        return Content("\n").join(line for line in lines if line)

    def _write_plan(self) -> Content:
        if not self.experiment.is_running:
            return safe_content(f"r sends {reading.describe_plan(self.experiment)}", "$text-muted")
        runs = [run for variant in self.experiment.variants for run in variant.runs]
        ended = sum(run.outcome is not None for run in runs)
        return safe_content(f"◌ {ended} of {len(runs)} runs · no tool runs", "$primary")

    def draw_row(self, item: Variant, width: int) -> Text:
        selected = self._run if item is self.rows.current else None
        return draw_variant(self.experiment, item, selected, width)

    def show_detail(self) -> None:
        if self.rows.current is not None:
            self.detail.update_page(make_page(self.experiment, self.rows.current, self._run))

    def list_hints(self) -> list[KeyHint]:
        if self.detail.is_typing:
            return [*SEARCH_LINE_HINTS]
        run = self._run
        hints = [*self.match_hints, keys.STOP if self.experiment.is_running else keys.RUN]
        hints += [keys.VARY, keys.HIT]
        if run is not None:
            hints.append(keys.SELECT._replace(key="←→"))
        if run is not None and run.trial is not None:
            hints.append(keys.INSPECT)
        if run is not None and can_adopt(run):
            hints.append(keys.FORK)
        hints.append(keys.COUNT)
        if len(self.experiment.variants) > 1:
            hints.append(keys.BUILD_ON)
            if not self.experiment.is_running:
                hints.append(keys.DELETE)
        if any(variant.outcomes for variant in self.experiment.variants):
            hints.append(keys.COPY)
        hints += [hint for hint in self.page_hints if hint not in hints]
        return hints if self.experiment.is_running else [*hints, BACK]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "select_run":
            return not self.detail.is_typing
        return super().check_action(action, parameters)

    # Running

    def action_run(self) -> None:
        self.tasks.start(self.experiment.run)
        self._paint()

    def action_back(self) -> None:
        if self.experiment.is_running and not self.detail.has_search_line:
            self.experiment.stop()
        else:
            super().action_back()

    # Changing the experiment

    def action_vary(self) -> None:
        self.tasks.start_action(self._add_variant, self.experiment.variants[0])

    def action_build_on(self) -> None:
        self.start_on_current(self._add_variant)

    async def _add_variant(self, base: Variant) -> None:
        added = await self._questions.add_variant(base)
        self._paint()
        if added is not None:
            self.rows.move_to(self.experiment.variants.index(added))

    def action_delete(self) -> None:
        if self.rows.current is not None:
            self.experiment.variants.remove(self.rows.current)
            self._paint()

    def action_choose_hit(self) -> None:
        self.tasks.start_action(self._choose_hit)

    async def _choose_hit(self) -> None:
        self.experiment.hit = await self._questions.choose_hit() or self.experiment.hit
        self._paint()

    def action_choose_count(self) -> None:
        self.tasks.start_action(self._choose_count)

    async def _choose_count(self) -> None:
        count = await self._questions.choose_count()
        self.experiment.batch_size = count or self.experiment.batch_size
        self._paint()

    # Taking something away from it

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._workspace.mask(reading.write_report(self.experiment)))

    def on_row_list_chosen(self) -> None:
        self.action_inspect()

    def action_inspect(self) -> None:
        self.start_on_current(self._inspect)

    async def _inspect(self, variant: Variant) -> None:
        run = self._run
        if run is None or run.trial is None:
            return
        if await self._actions.inspect(self.experiment.source, variant, run):
            await self._fork_from(variant, run)

    def action_fork(self) -> None:
        self.start_on_current(self._fork)

    async def _fork(self, variant: Variant) -> None:
        if self._run is not None:
            await self._fork_from(variant, self._run)

    async def _fork_from(self, variant: Variant, run: Run) -> None:
        source = self.experiment.source
        if await self._actions.confirm_fork(source, variant, run, self.app.copy_to_clipboard):
            self.finish(await self._actions.fork(source, variant, run))
