"""One shrinking, from its plan to its result."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking import report, streaming
from toolchat.devtools.why.shrinking.budget import Answer, BudgetedSender, HaltError
from toolchat.devtools.why.shrinking.draft import Draft
from toolchat.devtools.why.shrinking.failures import Failure
from toolchat.devtools.why.shrinking.judge import LOST_CALL, TRIES, FormCheck, Judge
from toolchat.devtools.why.shrinking.results import (
    Evidence,
    Outcome,
    ShrinkPlan,
    ShrinkProgress,
    ShrinkResult,
    describe_stripped,
)
from toolchat.devtools.why.shrinking.search import Search
from toolchat.devtools.why.shrinking.token_counts import compare_counts
from toolchat.dialects.base import Dialect
from toolchat.dialects.curl_command import write_curl
from toolchat.dialects.hosted import strip_hosted
from toolchat.dialects.pieces.fields import STREAM_FIELDS
from toolchat.dialects.tool_places import list_tools
from toolchat.engine.trials import TrialSender
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import to_json
from toolchat.util.urls import join_url

DEFAULT_BUDGET = 60

# A smaller budget than this goes to shrinking first, and to comparisons only if some is left.
_MIN_AMPLE_BUDGET = 10
_LIKELY_OUTPUT_TOKENS = 100
_MAX_INDENTED_CHARS = 4000


class Shrinker:
    """Shrinks one body, once. It runs no call, and leaves the sender open."""

    def __init__(
        self,
        sender: TrialSender,
        dialect: Dialect,
        body: Json,
        masker: Masker,
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        """Raise ToolchatError if the budget allows nothing, or the body is not of the API."""
        if budget < 1:
            raise ToolchatError("The budget must be at least 1 request.")
        dialect.read_request(body)
        prepared = sender.prepare(dialect, body)
        stripped = strip_hosted(prepared, dialect.bodies.is_harmless_tool)
        self._trials = sender
        self._dialect = dialect
        self._original = body
        self._redactor = report.Redactor(masker, prepared)
        self._stripped = stripped.names
        self._start = Draft(stripped.body, (stripped.removed,))
        self._sender = BudgetedSender(sender, dialect, budget, self._show_progress)
        self._on_progress: Callable[[ShrinkProgress], None] | None = None
        self._step = ""
        self._answers: list[Answer] = []
        self._evidence = Evidence()
        self._search: Search | None = None
        self._is_searched = False
        self._halt: HaltError | None = HaltError("stopped")

    async def plan(self) -> ShrinkPlan:
        """Say what `run` would do. This sends nothing."""
        body = self._start.body
        usage = await asyncio.to_thread(self._trials.estimate_cost, body, _LIKELY_OUTPUT_TOKENS)
        return ShrinkPlan(
            url=self._redactor.mask(self._url) or self._trials.server.place,
            model=self._model,
            budget=self._sender.budget,
            usage=usage,
            stripped=[self._redactor.mask(name) for name in self._stripped],
        )

    async def run(
        self,
        on_progress: Callable[[ShrinkProgress], None] | None = None,
    ) -> ShrinkResult:
        """Return the best so far, however it ends. Raise ToolchatError if nothing can be sent."""
        self._on_progress = on_progress
        try:
            await self._examine()
            self._halt = None
        except HaltError as halt:
            self._halt = halt
        return await asyncio.to_thread(self.result)

    def stop(self) -> None:
        """End the request that is under way, and make `run` return."""
        self._sender.stop()

    def result(self) -> ShrinkResult:
        """Return the best so far, also if `run` has been cancelled."""
        mask = self._redactor.mask
        smallest = self._redactor.mask_json(self._best.body)
        indent = 2 if self._best.size <= _MAX_INDENTED_CHARS else None
        url = mask(self._url)
        curl = write_curl(self._dialect, url, to_json(smallest, indent))
        failure = self._search.failure if self._search else None
        diagnoses = [self._finish(each) for each in self._diagnose()]
        summary = mask(self._summarize())
        stripped = [describe_stripped(self._stripped)] if self._stripped else []
        notes = [mask(note) for note in self._evidence.notes + stripped]
        return ShrinkResult(
            outcome=self._outcome,
            has_failed=failure is not None,
            summary=summary,
            notes=notes,
            smallest=smallest,
            diagnoses=diagnoses,
            sent=self._sender.sent,
            curl=curl,
            report=report.write_report(
                facts={"Server": url, "API": self._dialect.native.summary, "Model": self._model},
                failure=failure and replace(failure, text=mask(failure.text)),
                sentences=[summary, *notes],
                diagnoses=diagnoses,
                curl=curl,
            ),
        )

    async def _examine(self) -> None:
        body = self._start.body
        form = await asyncio.to_thread(FormCheck, self._dialect, body, self._url)
        failure = await self._reproduce()
        if failure is None:
            self._begin("Streaming the other way")
            evidence, failure = await streaming.compare_calls(self._sender, body, self._answers)
            self._evidence.add(evidence)
        if failure is None:
            await self._compare_counts()
            return

        judge = Judge(self._sender, form, failure)
        self._search = Search(judge, self._start, self._begin)
        await self._prepare(judge)
        await self._shrink(judge, self._search)

    async def _reproduce(self) -> Failure | None:
        body = self._start.body
        self._begin("Sending the original")
        for _ in range(TRIES if list_tools(body) or not self._dialect.has_native_tools else 1):
            answer = await self._sender.send(body)
            self._answers.append(answer)
            if answer.failures:
                return answer.failures[0]
        return None

    async def _prepare(self, judge: Judge) -> None:
        """Learn how to ask about smaller bodies, and what the whole one alone can show."""
        body = self._start.body
        failure = judge.failure
        if failure.kind == LOST_CALL:
            return
        if failure.is_refusal and not self._answers[-1].may_be_outage:
            if self._is_ample and not body.get("stream"):
                await judge.try_capping(body)
            return

        while len(self._answers) < TRIES:
            self._answers.append(await self._sender.send(body))
        count = sum(failure in answer.failures for answer in self._answers)
        if count < TRIES:
            judge.tries = TRIES
            self._evidence.notes.append(
                f"The original failed in {count} of {TRIES} tries, so each smaller request had "
                f"up to {TRIES}, and what remains may be more than the failure needs."
            )
        if self._is_ample and not failure.is_refusal:
            await self._compare_counts()

    async def _shrink(self, judge: Judge, search: Search) -> None:
        will_flip = judge.failure.kind != LOST_CALL
        if will_flip and self._is_ample:
            self._sender.reserved = 1 if judge.failure.is_refusal else TRIES
        spent = None
        try:
            await search.run(self._dialect.bodies.required_fields)
            self._is_searched = True
        except HaltError as halt:
            if halt.reason != "budget":
                raise
            spent = halt

        self._sender.reserved = 0
        # The other way goes without these fields, so it would work if one of them is the cause.
        named = {cause.path[0] for cause in search.causes if cause.path} | judge.failure.words
        if will_flip and named.isdisjoint(STREAM_FIELDS):
            self._begin("Streaming the other way")
            evidence = await streaming.compare_failure(self._sender, judge, search.best.body)
            self._evidence.add(evidence)
        if spent is not None:
            raise spent

    async def _compare_counts(self) -> None:
        self._begin("Comparing counts of tokens")
        has_calls = any(answer.has_calls for answer in self._answers)
        self._evidence.add(await compare_counts(self._sender, self._start, has_calls=has_calls))

    def _diagnose(self) -> list[Diagnosis]:
        compared = self._evidence.diagnoses
        search = self._search
        if search is None or (compared and not search.causes):
            return compared
        causes = report.diagnose_causes(search.causes, search.failure, is_done=self._is_searched)
        # A request that works the other way is sound, whatever sets the failure off.
        if any(each.rule == streaming.RULE for each in compared):
            causes = [replace(each, culprit="server") for each in causes]
        return causes + compared

    def _finish(self, diagnosis: Diagnosis) -> Diagnosis:
        """A field that the options have added, or that is only implied, is not in the original."""
        mask = self._redactor.mask
        field = diagnosis.pointer.removeprefix("/").partition("/")[0]
        pointer = diagnosis.pointer if field in self._original else ""
        problem = mask(diagnosis.problem)
        return replace(diagnosis, problem=problem, fix=mask(diagnosis.fix), pointer=mask(pointer))

    def _summarize(self) -> str:
        requests = pluralize(self._sender.sent, "request")
        sentences = []
        match self._halt:
            case HaltError(reason="budget"):
                sentences.append(f"The budget of {requests} is spent.")
            case HaltError(reason="stopped"):
                sentences.append(f"Stopped after {requests}.")
            case HaltError(detail=detail):
                sentences.append(f"Stopped after {requests}, with no verdict on the last. {detail}")
            case None:
                sentences.append(f"Done after {requests}.")

        if self._search is not None:
            which = "that fails in the same way" if self._is_searched else "seen to fail so far"
            sizes = f"{self._best.size:,} of {self._start.size:,} characters"
            sentences.append(f"The smallest request {which} has {sizes}.")
        elif self._answers:
            times = pluralize(len(self._answers), "time")
            sentences.append(f"The request was sent {times} and did not fail, so nothing shrank.")
        return " ".join(sentences)

    def _begin(self, step: str) -> None:
        self._step = step

    def _show_progress(self) -> None:
        if self._on_progress is None:
            return
        progress = ShrinkProgress(
            step=self._step,
            sent=self._sender.sent,
            budget=self._sender.budget,
            size=self._best.size,
            original_size=self._start.size,
        )
        self._on_progress(progress)

    @property
    def _outcome(self) -> Outcome:
        if self._halt is not None:
            return self._halt.reason
        return "shrunk" if self._search else "no_failure"

    @property
    def _best(self) -> Draft:
        return self._search.best if self._search else self._start

    @property
    def _is_ample(self) -> bool:
        return self._sender.budget >= _MIN_AMPLE_BUDGET

    @property
    def _model(self) -> str:
        return self._redactor.mask(str(self._start.body.get("model", "no model")))

    @property
    def _url(self) -> str:
        """The local model has an address only once it has started."""
        base_url = self._trials.profile.base_url
        return self._sender.url or (base_url and join_url(base_url, self._dialect.path))
