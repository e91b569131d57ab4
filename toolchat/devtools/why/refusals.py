"""Says why a server refused a request: by the API's rules, or else by the server's own words."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from toolchat.core.diagnosis import Culprit, Diagnosis, write_pointer
from toolchat.devtools.why.dropped import merge_dropped
from toolchat.devtools.why.pointers import overlap
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects import blame
from toolchat.dialects.parsed import RequestError
from toolchat.providers.refusal import RefusalError, parse_body
from toolchat.providers.stream_refusal import StreamRefusalError

# These say only what the server said, so whatever shrinking finds says more.
VAGUE_RULES = ("refused", "refused-tool", "refused-message", "outage", "error-event")

_SHRINK_FIX = "Shrink the request to find the part that the server refuses."
_KEY_FIX = "Give the key that this server issued, and check that it has not expired."
_OVERFLOW_FIX = "Send less history or fewer tools, or use a model with a larger context window."
_REJECTED_CALL_FIX = (
    "Ask again, simplify the tool's schema, or use a model that calls tools better."
)
_TOOL_FIX = "Mend that tool's definition as the server says; shrinking finds the keyword."
_SIGNATURE_FIX = "Send the reasoning back unchanged, and only to the model that wrote it."
_MEDIA_FIX = "Send it smaller or in another format, or leave it out."

# The name of a field is a plain word too, unless it has an underscore or is set off.
_FIELD_NAME = r"""(?:['"`(]|(?:parameter|argument|field|property)s?\W{{1,3}}|^){0}(?![\w-])"""
_PLAIN_WORDS = ("model", "user", "stream", "store", "text", "include", "stop", "system", "n")
_PLACE = r"\b{0}(?:\[|\.|\W{{1,3}}(?=\d))(\d{{1,6}})\b"


def explain_refusal(request: SentRequest, accepted: SentRequest | None) -> list[Diagnosis]:
    """Explain a refused request. `accepted` is the latest before it that the model answered.

    The list is empty only for an error in a stream that tells nothing of the request.
    """
    refusal = request.refusal
    assert refusal is not None
    sent = request.step.sent
    advice = refusal.advise(url=sent.url, model=sent.model, key_advice=_KEY_FIX)
    report = partial(_report, refusal)

    beside = _explain_beside_content(refusal, advice, report)
    if beside is not None:
        return [beside]

    field = _find_named_field(refusal, request)
    broken = _list_broken_rules(request, accepted)
    if field:
        broken = [each for each in broken if overlap(each.pointer, write_pointer(field))]
    elif accepted is not None:
        broken = merge_dropped(broken, request, accepted)
    if broken:
        return broken

    named = _explain_named(refusal, request, field, report)
    if named is not None:
        return [named]
    if refusal.may_pass:
        return [report("server", "outage", advice or "Try again later.")]
    if advice:
        return [report("app", "not-served", advice)]
    if isinstance(refusal, StreamRefusalError):
        return []
    return [report("server", "refused", _SHRINK_FIX)]


Report = Callable[[Culprit, str, str], Diagnosis]


def _report(refusal: RefusalError, culprit: Culprit, rule: str, fix: str) -> Diagnosis:
    return Diagnosis(culprit=culprit, rule=rule, problem=str(refusal), fix=fix)


def _explain_beside_content(refusal: RefusalError, advice: str, report: Report) -> Diagnosis | None:
    """With these causes, the server never judged the history or the tools."""
    if blame.read_rejected_call(parse_body(refusal.body)) is not None:
        return report("model", "rejected-call", _REJECTED_CALL_FIX)
    if refusal.is_key_refused:
        return report("app", "key", advice)
    if refusal.is_account_problem:
        return report("server", "quota", advice)
    if refusal.is_overflow:
        return report("app", "overflow", _OVERFLOW_FIX)
    if refusal.refuses_tools:
        return report("server", "no-tools", advice)
    # llama.cpp and Ollama answer 500 to many faults of a request.
    if refusal.may_pass and refusal.status != HTTPStatus.INTERNAL_SERVER_ERROR:
        return report("server", "outage", advice or "Try again later.")
    if refusal.status < HTTPStatus.BAD_REQUEST or refusal.is_unknown_path:
        return report("app", "wrong-address", "Check the base URL, and that it has this API.")
    if refusal.status == HTTPStatus.NOT_FOUND and not blame.blames_signature(refusal.message):
        return report("app", "not-served", advice)
    return None


def _list_broken_rules(request: SentRequest, accepted: SentRequest | None) -> list[Diagnosis]:
    """What the same server and model have just accepted is not why they refuse now."""
    if not request.body:
        return []
    sent = request.step.sent
    broken = request.dialect.check_request(request.body, sent.url)
    if not broken or accepted is None:
        return broken
    if (accepted.step.sent.url, accepted.step.sent.model) != (sent.url, sent.model):
        return broken
    tolerated = set(accepted.dialect.check_request(accepted.body, sent.url))
    return [each for each in broken if each not in tolerated]


def _find_named_field(refusal: RefusalError, request: SentRequest) -> str:
    """Find the one option of the body that the server names. The prompt and tools are none."""
    dialect = request.dialect
    message = refusal.message
    others = (*dialect.prompt_fields, dialect.tools_field)
    is_about_content = blame.blames_signature(message) or blame.may_blame_definition(message)
    if is_about_content or _find_named_message(refusal, request):
        return ""
    named = []
    for field in request.body.keys() - {*others, "model"}:
        pattern = _FIELD_NAME if field in _PLAIN_WORDS else r"(?<![\w.-]){0}(?![\w-])"
        if field and re.search(pattern.format(re.escape(field)), message):
            named.append(field)
    return named[0] if len(named) == 1 else ""


def _find_named_message(refusal: RefusalError, request: SentRequest) -> str:
    field = request.history_field
    history = request.body.get(field)
    place = re.search(_PLACE.format(field), refusal.message)
    if place is None or not isinstance(history, list) or int(place[1]) >= len(history):
        return ""
    return write_pointer(field, int(place[1]))


def _explain_named(
    refusal: RefusalError, request: SentRequest, field: str, report: Report
) -> Diagnosis | None:
    if field:
        fix = f"Leave out `{field}`, or give it a value that this server and model take."
        return replace(report("app", "refused-field", fix), pointer=write_pointer(field))
    message = _find_named_message(refusal, request)
    if blame.blames_signature(refusal.message):
        return replace(report("app", "refused-signature", _SIGNATURE_FIX), pointer=message)
    if blame.blames_picture(refusal.message) or blame.blames_document(refusal.message):
        return replace(report("app", "refused-media", _MEDIA_FIX), pointer=message)
    if message:
        fix = "Change that message as the server says."
        return replace(report("app", "refused-message", fix), pointer=message)
    tool = _find_named_tool(refusal, request)
    if tool:
        return replace(report("app", "refused-tool", _TOOL_FIX), pointer=tool)
    return None


def _find_named_tool(refusal: RefusalError, request: SentRequest) -> str:
    dialect = request.dialect
    if not blame.may_blame_definition(refusal.message):
        return ""
    try:
        specs = dialect.read_request(request.body).tools
        sent_tools = dialect.read_tools(request.body)
        blamed = blame.find_blamed_tools(refusal.body or refusal.message, sent_tools, specs)
    except (RequestError, LookupError, TypeError):  # Another program's tools can have any shape.
        return ""
    declarations = [spec.declaration for spec in blamed if spec.declaration]
    for name, entry in sent_tools:
        if any(each.content == entry or each.namespace == name for each in declarations):
            index = request.body[dialect.tools_field].index(entry)
            return write_pointer(dialect.tools_field, index)
    return ""
