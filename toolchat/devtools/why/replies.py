"""Finds what went wrong with the reply to one request of a session."""

from dataclasses import replace
from functools import partial

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.devtools.why.cut_prompts import check_prompt, find_stated_cut
from toolchat.devtools.why.exchange import RecordedExchange
from toolchat.devtools.why.leaked_calls import check_for_leak
from toolchat.devtools.why.reply_endings import check_emptiness, check_ending, explain_breakage
from toolchat.devtools.why.sent_requests import STATED_REFUSAL
from toolchat.dialects.decoding.drafts import is_same_object
from toolchat.dialects.foreign.parsed import Reply
from toolchat.sessions.repair import LOST_REPLY
from toolchat.sessions.steps import RequestStep
from toolchat.util.masking import MASK

_INTERNAL_ERROR = Diagnosis(
    culprit="app",
    rule="internal-error",
    problem="There was an internal error.",
    fix="Report this bug of toolchat, with the log that `toolchat doctor` names.",
)


def examine_reply(
    step: RequestStep,
    body: Json,
    previous: tuple[RequestStep, Json] | None = None,
    next_body: Json | None = None,
    *,
    checks_prompt: bool = True,
) -> list[Diagnosis]:
    """List the faults of a request's reply. An HTTP refusal is left to the caller.

    `previous` is the latest earlier request whose reply has usage, with its body. `next_body`
    shows whether a tapped program has got the calls whole. `checks_prompt` compares the count of
    tokens with the prompt, which can read the whole history.
    """
    reply = step.reply
    if reply is None or reply.ending == "cancelled" or STATED_REFUSAL.match(reply.problem):
        return []
    if reply.problem == LOST_REPLY.problem:  # The store is damaged, and not the reply.
        return []
    if reply.problem == _INTERNAL_ERROR.problem:
        return [replace(_INTERNAL_ERROR, request=step.number)]
    exchange = RecordedExchange(step, body, reply)
    earlier = None
    if previous is not None and previous[0].reply is not None:
        earlier = RecordedExchange(previous[0], previous[1], previous[0].reply)

    prompt_fault = find_stated_cut(exchange)
    if prompt_fault is None and checks_prompt:
        prompt_fault = check_prompt(exchange, earlier)
    faults = _check_reply(exchange, next_body, is_prompt_cut=prompt_fault is not None)
    if prompt_fault is not None:
        faults.insert(0, prompt_fault)
    return [replace(fault, request=step.number) for fault in faults]


def _check_reply(
    exchange: RecordedExchange,
    next_body: Json | None,
    *,
    is_prompt_cut: bool,
) -> list[Diagnosis]:
    """Each of these causes would also show as those after it, so only the first is told."""
    faults = _check_format(exchange, next_body)
    if exchange.reply.ending == "failed":
        if faults or is_prompt_cut:
            return faults
        return _as_list(check_ending(exchange) or explain_breakage(exchange))

    ending = check_ending(exchange)
    if ending is not None:
        return [ending, *(fault for fault in faults if fault.call not in (None, ending.call))]
    # A model that has not seen its whole prompt is not to blame for what it wrote.
    if is_prompt_cut:
        return faults
    leak = check_for_leak(exchange)
    if leak is not None:
        return [leak, *(fault for fault in faults if fault.rule != "missing-call")]
    return faults or _as_list(check_emptiness(exchange))


def _check_format(exchange: RecordedExchange, next_body: Json | None) -> list[Diagnosis]:
    received = exchange.received
    # A recording that a key was taken out of is not what the server sent.
    if not received.strip() or (MASK in received and exchange.reply.ending != "failed"):
        return []
    check = partial(exchange.dialect.check_reply, exchange.body, received)
    faults = check(is_for_sdk=exchange.is_tapped)
    if faults and exchange.is_tapped and _has_got_calls(exchange, next_body):
        faults = check(is_for_sdk=False)
    offset = exchange.step.sent.first_call - 1
    return [
        each if each.call is None else replace(each, call=each.call + offset) for each in faults
    ]


def _has_got_calls(exchange: RecordedExchange, next_body: Json | None) -> bool:
    """A program that sends the calls back as they were meant has coped with any quirk."""
    parts = exchange.read(next_body or {}).parts
    replies = [part for part in parts if isinstance(part, Reply)]
    calls = exchange.reply.calls
    if not replies or len(replies[-1].calls) != len(calls):
        return False
    return all(
        sent.name == call.name and _is_same(sent.arguments, call.arguments)
        for sent, call in zip(replies[-1].calls, calls, strict=True)
    )


def _is_same(first: str, second: str) -> bool:
    return first == second or is_same_object(first or "{}", second or "{}")


def _as_list(fault: Diagnosis | None) -> list[Diagnosis]:
    return [] if fault is None else [fault]
