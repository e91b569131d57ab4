"""Finds what a reply had, and a tapped program left out of its next, refused request."""

import re
from collections.abc import Iterator
from contextlib import suppress

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.devtools.why.pointers import CallPlaces, item_of
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.dialects.paths import find_at
from toolchat.util.text import one_line

_MAX_NAME_CHARS = 64
_REASONING_WORDS = re.compile(r"reasoning|thinking|thought|signature", re.IGNORECASE)
# These are the words of servers that give no cause.
_NO_CAUSE = re.compile(
    r"\W*(bad request|invalid[ _]request\w*|invalid[ _]argument|provider returned error"
    r"|request contains an invalid argument)\W*",
    re.IGNORECASE,
)

# A server wants back the string under each of these keys, in an object of this type or of any.
_SEALS = (
    ("thinking", "signature", "thinking block"),
    ("redacted_thinking", "data", "thinking block"),
    ("reasoning", "id", "reasoning item"),
    ("reasoning.encrypted", "data", "`reasoning_details` entry"),
    ("reasoning.text", "signature", "`reasoning_details` entry"),
    (None, "thought_signature", "thought signature"),
    (None, "reasoning_opaque", "`reasoning_opaque` field"),
    (None, "reasoning_content", "`reasoning_content` field"),
)


def merge_dropped(
    broken: list[Diagnosis], refused: SentRequest, earlier: SentRequest
) -> list[Diagnosis]:
    """Name what was dropped of the earlier reply, in place of the rules that this breaks."""
    reply = earlier.step.reply
    if refused.step.sent.sender != "program" or reply is None or reply.interrupted:
        return broken
    if _is_held_by_server(refused):
        return broken
    places = CallPlaces(refused.body, refused.history_field)
    source = f"The reply to request {earlier.step.number}"

    lost = [call for call in reply.calls if places.find_result(call.id)]
    lost = [call for call in lost if not places.has_call(call.id)]
    if lost:
        pointers = [places.find_result(call.id) for call in lost]
        items = set(map(item_of, pointers))
        others = [each for each in broken if item_of(each.pointer) not in items]
        if others != broken:
            return [_report_calls(source, lost, pointers[0]), *others]

    # Most programs drop reasoning and most servers let them, so something must speak for it.
    assert refused.refusal is not None
    message = refused.refusal.message
    others = [each for each in broken if not each.rule.startswith("dropped-")]
    has_no_other_cause = not broken and _NO_CAUSE.fullmatch(message)
    if not (others != broken or _REASONING_WORDS.search(message) or has_no_other_cause):
        return broken
    kind = _find_dropped_seal(reply, refused)
    if kind is None:
        return broken
    pointers = [each.pointer for each in broken if each not in others]
    pointers += [places.find_call(call.id) for call in reply.calls]
    dropped = Diagnosis(
        culprit="app",
        rule="dropped-reasoning",
        problem=f"{source} had a {kind} that the program's next request has dropped or changed.",
        fix="Append the reply to the history as it came, and do not rebuild it from its calls.",
        pointer=next(filter(None, pointers), ""),
    )
    return [dropped, *others]


def _is_held_by_server(request: SentRequest) -> bool:
    if find_at(request.body, ("thread", "type")) == "continue":
        return True
    with suppress(RequestError):
        parsed = request.dialect.read_request(request.body)
        return bool(parsed.previous_reply or parsed.held_conversation)
    return False


def _report_calls(source: str, calls: list[ev.Call], pointer: str) -> Diagnosis:
    names = ", ".join(dict.fromkeys(one_line(call.tool, _MAX_NAME_CHARS) for call in calls))
    return Diagnosis(
        culprit="app",
        rule="dropped-call",
        problem=f"{source} called {names}, and the next request has the result but not the call.",
        fix="Append the model's reply, with all its calls, to the history before their results.",
        pointer=pointer,
    )


def _find_dropped_seal(reply: ev.ReplyEnded, refused: SentRequest) -> str | None:
    """Name the first signed or encrypted part of a reply that is nowhere in the history."""
    history = _list_objects(refused.body.get(refused.history_field))
    sent = {value for item in history for value in item.values() if isinstance(value, str)}
    for item in _list_objects([reply.opaque, *(call.opaque for call in reply.calls)]):
        for item_type, key, kind in _SEALS:
            seal = item.get(key) if item_type in (None, item.get("type")) else None
            if seal and isinstance(seal, str) and seal not in sent:
                return kind
    return None


def _list_objects(value: object) -> Iterator[dict[str, object]]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
