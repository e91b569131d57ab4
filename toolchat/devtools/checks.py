"""Runs one case once, to see whether a model picks the right tools. No tool is run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.names import TOOL_SEARCH
from toolchat.devtools.cases.case import NO_CALL, Case
from toolchat.devtools.cases.scenes import make_scene
from toolchat.devtools.cases.scoring import Miss, Progress, find_forbidden, score_first_calls
from toolchat.engine.conversation import Conversation
from toolchat.engine.rehearsal import Proposal, Rehearsal
from toolchat.providers.refusal import RefusalError
from toolchat.util.text import one_line

MAX_REQUESTS_FOR_A_CALL = 3
# A sequence has a request for each of its calls, and this many for searches, reads and the answer.
MAX_SPARE_REQUESTS = 6
MAX_DETAIL_CHARS = 200

_NO_STUB = MadeUpResult("this is not available now", is_error=True)
_PLAIN_SUCCESS = MadeUpResult("ok")


@dataclass(frozen=True, kw_only=True)
class Run:
    outcome: Literal["hit", "miss", "error"]
    """A request that fails is an error, and no miss of the model's."""
    instead: str = ""
    """Runs that went wrong in the same way have the same few words here."""
    detail: str = ""
    """This line has the call with its arguments, the start of the text, or the error."""
    step: int | None = None
    """This call of a sequence, from 1, is the first that did not come."""
    refusal: RefusalError | None = None
    model: str = ""
    seconds: float = 0
    usage: ev.Usage | None = None
    records: Sequence[ev.Record] = ()
    """These are a whole session, with its setup."""

    @property
    def is_key_refused(self) -> bool:
        return self.refusal is not None and self.refusal.is_key_refused


async def prepare_checks(cases: Sequence[Case], conversation: Conversation) -> None:
    """Raise ToolchatError for what would fail every run, such as a model that is not chosen."""
    await conversation.rehearsals.prepare([spec for case in cases for spec in case.declared_tools])
    if conversation.model.server is not None and any(case.request is None for case in cases):
        await conversation.model.settle()


async def run_case(case: Case, conversation: Conversation) -> Run:
    """Ask the model, after `prepare_checks`. Only a mistake in the options raises ConfigError."""
    recording = conversation.rehearsals.new_recording()
    started = time.monotonic()
    try:
        scene = await asyncio.to_thread(make_scene, case, conversation)
        run = await _play(case, await conversation.rehearsals.start(scene, recording))
    except ConfigError:
        raise
    except ToolchatError as error:
        run = Run(outcome="error", instead="error", detail=str(error), refusal=_find_refusal(error))

    detail = conversation.rehearsals.mask(run.detail)
    if run.outcome == "error":
        recording.end(ev.TurnEnded("failed", detail))
    else:
        detail = one_line(detail, MAX_DETAIL_CHARS)
        verdict = f"The case expects {case.expected}. This run is a {run.outcome}"
        recording.end(ev.TurnEnded("done", f"{verdict}: {detail}" if detail else f"{verdict}."))

    events = [record.event for record in recording.records]
    usages = [each.usage for each in events if isinstance(each, ev.ReplyEnded) and each.usage]
    models = [each.model for each in events if isinstance(each, ev.RequestSent)]
    return replace(
        run,
        instead=conversation.rehearsals.mask(run.instead),
        detail=" ".join(detail.split()),
        model=models[-1] if models else conversation.model.profile.model,
        seconds=time.monotonic() - started,
        usage=sum(usages[1:], usages[0]) if usages else None,
        records=recording.records,
    )


def _find_refusal(error: ToolchatError) -> RefusalError | None:
    """The engine explains a refusal in an error of its own."""
    causes = (error, error.__context__)
    return next((each for each in causes if isinstance(each, RefusalError)), None)


async def _play(case: Case, rehearsal: Rehearsal) -> Run:
    if not case.calls and (case.tool or not case.never):
        return _report(await _ask_for_call(case, rehearsal), rehearsal.reply)

    progress = Progress(case.calls, rehearsal.tools)
    run = _report(await _ask_for_sequence(case, rehearsal, progress), rehearsal.reply)
    if run.outcome == "hit" or not case.calls:
        return run
    place = f"step {progress.step} of {len(case.calls)}" if progress.step else "after the last step"
    return replace(run, step=progress.step, detail=f"{place}: {run.detail}")


async def _ask_for_call(case: Case, rehearsal: Rehearsal) -> Miss | None:
    """Score the first reply that is not just a search for tools."""
    proposals = await rehearsal.ask()
    for _ in range(MAX_REQUESTS_FOR_A_CALL - 1):
        if not proposals or not all(map(_is_search, proposals)):
            break
        await rehearsal.answer(proposals, {})
        proposals = await rehearsal.ask()
    rehearsal.leave_unanswered(proposals)
    return find_forbidden(case, proposals) or score_first_calls(case, proposals, rehearsal.tools)


def _is_search(proposal: Proposal) -> bool:
    return proposal.is_builtin and proposal.tool == TOOL_SEARCH


async def _ask_for_sequence(case: Case, rehearsal: Rehearsal, progress: Progress) -> Miss | None:
    """Answer the calls until the model has done. It may yet go wrong after the last expected."""
    near_miss = None
    for _ in range(len(case.calls) + MAX_SPARE_REQUESTS):
        proposals = await rehearsal.ask()
        if not proposals:
            return None if progress.is_complete else near_miss or Miss(NO_CALL)

        taken = progress.take(proposals)
        others = [each for each in proposals if each.call.number not in taken]
        miss = find_forbidden(case, proposals)
        if case.calls and miss is None:
            miss = next(filter(None, map(progress.judge_unexpected, others)), None)
        if miss is not None:
            rehearsal.leave_unanswered(proposals)
            return miss

        # If the step never comes, the read that came in its place says more than the last words.
        reads = [progress.blame(each) for each in others if not each.is_builtin]
        near_miss = None if taken else near_miss or next(iter(reads), None)
        results = {}
        for each in proposals:
            step = taken.get(each.call.number)
            result = step.result if step else progress.find_result(each)
            if result is None and each.validated is not None:
                result = await rehearsal.find_stub(each.validated)
            results[each.call.number] = result or (_PLAIN_SUCCESS if step else _NO_STUB)
        await rehearsal.answer(proposals, results)
    return None if progress.is_complete else near_miss or Miss("too many requests")


def _report(miss: Miss | None, reply: ev.ReplyEnded) -> Run:
    if miss is None:
        return Run(outcome="hit")
    if miss.proposal is not None:
        detail = f"{miss.proposal.tool} {miss.proposal.call.arguments}"
    elif miss.instead == NO_CALL:
        detail = f"{reply.problem} {reply.text}".strip() or "an empty reply"
    else:
        detail = miss.instead
    if miss.reason:
        detail += f" ({miss.reason})"
    return Run(outcome="miss", instead=miss.instead, detail=detail)
