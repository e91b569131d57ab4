"""Asks the model and answers its calls, until it is clear whether it does as a case expects."""

from collections.abc import Sequence

from toolchat.core.approval import MadeUpResult
from toolchat.core.names import TOOL_SEARCH
from toolchat.devtools.cases.case import NO_CALL, Case, StubbedCall
from toolchat.devtools.cases.scoring import Miss, Progress, find_forbidden, score_first_calls
from toolchat.engine.rehearsal import Proposal, Rehearsal

MAX_REQUESTS_FOR_A_CALL = 3
# A sequence has a request for each of its calls, and this many for searches, reads and the answer.
MAX_SPARE_REQUESTS = 6

_CALL_AS_TEXT = "call as text"
_NO_STUB = MadeUpResult("this is not available now", is_error=True)
_PLAIN_SUCCESS = MadeUpResult("ok")
_LACKS_RESULT = "the model got no real result to go on from. Give one with --stubs"


class Player:
    """Plays one run of a case."""

    def __init__(self, case: Case, rehearsal: Rehearsal) -> None:
        self.progress = Progress(case.calls, rehearsal.tools)
        self.doubt = ""
        self._case = case
        self._rehearsal = rehearsal

    async def play(self) -> Miss | None:
        """Return None for a hit."""
        case = self._case
        proposals = await self._rehearsal.ask()
        if not (case.calls or case.only_forbids):
            proposals = await self._pass_searches(proposals)
        if not proposals:
            return await self._judge_first_words()
        if case.calls or case.only_forbids:
            return await self._go_on(proposals)

        self._rehearsal.leave_unanswered(proposals)
        tools = self._rehearsal.tools
        return find_forbidden(case, proposals) or score_first_calls(case, proposals, tools)

    async def _pass_searches(self, proposals: list[Proposal]) -> list[Proposal]:
        """Return the calls of the first reply that is not just a search for tools."""
        for _ in range(MAX_REQUESTS_FOR_A_CALL - 1):
            if not proposals or not all(map(_is_search, proposals)):
                break
            await self._rehearsal.answer(proposals, {})
            proposals = await self._rehearsal.ask()
        return proposals

    async def _judge_first_words(self) -> Miss | None:
        """A reply that is no answer does not show that the model would have made no call."""
        case = self._case
        fault = await self._find_fault()
        if case.tool or case.calls:
            return Miss(fault or NO_CALL)
        if fault and case.is_prompt_alone:  # Files have always had a hit for this.
            self.doubt = f'there was no answer ({fault}). With never = ["*"], that is a miss'
            return None
        return Miss(fault) if fault else None

    async def _find_fault(self) -> str | None:
        """Say why the last reply, which has no call, is no answer either."""
        reply = self._rehearsal.reply
        if await self._rehearsal.has_call_as_text():
            return _CALL_AS_TEXT
        if reply.ending == "cut":
            return "cut reply"
        if reply.ending != "refused" and not reply.text.strip():
            return "empty reply"
        return None

    async def _go_on(self, proposals: list[Proposal]) -> Miss | None:
        """Answer the calls until the model has done. It may go wrong after the last expected."""
        progress = self.progress
        near_miss = None
        for number in range(len(self._case.calls) + MAX_SPARE_REQUESTS):
            if number > 0:
                proposals = await self._rehearsal.ask()
            if not proposals:
                return await self._judge_last_words(near_miss)

            taken = progress.take(proposals)
            others = [each for each in proposals if each.call.number not in taken]
            miss = find_forbidden(self._case, proposals)
            if self._case.calls and miss is None:
                miss = next(filter(None, map(progress.judge_unexpected, others)), None)
            if miss is not None:
                self._rehearsal.leave_unanswered(proposals)
                return miss

            # If the step never comes, the read in its place says more than the last words.
            reads = [each for each in others if not each.is_builtin]
            if taken:
                near_miss = None
            elif reads and near_miss is None:
                near_miss = progress.blame(reads[0])
            await self._answer(proposals, taken)
        return None if progress.is_complete else near_miss or Miss("too many requests")

    async def _judge_last_words(self, near_miss: Miss | None) -> Miss | None:
        """Many models have nothing to say after their last call."""
        fault = await self._find_fault()
        if fault == _CALL_AS_TEXT:
            return Miss(fault)
        return None if self.progress.is_complete else near_miss or Miss(fault or NO_CALL)

    async def _answer(self, proposals: Sequence[Proposal], taken: dict[int, StubbedCall]) -> None:
        results = {}
        for each in proposals:
            if each.validated is None:
                continue
            step = taken.get(each.call.number)
            result = step.result if step else self.progress.find_result(each)
            result = result or await self._rehearsal.find_stub(each.validated)
            if result is None and not self._case.calls:
                self.doubt = _LACKS_RESULT
            results[each.call.number] = result or (_PLAIN_SUCCESS if step else _NO_STUB)
        await self._rehearsal.answer(proposals, results)


def _is_search(proposal: Proposal) -> bool:
    return proposal.is_builtin and proposal.tool == TOOL_SEARCH
