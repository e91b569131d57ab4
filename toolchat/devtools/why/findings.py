"""What an examination has found, masked and ready to show."""

from dataclasses import dataclass, field, replace

from toolchat.core.diagnosis import Diagnosis
from toolchat.devtools.why.excerpts import Excerpt
from toolchat.sessions.trace import AnyStep, CallStep, RequestStep
from toolchat.util.masking import Masker

__all__ = ["Examination", "Excerpt", "Finding"]


@dataclass
class Finding:
    """One fault, however often it shows."""

    diagnosis: Diagnosis
    excerpt: Excerpt | None = None
    where: str = ""
    """This points into the request file, or the session's last request, if the fault is there."""
    requests: list[int] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)
    """The fault shows in the requests and calls with these numbers."""
    is_past: bool = False
    """The request failed, but the server accepted a later one."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, masker: Masker, excerpt: Excerpt | None = None) -> "Finding":
        masked = replace(
            diagnosis,
            problem=_mask_sentence(diagnosis.problem, masker),
            fix=_mask_sentence(diagnosis.fix, masker),
            pointer=masker.mask(diagnosis.pointer),
        )
        requests = [diagnosis.request] if diagnosis.request else []
        calls = [] if diagnosis.call is None else [diagnosis.call]
        return cls(masked, excerpt, masked.pointer, requests, calls)

    def shows_in(self, request: int, call: int | None) -> None:
        """Note one more place, which comes after those so far."""
        if request and request not in self.requests[-1:]:
            self.requests.append(request)
        if call is not None and call not in self.calls[-1:]:
            self.calls.append(call)

    @property
    def place(self) -> str:
        """These words say where the excerpt is from, and how often the fault shows."""
        diagnosis = self.diagnosis
        parts = []
        if diagnosis.request:
            parts.append(f"request {diagnosis.request}")
        if diagnosis.call is not None:
            parts.append(f"call {diagnosis.call}")
        if diagnosis.pointer:
            parts.append(diagnosis.pointer)
        if diagnosis.line:
            parts.append(f"line {diagnosis.line:,} of the reply")
        times = max(len(self.requests), len(self.calls))
        if times > 1:
            parts.append(f"{times:,} times in all")
        if self.is_past:
            parts.append("before one that was accepted")
        return ", ".join(parts)


def _mask_sentence(sentence: str, masker: Masker) -> str:
    """A rule knows no keys, so it may have cut a quotation in the middle of one."""
    *cut_parts, end = masker.mask(sentence).split("…")
    return "…".join([*(part[: masker.find_safe_cut(part)] for part in cut_parts), end])


@dataclass(frozen=True)
class Examination:
    findings: list[Finding]
    scope: str
    """This sentence says what was examined."""
    unexplained: list[str] = field(default_factory=list)
    """The session tells of these errors and misses, which are no findings."""

    @property
    def summary(self) -> str:
        return " ".join([self.scope, *self.unexplained])

    def about(self, step: AnyStep) -> list[Finding]:
        """List the findings that concern a step. Those of a reply concern its calls too."""
        if isinstance(step, RequestStep):
            return [each for each in self.findings if step.number in each.requests]
        if not isinstance(step, CallStep):
            return self.findings
        own = [each for each in self.findings if step.call.number in each.calls]
        if own or step.request is None or step.state == "done":
            return own
        of_request = self.about(step.request)
        # One invalid call holds back the others beside it.
        return [each for each in of_request if not each.calls or step.state == "not_run"]
