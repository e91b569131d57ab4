"""Says why a server refused a request: by the API's rules, or else by the server's own words."""

import re
from http import HTTPStatus

from toolchat.core.diagnosis import Culprit, Diagnosis, write_pointer
from toolchat.devtools.why.dropped import merge_dropped
from toolchat.devtools.why.named_parts import find_named_message, find_named_tool, list_named_fields
from toolchat.devtools.why.pointers import CallPlaces, overlap
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.refusals import blame
from toolchat.providers.refusal import RefusalError, parse_body
from toolchat.providers.stream_refusal import StreamRefusalError

# These say only what the server said, so whatever shrinking finds says more.
VAGUE_RULES = ("refused", "refused-tool", "refused-message", "outage", "error-event")

_UNKNOWN_FIX = "No rule explains this, so the culprit is only a guess; shrink the request to see."
_ERROR_500_FIX = (
    "Try again, and if it recurs, shrink the request: some servers answer 500 to a faulty one."
)
_KEY_FIX = "Give the key that this server issued, and check that it has not expired."
_OVERFLOW_FIX = "Send less history or fewer tools, or use a model with a larger context window."
_REJECTED_CALL_FIX = "Retry, simplify the tool's schema, or use a model that calls tools better."
_FILTER_FIX = "Reword the prompt or the result that set the filter off."
_TOOL_FIX = "Mend that tool's definition as the server says; shrinking finds the keyword."
_SIGNATURE_FIX = "Send the reasoning back unchanged, and only to the model that wrote it."
_MEDIA_FIX = "Send it smaller or in another format, or leave it out."
_NOT_STORED_FIX = "Send the history in full, without ids of what this server has not stored."
_MISSING_RESULT_FIX = "Send a result for each call of the reply that the request goes on from."
_STRAY_RESULT_FIX = "Go on from the reply that made this call, and give its `call_id` as it came."

# Ollama and llama.cpp answer so if they cannot read what the model wrote.
_UNPARSED_CALL = re.compile(r"error parsing tool call|Failed to parse input at pos")
_FILTERED = re.compile(r"content management policy|violating our usage polic|\"content_filter\"")
# Only the server can see these faults, if it holds the history.
_NOT_STORED = re.compile(r"\b(response|item|conversation) with id \S+ not found", re.IGNORECASE)
_MISSING_RESULT = re.compile(r"No tool output found for [\w ]{1,20} call ")
_STRAY_RESULT = re.compile(r"No tool call found for [\w ]{1,30} with call_id ([\w-]+)")

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?')


def explain_refusal(
    request: SentRequest,
    earlier: SentRequest | None,
    later: SentRequest | None,
) -> list[Diagnosis]:
    """Explain a refused request, given the nearest ones around it that the model answered.

    The list is empty only for an error in a stream that tells nothing of the request.
    """
    refusal = request.refusal
    assert refusal is not None
    sent = request.step.sent
    advice = refusal.advise(url=sent.url, model=sent.model, key_advice=_KEY_FIX)

    beside = _explain_beside_content(refusal, advice, sent.model)
    if beside is not None:
        return [beside]

    broken = _list_broken_rules(request, [each for each in (earlier, later) if each is not None])
    fields = list_named_fields(refusal, request)
    broken = _keep_named(broken, refusal, request, fields)
    if earlier is not None and not fields:
        broken = merge_dropped(broken, request, earlier)
    if broken:
        return broken

    named = _explain_held(refusal, request) or _explain_named(refusal, request, fields)
    if named is not None:
        return [named]
    if refusal.may_pass:
        return [_report(refusal, "server", "outage", _ERROR_500_FIX)]
    if advice:
        return [_report(refusal, "app", "not-served", advice)]
    if isinstance(refusal, StreamRefusalError):
        return []
    culprit: Culprit = "app" if refusal.status < HTTPStatus.INTERNAL_SERVER_ERROR else "server"
    return [_report(refusal, culprit, "refused", _UNKNOWN_FIX)]


def _report(
    refusal: RefusalError, culprit: Culprit, rule: str, fix: str, pointer: str = ""
) -> Diagnosis:
    return Diagnosis(culprit=culprit, rule=rule, problem=str(refusal), fix=fix, pointer=pointer)


def _explain_beside_content(refusal: RefusalError, advice: str, model: str) -> Diagnosis | None:
    """With these causes, the server has found no fault in the form of the history or the tools."""
    message = refusal.message
    if blame.read_rejected_call(parse_body(refusal.body)) or _UNPARSED_CALL.search(message):
        return _report(refusal, "model", "rejected-call", _REJECTED_CALL_FIX)
    if refusal.is_key_refused:
        return _report(refusal, "app", "key", advice)
    if refusal.is_account_problem:
        return _report(refusal, "server", "quota", advice)
    if refusal.is_overflow:
        return _report(refusal, "app", "overflow", _OVERFLOW_FIX)
    if refusal.refuses_tools:
        return _report(refusal, "server", "no-tools", advice)
    if _FILTERED.search(refusal.body):
        return _report(refusal, "server", "content-filter", _FILTER_FIX)
    # llama.cpp and Ollama answer 500 to many faults of a request.
    if refusal.may_pass and refusal.status != HTTPStatus.INTERNAL_SERVER_ERROR:
        return _report(refusal, "server", "outage", advice or "Try again later.")
    if blame.blames_signature(message) or _NOT_STORED.search(message):
        return None
    if refusal.status < HTTPStatus.BAD_REQUEST or refusal.is_unknown_path:
        fix = "Check the base URL, and that it has this API."
        return _report(refusal, "app", "wrong-address", fix)
    if refusal.status == HTTPStatus.NOT_FOUND or (refusal.lacks_model and model in message):
        return _report(refusal, "app", "not-served", advice)
    return None


def _list_broken_rules(request: SentRequest, accepted: list[SentRequest]) -> list[Diagnosis]:
    """What the same server and model have accepted is not why they refuse."""
    if not request.body:
        return []
    sent = request.step.sent
    broken = request.dialect.check_request(request.body, sent.url)
    for other in accepted:
        if broken and (other.step.sent.url, other.step.sent.model) == (sent.url, sent.model):
            tolerated = set(map(_name_kind, other.dialect.check_request(other.body, sent.url)))
            broken = [each for each in broken if _name_kind(each) not in tolerated]
    return broken


def _name_kind(fault: Diagnosis) -> str:
    """A program repeats a fault with each call, under other ids. Its tools stay as they are."""
    return fault.problem if overlap(fault.pointer, "/tools") else _QUOTED.sub("", fault.problem)


def _keep_named(
    broken: list[Diagnosis], refusal: RefusalError, request: SentRequest, fields: list[str]
) -> list[Diagnosis]:
    """Servers differ in what they let pass, so their own words rule out the other faults."""
    if _blames_media(refusal):
        return [each for each in broken if each.rule == "media-in-result"]
    if "grammar" in refusal.message:
        broken = [each for each in broken if each.rule.endswith("-schema")]
    places = [write_pointer(field) for field in fields]
    if broken and (tool := find_named_tool(refusal, request)):
        places.append(tool)
    if not places:
        return broken
    return [each for each in broken if any(overlap(each.pointer, place) for place in places)]


def _blames_media(refusal: RefusalError) -> bool:
    return blame.blames_picture(refusal.message) or blame.blames_document(refusal.message)


def _explain_held(refusal: RefusalError, request: SentRequest) -> Diagnosis | None:
    if _NOT_STORED.search(refusal.message):
        return _report(refusal, "app", "not-stored", _NOT_STORED_FIX)
    if _MISSING_RESULT.search(refusal.message):
        return _report(refusal, "app", "missing-result", _MISSING_RESULT_FIX)
    stray = _STRAY_RESULT.search(refusal.message)
    if stray is None:
        return None
    pointer = CallPlaces(request.body, request.history_field).find_result(stray[1])
    return _report(refusal, "app", "result-without-call", _STRAY_RESULT_FIX, pointer)


def _explain_named(
    refusal: RefusalError, request: SentRequest, fields: list[str]
) -> Diagnosis | None:
    if fields:
        names = " or ".join(f"`{field}`" for field in fields)
        fix = f"Leave out {names}, or give it a value that this server and model take."
        return _report(refusal, "app", "refused-field", fix, write_pointer(fields[0]))
    message = find_named_message(refusal, request)
    if blame.blames_signature(refusal.message):
        return _report(refusal, "app", "refused-signature", _SIGNATURE_FIX, message)
    if _blames_media(refusal):
        return _report(refusal, "app", "refused-media", _MEDIA_FIX, message)
    if message:
        fix = "Change that message as the server says."
        return _report(refusal, "app", "refused-message", fix, message)
    tool = find_named_tool(refusal, request)
    return _report(refusal, "app", "refused-tool", _TOOL_FIX, tool) if tool else None
