"""Chooses the request to shrink, and joins what shrinking finds with what the rules found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from toolchat.sessions.trace import Trace
from toolchat.util.masking import Masker


@dataclass(frozen=True)
class Target:
    """The request that is to be shrunk."""

    request: UnsentRequest
    number: int = 0
    """This is its number in its session, and 0 if it has never been sent."""
    last_body: Json | None = None
    """If the session went on, this is its last request."""

    @classmethod
    def choose(cls, source: Trace | UnsentRequest) -> "Target":
        """Raise ConfigError if a session has no request to send. This blocks."""
        if isinstance(source, UnsentRequest):
            return cls(source)
        step = choose_request(source)
        if step is None:
            loaded = read_loaded(source)
            if loaded is None:
                raise ConfigError("The session has no request, so there is nothing to shrink.")
            return cls(loaded)
        for sent in list_requests(source):
            if sent.step is step:
                chosen = sent
        if not chosen.body:
            raise ConfigError(f"Request {step.number} cannot be read, and so cannot be shrunk.")
        request = UnsentRequest(chosen.dialect, chosen.body, step.sent.url)
        return cls(request, step.number, None if sent is chosen else sent.body)

    def merge(
        self, examination: Examination, diagnoses: Sequence[Diagnosis], masker: Masker
    ) -> Examination:
        """Add what shrinking found. A fault that the rules have named stays one finding."""
        findings = examination.findings
        own = [each for each in findings if self.number in (each.requests or [0])]
        if diagnoses:
            vague = [each for each in own if each.diagnosis.rule in VAGUE_RULES]
            findings = [each for each in findings if each not in vague]
            own = [each for each in own if each not in vague]
        known = [each.diagnosis for each in own]
        new = [each for each in diagnoses if not any(_is_same(each, other) for other in known)]
        return replace(examination, findings=findings + [self._place(each, masker) for each in new])

    def _place(self, diagnosis: Diagnosis, masker: Masker) -> Finding:
        body = self.request.body
        excerpt = excerpt_at(body, diagnosis.pointer, masker)
        # A line is of a trial's reply, which the session does not have.
        finding = Finding.of(replace(diagnosis, request=self.number, line=0), masker, excerpt)
        if self.last_body is not None:
            finding.where = masker.mask(carry_over(diagnosis.pointer, body, self.last_body))
        return finding


def _is_same(found: Diagnosis, known: Diagnosis) -> bool:
    if found.pointer and known.pointer:
        return overlap(found.pointer, known.pointer)
    return found.rule == known.rule
