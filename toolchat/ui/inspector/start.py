"""Where the inspector opens."""

from dataclasses import dataclass

from toolchat.core.diagnosis import Diagnosis
from toolchat.sessions.trace import CallStep, RequestStep, Trace


@dataclass(frozen=True, kw_only=True)
class Start:
    """The first field that is given wins. With none, the inspector opens on the latest call."""

    fault: Diagnosis | None = None
    search: str = ""
    is_at_latest_request: bool = False
    call: int | None = None

    def find_index(self, trace: Trace) -> int:
        """Find the step, but for a fault, whose page is chosen too. A search may take long."""
        matching = trace.find_text(self.search) if self.search else []
        if matching:
            return matching[0]

        kind = RequestStep if self.is_at_latest_request and trace.requests else CallStep
        latest = len(trace.steps) - 1
        for index, step in enumerate(trace.steps):
            if isinstance(step, CallStep) and step.call.number == self.call:
                return index
            if isinstance(step, kind):
                latest = index
        return latest
