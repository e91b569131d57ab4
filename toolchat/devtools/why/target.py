"""Chooses the request to shrink, and joins what shrinking finds with what the rules found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolchat.config.server import Server
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.devtools.why.excerpts import excerpt_at
from toolchat.devtools.why.findings import Examination, Finding
from toolchat.devtools.why.pointers import carry_over, overlap
from toolchat.devtools.why.refusals import VAGUE_RULES
from toolchat.devtools.why.requests import UnsentRequest, read_loaded
from toolchat.devtools.why.sent_requests import list_requests
from toolchat.devtools.why.sessions import choose_request
from toolchat.devtools.why.shrinking.report import RULE as SHRUNK_RULE
from toolchat.devtools.why.shrinking.streaming import RULE as STREAMING_RULE
from toolchat.sessions.trace import RequestStep, Trace
from toolchat.util.masking import Masker
from toolchat.util.urls import is_same_origin, mask_url

# These say what a failure needs, and so may be about one that the rules have found too.
_CAUSE_RULES = (SHRUNK_RULE, STREAMING_RULE)


@dataclass(frozen=True)
class Target:
    """The request that is to be shrunk."""

    request: UnsentRequest
    step: RequestStep | None = None
    """There is one if the request has been sent in a session."""
    last_body: Json | None = None
    """If the session went on, this is its last request."""

    @classmethod
    def choose(cls, source: Trace | UnsentRequest, examination: Examination) -> "Target":
        """A leaked call fails no request, so one that the server is blamed for will do too."""
        if isinstance(source, UnsentRequest):
            return cls(source)
        step = choose_request(source)
        if step is not None and not step.failed:
            blamed = {
                number
                for finding in examination.findings
                if finding.diagnosis.culprit == "server"
                for number in finding.requests
            }
            step = next((each for each in reversed(source.requests) if each.number in blamed), step)
        return cls.read(source, step)

    @classmethod
    def read(cls, trace: Trace, step: RequestStep | None) -> "Target":
        """With no step, read the request that was loaded from a file. This blocks."""
        if step is None:
            loaded = read_loaded(trace)
            if loaded is None:
                raise ConfigError("The session has no request, so there is nothing to shrink.")
            return cls(loaded)
        for sent in list_requests(trace):  # Only these two of the bodies are kept.
            last = sent
            if sent.step is step:
                chosen = sent
        if not chosen.body:
            raise ConfigError(f"Request {step.number} cannot be read, and so cannot be shrunk.")
        request = UnsentRequest(chosen.dialect, chosen.body, step.sent.url)
        return cls(request, step, None if last is chosen else last.body)

    @property
    def number(self) -> int:
        return 0 if self.step is None else self.step.number

    def went_elsewhere(self, server: Server) -> bool:
        """Tell whether the request is known to have been meant for another server."""
        if not self.request.url:
            return False
        if server.profile.embedded:  # It has another port each time.
            return self.step is not None and server.profile.model != self.step.sent.model
        return not is_same_origin(server.profile.base_url, self.request.url)

    def describe_move(self, server: Server) -> str:
        origin = mask_url(self.request.url)
        return f"Shrinking would send to {server.place}, but the request went to {origin}."

    def merge(
        self, examination: Examination, diagnoses: Sequence[Diagnosis], masker: Masker
    ) -> Examination:
        """Add what shrinking found. A fault that the rules have named stays one finding."""
        findings = list(examination.findings)
        own = [each for each in findings if self.number in (each.requests or [0])]
        added = []
        for diagnosis in diagnoses:
            same = [each for each in own if _is_same(diagnosis, each.diagnosis)]
            vague = [each for each in same if _says_more(diagnosis, each.diagnosis)]
            findings = [each for each in findings if each not in vague]
            if same == vague:
                added.append(self._place(_keep_verdict(diagnosis, vague), masker))
        return replace(examination, findings=findings + added)

    def _place(self, diagnosis: Diagnosis, masker: Masker) -> Finding:
        body = self.request.body
        excerpt = excerpt_at(body, diagnosis.pointer, masker)
        # A line is of a trial's reply, which the session does not have.
        finding = Finding.of(replace(diagnosis, request=self.number, line=0), masker, excerpt)
        if self.last_body is not None:
            finding.where = masker.mask(carry_over(diagnosis.pointer, body, self.last_body))
        return finding


def _is_same(found: Diagnosis, known: Diagnosis) -> bool:
    if found.rule not in _CAUSE_RULES:
        # A session can say more of a request's fault, such as that the call was dropped on the way.
        are_of_request = found.culprit == known.culprit == "app" and bool(known.pointer)
        return found.rule == known.rule or (are_of_request and known.rule not in VAGUE_RULES)
    if known.call is not None and not known.line:  # The call went wrong, and not the request.
        return False
    has_places = found.pointer and known.pointer and known.rule not in VAGUE_RULES
    return not has_places or overlap(found.pointer, known.pointer)


def _says_more(found: Diagnosis, known: Diagnosis) -> bool:
    """Shrinking proves a place, where the rules had none or only the server's word for one."""
    is_vague = known.rule in VAGUE_RULES or not known.pointer
    return found.rule in _CAUSE_RULES and bool(found.pointer) and is_vague


def _keep_verdict(found: Diagnosis, replaced: list[Finding]) -> Diagnosis:
    """A rule that knew the kind of fault, such as an overflow, has the better fix."""
    for known in (each.diagnosis for each in replaced):
        if found.rule == SHRUNK_RULE and known.rule not in VAGUE_RULES:
            return replace(found, culprit=known.culprit, rule=known.rule, fix=known.fix)
    return found
