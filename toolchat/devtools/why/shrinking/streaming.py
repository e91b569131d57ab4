"""Asks for the reply the other way. The model is the same, so a difference is the server's."""

import asyncio

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking.budget import Answer, BudgetedSender
from toolchat.devtools.why.shrinking.failures import Failure
from toolchat.devtools.why.shrinking.judge import LOST_CALL, TRIES, Judge, flip_streaming
from toolchat.devtools.why.shrinking.results import Evidence
from toolchat.dialects.pieces.fields import cap_output

RULE = "streaming-differs"


async def compare_failure(sender: BudgetedSender, judge: Judge, body: Json) -> Evidence:
    """See whether a body that fails also does so the other way."""
    failure = judge.failure
    other = flip_streaming(sender.dialect, body)
    way = _name_way(other)
    if not await asyncio.to_thread(judge.form.have_same_faults, body, other):
        return Evidence()  # The request itself is wrong for one of the two ways.

    tries = 1 if failure.is_refusal else TRIES
    for _ in range(tries):
        answer = await _send_other(sender, other, failure)
        if failure in answer.failures:
            return Evidence(notes=[f"It fails in the same way when {way}."])
        if answer.is_refused or (answer.failures and not failure.is_refusal):
            return Evidence(notes=[f"When {way}, it fails otherwise. {answer.failures[0].text}"])

    if judge.tries > 1:
        note = f"It did not fail in {tries} tries when {way}, but that may be chance."
        return Evidence(notes=[note])
    problem = f"The request fails when {_name_way(body)}, and not when {way}."
    if answer.has_calls:
        problem += f" When {way}, a call comes."
    return Evidence([_blame_server(problem, working=other)])


async def compare_calls(
    sender: BudgetedSender,
    body: Json,
    answers: list[Answer],
) -> tuple[Evidence, Failure | None]:
    """See whether a call comes only one way. If so, the way that loses it has failed."""
    has_calls = answers[0].has_calls
    if any(answer.has_calls != has_calls for answer in answers):
        return Evidence(), None

    other = flip_streaming(sender.dialect, body)
    for _ in answers:
        answer = await sender.send(other)
        if answer.is_refused:
            note = f"When {_name_way(other)}, it is refused. {answer.failures[0].text}"
            return Evidence(notes=[note]), None
        if answer.has_calls == has_calls:
            return Evidence(), None
    if len(answers) < TRIES:
        return Evidence(), None

    working, losing = (body, other) if has_calls else (other, body)
    problem = (
        f"A call came in {TRIES} of {TRIES} replies when {_name_way(working)}, "
        f"and in none of {TRIES} when {_name_way(losing)}."
    )
    diagnosis = _blame_server(problem, working)
    return Evidence([diagnosis]), Failure(LOST_CALL, text=problem, fix=diagnosis.fix)


async def _send_other(sender: BudgetedSender, other: Json, failure: Failure) -> Answer:
    if not failure.is_refusal:
        return await sender.send(other)
    if not other["stream"]:
        # If a short reply ends the failure, the cap may have done that, so it is tried without.
        answer = await sender.send(cap_output(other))
        if failure in answer.failures:
            return answer
    return await sender.send(other, needs_reply=False)


def _name_way(body: Json) -> str:
    return "streamed" if body.get("stream") else "not streamed"


def _blame_server(problem: str, working: Json) -> Diagnosis:
    way = "streams" if working.get("stream") else "whole replies (--no-stream)"
    fix = f"Keep to {way}, and report the difference to the server's makers."
    return Diagnosis(culprit="server", rule=RULE, problem=problem, fix=fix, pointer="/stream")
