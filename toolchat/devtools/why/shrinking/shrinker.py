"""One shrinking, from its plan to its result."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking import report, streaming
from toolchat.devtools.why.shrinking.budget import BudgetedSender, HaltError
from toolchat.devtools.why.shrinking.draft import Draft
from toolchat.devtools.why.shrinking.investigation import Investigation
from toolchat.devtools.why.shrinking.results import (
    Outcome,
    ShrinkPlan,
    ShrinkProgress,
    ShrinkResult,
    describe_stripped,
)
from toolchat.dialects.base import Dialect
from toolchat.dialects.curl_command import write_curl
from toolchat.dialects.foreign.hosted import strip_hosted
from toolchat.engine.trials import TrialSender
from toolchat.sdk.exact_json import read_json, write_json
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker
from toolchat.util.text import to_json
from toolchat.util.urls import join_url

DEFAULT_BUDGET = 60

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
        self.redactor = report.Redactor(masker, prepared)
        self._stripped = stripped.names
        # A trial is masked as it is sent, but a key in a text that has been cut would not be known.
        masked = read_json(masker.mask(write_json(stripped.body)))
        self._start = Draft(masked, (stripped.removed,))
        self._sender = BudgetedSender(sender, dialect, budget, self._show_progress)
        self._on_progress: Callable[[ShrinkProgress], None] | None = None
        self._step = ""
        self._investigation = Investigation(self._sender, self._start, self._begin)
        self._halt: HaltError | None = HaltError("stopped")

    async def plan(self) -> ShrinkPlan:
        """Say what `run` would do. This sends nothing."""
        body = self._start.body
        usage = await asyncio.to_thread(self._trials.estimate_cost, body, _LIKELY_OUTPUT_TOKENS)
        return ShrinkPlan(
            url=self.redactor.mask(self._url) or self._trials.server.place,
            model=self._model,
            budget=self._sender.budget,
            usage=usage,
            stripped=[self.redactor.mask(name) for name in self._stripped],
        )

    async def run(
        self,
        on_progress: Callable[[ShrinkProgress], None] | None = None,
    ) -> ShrinkResult:
        """Return the best so far, however it ends. Raise ToolchatError if nothing can be sent."""
        self._on_progress = on_progress
        try:
            await self._investigation.run(self._url)
            self._halt = None
        except HaltError as halt:
            self._halt = halt
        return await asyncio.to_thread(self.result)

    def stop(self) -> None:
        """End the request that is under way, and make `run` return."""
        self._sender.stop()

    def result(self) -> ShrinkResult:
        """Return the best so far, also if `run` has been cancelled."""
        mask = self.redactor.mask
        best = self._investigation.best
        smallest = self.redactor.mask_values(best.body)
        indent = 2 if best.size <= _MAX_INDENTED_CHARS else None
        url = mask(self._url)
        curl = write_curl(self._dialect, url, to_json(smallest, indent))
        search = self._investigation.search
        failure = search.failure if search else None
        diagnoses = [self._finish(each) for each in self._diagnose()]
        summary = mask(self._summarize())
        stripped = [describe_stripped(self._stripped)] if self._stripped else []
        notes = [mask(note) for note in self._investigation.evidence.notes + stripped]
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

    def _diagnose(self) -> list[Diagnosis]:
        compared = self._investigation.evidence.diagnoses
        search = self._investigation.search
        if search is None or (compared and not search.causes):
            return compared
        faults = self._dialect.check_request(search.best.body, self._url)
        causes = report.diagnose_causes(search, faults)
        for each in compared:
            if each.rule == streaming.RULE:
                others = [other for other in compared if other is not each]
                return [report.join_with_streaming(each, causes[0]), *others]
        return causes + compared

    def _finish(self, diagnosis: Diagnosis) -> Diagnosis:
        """A field that the options have added, or that is only implied, is not in the original."""
        mask = self.redactor.mask
        field = diagnosis.pointer.removeprefix("/").partition("/")[0]
        pointer = diagnosis.pointer if field in self._original else ""
        problem = mask(diagnosis.problem)
        return replace(diagnosis, problem=problem, fix=mask(diagnosis.fix), pointer=mask(pointer))

    def _summarize(self) -> str:
        requests = pluralize(self._sender.sent, "request")
        sentences = []
        match self._halt:
            case HaltError(reason="budget"):
                sentences.append(f"The budget ran out after {requests}.")
            case HaltError(reason="stopped"):
                sentences.append(f"Stopped after {requests}.")
            case HaltError(detail=detail):
                sentences.append(f"Stopped after {requests}, with no verdict. {detail}")
            case None:
                sentences.append(f"Done after {requests}.")

        search = self._investigation.search
        if search is not None:
            which = "that fails in the same way" if search.is_done else "seen to fail so far"
            sizes = f"{search.best.size:,} of {self._start.size:,} characters"
            sentences.append(f"The smallest request {which} has {sizes}.")
        elif self._investigation.answers:
            times = pluralize(len(self._investigation.answers), "time")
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
            size=self._investigation.best.size,
            original_size=self._start.size,
        )
        self._on_progress(progress)

    @property
    def _outcome(self) -> Outcome:
        if self._halt is not None:
            return self._halt.reason
        return "shrunk" if self._investigation.search else "no_failure"

    @property
    def _model(self) -> str:
        return self.redactor.mask(str(self._start.body.get("model", "no model")))

    @property
    def _url(self) -> str:
        """The local model has an address only once it has started."""
        base_url = self._trials.profile.base_url
        return self._sender.url or (base_url and join_url(base_url, self._dialect.path))
