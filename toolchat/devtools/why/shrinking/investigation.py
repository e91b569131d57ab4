"""The order of the trials: make the failure happen, shrink the request, and compare."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from toolchat.devtools.why.shrinking import streaming
from toolchat.devtools.why.shrinking.budget import Answer, BudgetedSender, HaltError
from toolchat.devtools.why.shrinking.draft import Draft
from toolchat.devtools.why.shrinking.failures import Failure
from toolchat.devtools.why.shrinking.judge import LOST_CALL, TRIES, FormCheck, Judge, flip_streaming
from toolchat.devtools.why.shrinking.results import Evidence
from toolchat.devtools.why.shrinking.search import Search
from toolchat.devtools.why.shrinking.token_counts import compare_counts
from toolchat.dialects.foreign.tool_places import list_tools
from toolchat.dialects.pieces.fields import STREAM_FIELDS

# A smaller budget than this goes to shrinking first, and to comparisons only if some is left.
_MIN_AMPLE_BUDGET = 10


class Investigation:
    """Its attributes hold all that is known so far, wherever `run` is interrupted."""

    def __init__(
        self, sender: BudgetedSender, start: Draft, on_step: Callable[[str], None]
    ) -> None:
        self.start = start
        self.answers: list[Answer] = []
        """These are the answers to the original."""
        self.evidence = Evidence()
        self.search: Search | None = None
        """There is one once the original has failed."""
        self._sender = sender
        self._on_step = on_step
        self._is_ample = sender.budget >= _MIN_AMPLE_BUDGET

    @property
    def best(self) -> Draft:
        return self.search.best if self.search else self.start

    async def run(self, url: str) -> None:
        """Raise HaltError if it cannot go on to the end. `url` says whose rules hold."""
        body = self.start.body
        failure = await self._reproduce()
        if failure is None:
            self._on_step("Streaming the other way")
            evidence, failure = await streaming.compare_calls(self._sender, body, self.answers)
            self.evidence.add(evidence)
        if failure is None:
            await self._compare_counts()
            return

        judge = Judge(self._sender, FormCheck(self._sender.dialect, body, url), failure)
        failing = self.start
        if failure.kind == LOST_CALL and self.answers[0].has_calls:
            failing = replace(failing, body=flip_streaming(self._sender.dialect, body))
        self.search = Search(judge, failing, self._on_step)
        if failure.kind == LOST_CALL:
            await self.search.run(self._sender.dialect.bodies.required_fields)
            return

        if not failure.is_refusal or self.answers[-1].may_be_outage:
            await self._measure_chance(judge)
        if self._is_ample and not failure.is_refusal:
            await self._compare_counts()
        elif self._is_ample and not body.get("stream"):
            await judge.try_capping(body)
        await self._shrink_and_flip(judge, self.search)

    async def _reproduce(self) -> Failure | None:
        self._on_step("Sending the original")
        has_tools = await asyncio.to_thread(list_tools, self.start.body)
        may_call = has_tools or not self._sender.dialect.has_native_tools
        for _ in range(TRIES if may_call else 1):
            answer = await self._sender.send(self.start.body)
            self.answers.append(answer)
            if answer.failures:
                return answer.failures[0]
        return None

    async def _measure_chance(self, judge: Judge) -> None:
        """If a failure does not come again, every piece would seem to be needed for it."""
        count = 1
        while len(self.answers) < (TRIES if count > 1 else 2 * TRIES):
            self.answers.append(await self._sender.send(self.start.body))
            count += judge.failure in self.answers[-1].failures
        seen = f"The original failed in {count} of {len(self.answers)} tries"
        if count == 1:
            raise HaltError("no_verdict", f"{seen}, which is too seldom to shrink it by.")
        if count < len(self.answers):
            judge.tries = TRIES
            self.evidence.notes.append(
                f"{seen}, so each smaller request had up to {TRIES}, "
                "and what remains may be more than the failure needs."
            )

    async def _shrink_and_flip(self, judge: Judge, search: Search) -> None:
        if self._is_ample:
            self._sender.reserved = 2 if judge.failure.is_refusal else TRIES
        spent = None
        try:
            await search.run(self._sender.dialect.bodies.required_fields)
        except HaltError as halt:
            if halt.reason != "budget":
                raise
            spent = halt

        self._sender.reserved = 0
        # The other way goes without these fields, so it would work if one of them is the cause.
        named = {cause.path[0] for cause in search.causes if cause.path} | judge.failure.words
        if named.isdisjoint(STREAM_FIELDS):
            self._on_step("Streaming the other way")
            compared = await streaming.compare_failure(self._sender, judge, search.best.body)
            self.evidence.add(compared)
        if spent is not None:
            raise spent

    async def _compare_counts(self) -> None:
        self._on_step("Comparing counts of tokens")
        has_calls = any(answer.has_calls for answer in self.answers)
        self.evidence.add(await compare_counts(self._sender, self.start, has_calls=has_calls))
