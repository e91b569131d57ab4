"""The rows of the Why screen, each with its page."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from rich.text import Text

from toolchat.core.diagnosis import Culprit, Diagnosis
from toolchat.devtools.why.findings import Examination, Excerpt, Finding
from toolchat.devtools.why.sessions import choose_request
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.marks import mark_lines
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.screens.trace_browser import find_request
from toolchat.ui.theme import ACCENT, BAD, CAUTION, GOOD, MUTED
from toolchat.util.text import one_line

_BLAME: dict[Culprit, str] = {
    "app": "The fault of the app that built the request",
    "server": "The server's fault",
    "model": "The model's fault",
    "tool": "The tool's fault",
}
_CULPRIT_WIDTH = max(map(len, _BLAME))

_SOUND = (
    "No rule has found anything that makes a server refuse a request or a call fail. "
    "If the model chose the wrong tool, press a in the inspector to experiment with other wordings."
)
_UNEXPLAINED = "Press s to shrink the request, and find the part that it fails for."


class Entry(ABC):
    title: str
    """This stands on the page's border."""
    fault: Diagnosis | None = None
    """Enter goes to the bytes that this points to."""
    request: RequestStep | None = None
    """This is the request to shrink."""

    @abstractmethod
    def draw_row(self, width: int) -> Text: ...

    @abstractmethod
    def describe(self) -> list[Block]: ...


class FindingEntry(Entry):
    fault: Diagnosis

    def __init__(self, finding: Finding, trace: Trace) -> None:
        self.finding = finding
        self.fault = finding.diagnosis
        self.title = _BLAME[self.fault.culprit]
        self.request = _find_request_of(finding, trace)

    def draw_row(self, width: int) -> Text:
        fault = self.fault
        left = make_line(
            ("○ ", MUTED) if self.finding.is_past else ("✗ ", BAD),
            (f"{fault.culprit:<{_CULPRIT_WIDTH}} ", ACCENT),
            one_line(fault.problem, width),
        )
        place = f"request {fault.request}" if fault.request else ""
        if fault.call is not None:
            place = f"call {fault.call}"
        return align_ends(left, make_line((place, MUTED)), width)

    def describe(self) -> list[Block]:
        blocks = describe_fault(self.fault)
        place = " · ".join(filter(None, [self.finding.place, f"rule {self.fault.rule}"]))
        return [*blocks, GAP, *wrapped_blocks(place, MUTED), *_show(self.finding.excerpt)]

    @property
    def text(self) -> str:
        fault = self.fault
        excerpt = [] if self.finding.excerpt is None else self.finding.excerpt.lines
        lines = [f"{self.title}. {fault.problem}", f"Fix: {fault.fix}", self.finding.place]
        return "\n".join([*lines, *excerpt])


class NoFindingEntry(Entry):
    """Says that the rules have nothing on a step, or with None on the whole session."""

    title = "No finding"

    def __init__(self, step: RequestStep | CallStep | None, trace: Trace, summary: str) -> None:
        self.request = choose_request(trace) if step is None else find_request(step)
        self._step = step
        self._summary = summary
        self._has_failed = step is not None and step.failed

    def draw_row(self, width: int) -> Text:
        if self._step is None:
            return make_line(("✓ ", GOOD), "Nothing is wrong in this session.")
        if isinstance(self._step, CallStep):
            name = f"call {self._step.call.number}"
        else:
            name = f"request {self._step.number}"
        if self._has_failed:
            return make_line(("? ", CAUTION), f"No rule says why {name} failed.")
        return make_line(("✓ ", GOOD), f"Nothing is wrong with {name}.")

    def describe(self) -> list[Block]:
        step = self._step
        blocks = wrapped_blocks(_SOUND)
        if self._has_failed and isinstance(step, RequestStep) and step.reply is not None:
            blocks = wrapped_blocks(step.reply.problem, BAD) + wrapped_blocks(_UNEXPLAINED)
        elif self._has_failed and isinstance(step, CallStep) and step.ended is not None:
            blocks = wrapped_blocks(step.ended.result, BAD)
        return [*blocks, GAP, *wrapped_blocks(self._summary, MUTED)]


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    cursor: int


def list_entries(examination: Examination, trace: Trace, origin: AnyStep | None) -> Listing:
    """Start on the finding of the step that the user came from, or else of the latest failure."""
    entries: list[Entry] = [FindingEntry(finding, trace) for finding in examination.findings]
    if origin is None or isinstance(origin, MessageStep):
        origin = _find_latest_trouble(examination, trace, origin)
    own = [] if origin is None else examination.about(origin)
    if own:
        return Listing(entries, examination.findings.index(own[0]))
    if entries and origin is None:
        return Listing(entries, len(entries) - 1)
    if origin is not None and not origin.failed and not entries:
        origin = None
    return Listing([NoFindingEntry(origin, trace, examination.summary), *entries], 0)


def _find_latest_trouble(
    examination: Examination, trace: Trace, message: MessageStep | None
) -> RequestStep | CallStep | None:
    """A message that reports a failure stands for the one before it."""
    end = message.position if message is not None and message.failed else len(trace.records)
    for step in reversed(trace.steps):
        if isinstance(step, MessageStep) or step.position > end:
            continue
        if step.failed or examination.about(step):
            return step
    return None


def _find_request_of(finding: Finding, trace: Trace) -> RequestStep | None:
    """A fault may have been in several requests before a server refused one."""
    numbers = set(finding.requests)
    requests = [request for request in trace.requests if request.number in numbers]
    failed = [request for request in requests if request.failed]
    return next(reversed(failed), None) or next(iter(requests), None)


def describe_fault(fault: Diagnosis) -> list[Block]:
    problem = wrapped_blocks(fault.problem, "bold", ("✗ ", BAD))
    return problem + wrapped_blocks(fault.fix, prefix=("→ ", ACCENT))


def _show(excerpt: Excerpt | None) -> list[Block]:
    if excerpt is None:
        return []
    if excerpt.marked:
        return mark_lines(excerpt.lines, excerpt.marked)
    if excerpt.language:  # All of it is the value that the pointer leads to.
        return mark_lines(excerpt.lines, range(len(excerpt.lines)))
    return verbatim_blocks("\n".join(excerpt.lines), gutter="│ ")
