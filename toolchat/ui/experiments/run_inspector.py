"""The inspector for one run, which was sent outside any session."""

from collections.abc import Awaitable, Callable

from toolchat.core.diagnosis import Diagnosis
from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.experiments.keys import FORK
from toolchat.ui.inspector.keys import SAVE_CASE, UNLISTED_BINDINGS, WHY
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.trace_browser import READING_KEYS, TraceBrowser
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints

# This shows why a step failed, and returns the fault whose bytes the user wants to see, if any.
Explain = Callable[[Trace, AnyStep], Awaitable[Diagnosis | None]]


class RunInspector(TraceBrowser[bool]):
    """Is dismissed with True if the user wants to fork from the run."""

    KEYS = (WHY, FORK, SAVE_CASE, *READING_KEYS, BACK)
    BINDINGS = [*bind_hints(WHY, FORK, SAVE_CASE), *UNLISTED_BINDINGS]

    def __init__(
        self,
        tasks: TaskRunner,
        trace: Trace,
        *,
        title: str,
        can_adopt: bool,
        explain: Explain,
        save_case: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(tasks, trace)
        self._title = title
        self._can_adopt = can_adopt
        self._explain = explain
        self._save_case = save_case

    def on_mount(self) -> None:
        self.rows.show(self.trace.steps, "")
        self.show_heading("Inspector", self._title, "no tool was run")

    def list_main_hints(self, step: AnyStep) -> list[KeyHint]:
        return [FORK, SAVE_CASE, WHY] if self._can_adopt else [WHY, SAVE_CASE]

    def action_fork(self) -> None:
        self.finish(True)

    def action_save_case(self) -> None:
        self.tasks.start_action(self._save_case)

    def action_explain(self) -> None:
        self.start_on_current(self._go_to_cause)

    async def _go_to_cause(self, step: AnyStep) -> None:
        fault = await self._explain(self.trace, step)
        if fault is not None:
            self.go_to_fault(fault)
