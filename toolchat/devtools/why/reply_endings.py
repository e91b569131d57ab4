"""Finds a reply that is sound in its format, but ended before it gave a call or an answer."""

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis, write_pointer
from toolchat.devtools.why.exchange import RecordedExchange
from toolchat.devtools.why.leaked_calls import check_for_leak, list_offered_tools
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.foreign.parsed import Result
from toolchat.dialects.reply_rules.faults import blame_server, name_call

_LIMIT_FIELDS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
# No server has a smaller context. A smaller limit may have gone on reasoning that is not counted.
_MIN_CONTEXT_TOKENS = 2000
# An empty reply takes a few tokens itself. With this many, the model has written something.
_MIN_SWALLOWED_TOKENS = 16

_ENLARGE = (
    "Send less, or give the server a larger context or limit (llama.cpp: -c and -n; vLLM: "
    "--max-model-len; Ollama: OLLAMA_CONTEXT_LENGTH)."
)


def check_ending(exchange: RecordedExchange) -> Diagnosis | None:
    reply = exchange.reply
    if reply.ending in ("refused", "failed"):
        return _check_refusal(exchange)
    if reply.ending == "cut" or _has_hidden_cut(exchange):
        return _check_cut(exchange)

    unclosed = next((call for call in reply.calls if call.cut and call.style == "marker"), None)
    if unclosed is None:
        return None
    return Diagnosis(
        culprit="model",
        rule="cut-call",
        problem=f"The reply ends before the closing tag of {name_call(unclosed)}.",
        fix="Try again, and check that no stop sequence matches the tag.",
        line=exchange.reading.find_stop_line(),
        call=unclosed.number,
    )


def explain_breakage(exchange: RecordedExchange) -> Diagnosis | None:
    """Explain a reply that failed for a reason which its bytes do not show."""
    if exchange.request.is_background and exchange.received:
        return None
    problem = exchange.reply.problem or "The reply failed."
    if not exchange.received.strip():
        return blame_server("no-reply", problem, "Check that the server runs at this URL.", 0)
    fix = "Try again, and if it recurs, look in the log of the server and of any proxy."
    return blame_server("broken-off", problem, fix, exchange.reading.last_line)


def check_emptiness(exchange: RecordedExchange) -> Diagnosis | None:
    reply = exchange.reply
    if not _is_empty(reply) or reply.ending == "cut" or not _wants_answer(exchange):
        return None
    line = exchange.reading.find_stop_line()
    tokens = reply.usage.output if reply.usage else 0
    has_reasoned = (
        reply.reasoning or "reasoning" in exchange.received or "think" in exchange.received
    )
    if tokens >= _MIN_SWALLOWED_TOKENS and not has_reasoned:
        problem = f"The server counted {tokens:,} tokens of output, but sent no text and no call."
        fix = (
            "Check the server's tool parser, which may have dropped a call that it could not read."
        )
        return blame_server("empty-reply", problem, fix, line)

    # Another program may well be done once its last call is answered.
    parts = exchange.request.parts
    if exchange.is_tapped and parts and isinstance(parts[-1], Result):
        return None
    return Diagnosis(
        culprit="model",
        rule="empty-reply",
        problem="The model ended its reply with no text and no call.",
        fix="Try again, or shrink the request, which also shows a call that only a stream loses.",
        line=line,
    )


def _is_empty(reply: ev.ReplyEnded) -> bool:
    return not (reply.text.strip() or reply.calls or reply.hosted or reply.paused)


def _wants_answer(exchange: RecordedExchange) -> bool:
    """Programs also send requests that only warm a cache or test a key, or that ask for sound."""
    if not exchange.is_tapped:
        return True
    _, limit = _find_limit(exchange)
    return bool(list_offered_tools(exchange)) and limit != 1 and "audio" not in exchange.body


def _check_refusal(exchange: RecordedExchange) -> Diagnosis | None:
    stop = exchange.reading.find_stop()
    is_stated = stop is not None and stop.reason.judge()[0] == "refused"
    if exchange.reply.ending == "failed" and not is_stated:
        return None
    line = exchange.reading.find_stop_line()
    problem = exchange.reply.problem or "The model refused."
    cut_call = next((call for call in exchange.reply.calls if call.cut), None)
    if stop is not None and is_stated and stop.reason.name != "refusal":
        fix = "Reword the prompt or the result that set the filter off, or ask for another filter."
        return blame_server("content-filter", problem, fix, line, cut_call)
    if not _wants_answer(exchange):
        return None
    return Diagnosis(
        culprit="model",
        rule="model-refused",
        problem=problem,
        fix="Reword the request, or try another model.",
        line=line,
        call=cut_call.number if cut_call else None,
    )


def _has_hidden_cut(exchange: RecordedExchange) -> bool:
    """Some servers call a reply complete that ran into the limit. Its count gives it away."""
    reply = exchange.reply
    _, limit = _find_limit(exchange)
    return limit > 0 and reply.usage is not None and reply.usage.output >= limit


def _find_cut_call(reply: ev.ReplyEnded) -> ev.Call | None:
    for call in reply.calls:
        if call.cut:
            return call
    last = reply.calls[-1] if reply.calls else None
    if last and last.style == "json" and last.arguments and not is_whole_object(last.arguments):
        return last
    return None


def _check_cut(exchange: RecordedExchange) -> Diagnosis | None:
    """An answer in words that is cut short loses no call, and is no finding."""
    reply = exchange.reply
    call = _find_cut_call(reply)
    if call is not None:
        place = f"in the middle of {name_call(call)}"
    elif _is_empty(reply) and _wants_answer(exchange):
        place = "before any answer or call"
    elif not reply.calls and check_for_leak(exchange):
        place = "in the middle of a call, which therefore came as text"
    else:
        return None

    line = exchange.reading.find_stop_line()
    stop = exchange.reading.find_stop()
    if reply.ending == "cut" and stop is not None and not stop.reason.is_token_limit:
        problem = f"The server stopped the reply {place} ({stop.reason.word})."
        fix = _ENLARGE if "context" in stop.reason.name else "Try again, or ask for less at once."
        return blame_server("cut-call", problem, fix, line, call)

    field, limit = _find_limit(exchange)
    if not limit or _stops_short_of(reply, limit):
        problem = f"The server's context or its own token limit cut the reply {place}."
        return blame_server("token-limit", problem, _ENLARGE, line, call)
    return Diagnosis(
        culprit="app",
        rule="token-limit",
        problem=f"The request's {field} of {limit:,} cut the reply {place}.",
        fix=f"Raise {field}, which has to cover the reasoning and all arguments.",
        pointer=write_pointer(field),
        line=line,
        call=call.number if call else None,
    )


def _find_limit(exchange: RecordedExchange) -> tuple[str, int]:
    for field in _LIMIT_FIELDS:
        limit = exchange.body.get(field)
        if isinstance(limit, int) and limit > 0:
            return field, limit
    return "", 0


def _stops_short_of(reply: ev.ReplyEnded, limit: int) -> bool:
    usage = reply.usage
    if usage is None or max(usage.total, limit) < _MIN_CONTEXT_TOKENS:
        return False
    return 0 < usage.output < limit / 2
