"""The inspector for a request that was sent outside any session."""

from toolchat.sessions.trace import AnyStep, Trace
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.trace_browser import READING_KEYS, TraceBrowser
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints

_ADOPT = KeyHint("k", "go on from it", "screen.adopt", "make this run the conversation, in a fork")


class RunInspector(TraceBrowser[bool]):
    """Is dismissed with True if the user wants to go on from the run."""

    KEYS = (*READING_KEYS, _ADOPT, BACK)
    BINDINGS = [*bind_hints(_ADOPT)]

    def __init__(self, tasks: TaskRunner, trace: Trace, *, title: str, can_adopt: bool) -> None:
        super().__init__(tasks, trace)
        self._title = title
        self._can_adopt = can_adopt

    def on_mount(self) -> None:
        steps = self.trace.steps
        cursor = steps.index(self.trace.requests[-1]) if self.trace.requests else 0
        self.rows.show(steps, "Nothing was sent.", cursor)
        self.show_heading("Inspector", self._title, "no tool was run")

    def list_main_hints(self, step: AnyStep) -> list[KeyHint]:
        return [_ADOPT] if self._can_adopt else []

    def action_adopt(self) -> None:
        self.finish(True)
