"""Examines a session, and sends nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.devtools.why.calls import MAX_NAME_CHARS, CallJudge
from toolchat.devtools.why.excerpts import excerpt_at, excerpt_of_end, excerpt_of_lines
from toolchat.devtools.why.findings import Examination, Excerpt, Finding
from toolchat.devtools.why.loops import find_loops
from toolchat.devtools.why.offered_tools import OfferedTools
from toolchat.devtools.why.pointers import CallPlaces, carry_over
from toolchat.devtools.why.refusals import explain_refusal
from toolchat.devtools.why.replies import examine_reply
from toolchat.devtools.why.requests import examine_request, read_loaded
from toolchat.devtools.why.sent_requests import SentRequest, list_requests
from toolchat.devtools.why.tally import Tally, blank_numbers
from toolchat.sessions.trace import CallStep, MessageStep, RequestStep, Trace
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import one_line

_FLAT_COUNTS_CHECKED = 30
_LIKE_REFUSALS_CHECKED = 30
_LOOP_FIX = "Make the result say what to do next, or tell the model in the prompt when to stop."


def examine_session(trace: Trace, masker: Masker) -> Examination:
    """Find each fault in a trace that has its streams. This blocks."""
    examination = _Examiner(trace, masker).examine()
    unsent = None if trace.requests else read_loaded(trace)
    if unsent is None:
        return examination
    loaded = examine_request(unsent, masker)
    findings = examination.findings + loaded.findings
    return replace(loaded, findings=findings, unexplained=examination.unexplained)


def choose_request(trace: Trace) -> RequestStep | None:
    """Choose the request to shrink: the last that failed, or else the last."""
    failed = [request for request in trace.requests if request.failed]
    return next(reversed(failed or trace.requests), None)


class _Examiner:
    """Goes through a session once, with each request's body at hand only while it is needed."""

    def __init__(self, trace: Trace, masker: Masker) -> None:
        self._trace = trace
        self._masker = masker
        self._tally = Tally(masker)
        self._offered = OfferedTools()
        self._judge = CallJudge(self._offered, masker)
        self._calls: defaultdict[int, list[CallStep]] = defaultdict(list)
        """Typed and quoted calls are under 0, and the others under their request's number."""
        for step in trace.steps:
            if isinstance(step, CallStep):
                self._calls[step.request.number if step.request else 0].append(step)
        self._miss = _describe_miss(trace)
        self._accepted: SentRequest | None = None
        self._unaccepted: set[int] = set()
        self._counted: SentRequest | None = None
        """This is the latest request whose tokens the server counted."""
        self._most_tokens = 0
        self._flat_count = 0
        self._verdicts: dict[str, list[Diagnosis]] = {}
        self._checks: Counter[str] = Counter()
        """These two go by a refusal's words."""
        self._last_to_fail = choose_request(trace)
        self._accepted_ahead = (each for each in list_requests(trace) if each.was_accepted)
        self._next_accepted: SentRequest | None = None
        self._pointed: dict[int, tuple[str, SentRequest]] = {}
        """By a finding's `id`, this is its latest pointer, and the request that it leads into."""

    def examine(self) -> Examination:
        last = None
        unread_count = 0
        for before, request, after in _with_neighbours(list_requests(self._trace)):
            self._examine_request(request, before, after)
            if not request.was_accepted:
                self._unaccepted.add(request.step.number)
            unread_count += not request.body
            last = request
        for step in self._calls[0]:
            if not (step.is_quoted and self._miss):  # A case has made up its history's results.
                self._add_call_fault(step, self._judge.find_tool_fault(step))
        for repeats in find_loops(self._trace.steps):
            self._add_loop(repeats)

        findings = sorted(self._tally.findings, key=self._find_position)
        if last is not None:
            self._point_into(last, findings)
        return Examination(
            findings, self._summarize(unread_count), self._list_unexplained(findings)
        )

    def _examine_request(
        self, request: SentRequest, before: SentRequest | None, after: SentRequest | None
    ) -> None:
        step = request.step
        if step.sent.sender != "toolchat":
            self._offered.read(request)
        if request.refusal is not None:
            is_retry = _is_refused_alike(before, request) and _is_refused_alike(after, request)
            verdict = self._explain_refusal(request, is_retry=is_retry)
            self._add_refusal(request, verdict)
            if verdict:
                return

        counted = (self._counted.step, self._counted.body) if self._counted else None
        following = after.leave_out_history_of(request) if after else None
        checks_prompt = self._should_check_prompt(step)
        diagnoses = examine_reply(
            step, request.body, counted, following, checks_prompt=checks_prompt
        )
        for diagnosis in diagnoses:
            # A server's quirk is told in other words with each call, but has one fix.
            words = diagnosis.fix if request.was_accepted else diagnosis.problem
            self._add(diagnosis, request, identity=(step.sent.model, blank_numbers(words)))
        if request.was_accepted:
            self._accepted = request
        if step.reply is not None and step.reply.usage is not None:
            self._counted = request
        if step.reply is not None and not step.reply.interrupted:
            self._examine_calls(self._calls[step.number], diagnoses)

    def _should_check_prompt(self, step: RequestStep) -> bool:
        """A count of tokens that stays flat has the whole history read, so that grows rarer."""
        usage = step.reply.usage if step.reply else None
        if usage is None or step.failed or step is self._trace.requests[-1]:
            return True
        if usage.input > self._most_tokens:
            self._most_tokens = usage.input
            return True
        self._flat_count += 1
        return self._flat_count % (1 + self._flat_count // _FLAT_COUNTS_CHECKED) == 0

    def _explain_refusal(self, request: SentRequest, *, is_retry: bool) -> list[Diagnosis]:
        """The rules read the whole history, so of many like refusals only some are checked."""
        words = blank_numbers(str(request.refusal))
        is_known = is_retry or self._checks[words] >= _LIKE_REFUSALS_CHECKED
        if not is_known or request.step is self._last_to_fail:
            self._checks[words] += 1
            later = self._find_accepted_after(request.step.number)
            self._verdicts[words] = explain_refusal(request, self._accepted, later)
        return self._verdicts[words]

    def _find_accepted_after(self, number: int) -> SentRequest | None:
        if self._next_accepted is None or self._next_accepted.step.number < number:
            later = (each for each in self._accepted_ahead if each.step.number > number)
            self._next_accepted = next(later, None)
        return self._next_accepted

    def _add_refusal(self, request: SentRequest, verdict: list[Diagnosis]) -> None:
        """Two faults in one request can have the same words, and one fault two places."""
        seen: Counter[str] = Counter()
        for diagnosis in verdict:
            words = blank_numbers(diagnosis.problem)
            shown = diagnosis
            if words != blank_numbers(str(request.refusal)):
                words = diagnosis.problem
                # A broken rule is only the likely cause, so the server is heard beside it.
                if not seen:
                    shown = replace(diagnosis, problem=f"{words} {request.refusal}")
            seen[words] += 1
            self._add(shown, request, identity=(words, seen[words]))

    def _add(self, diagnosis: Diagnosis, request: SentRequest, identity: object) -> None:
        diagnosis = replace(diagnosis, request=request.step.number)
        cut = partial(self._cut_excerpt, diagnosis, request)
        finding = self._tally.add(diagnosis, cut, identity)
        if diagnosis.pointer:
            self._pointed[id(finding)] = (diagnosis.pointer, request)

    def _cut_excerpt(self, diagnosis: Diagnosis, request: SentRequest) -> Excerpt | None:
        if diagnosis.line:
            return excerpt_of_lines(request.received, diagnosis.line, self._masker)
        if diagnosis.pointer:
            return excerpt_at(request.body, diagnosis.pointer, self._masker)
        reply = request.step.reply
        words = reply.text if reply is not None and request.was_accepted else ""
        return excerpt_of_end(words or request.received, self._masker)

    def _examine_calls(self, steps: list[CallStep], of_reply: list[Diagnosis]) -> None:
        blamed = {each.call for each in of_reply}
        # One stray fragment spoils two calls.
        is_mangled = any(each.culprit == "server" and each.call is not None for each in of_reply)
        for step in steps:
            is_explained = step.call.number in blamed or (step.call.cut and bool(of_reply))
            if is_explained or (is_mangled and step.values is None):
                continue
            fault = self._judge.find_model_fault(step) or self._judge.find_tool_fault(step)
            self._add_call_fault(step, fault)

    def _add_call_fault(self, step: CallStep, diagnosis: Diagnosis | None) -> None:
        if diagnosis is None:
            return
        text = f"{step.call.name} {step.call.arguments}"
        if diagnosis.culprit == "tool" and step.ended is not None:
            text = step.ended.debug.strip() or step.ended.result
        identity = (step.tool, blank_numbers(diagnosis.problem))
        self._tally.add(diagnosis, self._quoting(text), identity)

    def _add_loop(self, repeats: list[CallStep]) -> None:
        first = repeats[0]
        names = (one_line(self._masker.mask(step.tool), MAX_NAME_CHARS) for step in repeats)
        listed = ", ".join(dict.fromkeys(names))
        problem = f"The model called {listed} again with the same arguments, with nothing to gain."
        cut = self._quoting(f"{first.call.name} {first.call.arguments}")
        for step in repeats:
            assert step.request is not None
            diagnosis = Diagnosis(
                culprit="model",
                rule="loop",
                problem=problem,
                fix=_LOOP_FIX,
                request=step.request.number,
                call=step.call.number,
            )
            self._tally.add(diagnosis, cut, listed)

    def _quoting(self, text: str) -> Callable[[], Excerpt | None]:
        return partial(excerpt_of_end, text, self._masker)

    def _find_position(self, finding: Finding) -> tuple[int, int]:
        call = self._trace.find_call(finding.calls[0]) if finding.calls else None
        if call is not None:
            return call.position, call.call.number
        return self._trace.requests[finding.diagnosis.request - 1].position, 0

    def _point_into(self, last: SentRequest, findings: list[Finding]) -> None:
        """Give each finding its place in the last request, and say which the session got past."""
        places = CallPlaces(last.body, last.history_field) if findings else CallPlaces({}, "")
        accepted_number = self._accepted.step.number if self._accepted else 0
        for finding in findings:
            where = ""
            step = self._trace.find_call(finding.calls[-1]) if finding.calls else None
            if id(finding) in self._pointed:
                pointer, request = self._pointed[id(finding)]
                where = carry_over(pointer, request.body, last.body)
            elif step is not None and finding.diagnosis.culprit == "tool":
                where = places.find_result(step.call.id)
            elif step is not None:
                where = places.find_call(step.call.id)
            finding.where = self._masker.mask(where)
            if finding.requests and finding.requests[-1] in self._unaccepted:
                finding.is_past = finding.requests[-1] < accepted_number

    def _summarize(self, unread_count: int) -> str:
        requests = pluralize(len(self._trace.requests), "request")
        calls = pluralize(sum(map(len, self._calls.values())), "call")
        summary = f"Examined {requests} with what the server answered, and {calls}."
        if unread_count:
            summary += f" {unread_count:,} of the requests could not be read."
        return summary

    def _list_unexplained(self, findings: list[Finding]) -> list[str]:
        """A turn can fail with no request to blame, as when no model is chosen."""
        blamed = {number for finding in findings for number in finding.requests}
        is_explained = False
        texts = []
        for step in self._trace.steps:
            if isinstance(step, RequestStep):
                is_explained = step.failed and step.number in blamed
            elif isinstance(step, MessageStep) and step.failed:
                if not is_explained and step.text != self._miss:
                    texts.append(f"A turn failed: {step.text}")
                is_explained = False
            elif isinstance(step, MessageStep) and step.speaker == "user":
                is_explained = False
        return [self._masker.mask(text) for text in dict.fromkeys([*texts, self._miss]) if text]


def _describe_miss(trace: Trace) -> str:
    """If `tools check` has kept the session, say how it missed its case."""
    for _, event in trace.records:
        if isinstance(event, ev.TurnEnded) and event.is_check:
            return event.message
    return ""


def _with_neighbours(
    requests: Iterator[SentRequest],
) -> Iterator[tuple[SentRequest | None, SentRequest, SentRequest | None]]:
    before = None
    for request, after in pairwise(chain(requests, [None])):
        assert request is not None
        yield before, request, after
        before = request


def _is_refused_alike(other: SentRequest | None, request: SentRequest) -> bool:
    if other is None or other.refusal is None:
        return False
    return blank_numbers(str(other.refusal)) == blank_numbers(str(request.refusal))
