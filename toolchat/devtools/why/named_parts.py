"""Finds the part of a refused request that the server's words name."""

import re

from toolchat.core.diagnosis import write_pointer
from toolchat.devtools.why.sent_requests import SentRequest
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.dialects.refusals import blame
from toolchat.providers.refusal import RefusalError

# The name of a field is a plain word too, unless it has an underscore or is set off.
_FIELD_NAME = r"""(?:['"`(]|(?:parameter|argument|field|property)s?\W{{1,3}}|^){0}(?![\w-])"""
_PLAIN_WORDS = ("user", "stream", "store", "text", "include", "stop", "system", "n")
_PLACE = r"\b{0}(?:\[|\.|\W{{1,3}}(?=\d))(\d{{1,6}})\b"
# These words are of the history, though a field such as `thinking` or `user` is among them.
_OF_HISTORY = re.compile(r"reasoning_content|\broles?\b|\bitem with id\b", re.IGNORECASE)
# Two fields can clash. An error that has more is only repeating the request.
_MAX_NAMED_FIELDS = 2


def list_named_fields(refusal: RefusalError, request: SentRequest) -> list[str]:
    """List the options that the server names, in its order. The prompt and tools are none."""
    dialect = request.dialect
    message = refusal.message
    is_about_content = (
        blame.blames_signature(message)
        or blame.may_blame_definition(message)
        or _OF_HISTORY.search(message)
    )
    if is_about_content or find_named_message(refusal, request):
        return []
    starts = {}
    for field in request.body.keys() - {*dialect.prompt_fields, dialect.tools_field, "model", ""}:
        pattern = _FIELD_NAME if field in _PLAIN_WORDS else r"(?<![\w.-]){0}(?![\w-])"
        mention = re.search(pattern.format(re.escape(field)), message)
        if mention is not None:
            starts[field] = mention.start()
    if len(starts) > _MAX_NAMED_FIELDS:
        return []
    return sorted(starts, key=lambda field: starts[field])


def find_named_message(refusal: RefusalError, request: SentRequest) -> str:
    field = request.history_field
    history = request.body.get(field)
    place = re.search(_PLACE.format(field), refusal.message)
    if place is None or not isinstance(history, list) or int(place[1]) >= len(history):
        return ""
    return write_pointer(field, int(place[1]))


def find_named_tool(refusal: RefusalError, request: SentRequest) -> str:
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
