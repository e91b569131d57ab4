"""The rules on a name, and on the id and the arguments of a call in the history."""

import json
import re
from typing import Any, NoReturn

from toolchat.core.tools import Json
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules.review import API_TITLES, Review, locate, quote
from toolchat.dialects.writing.providers import Spelling


def check_name(review: Review, path: JsonPath, item: Json, noun: str, usual: Spelling) -> None:
    """Check the name of a tool or of a call. One name is one fault, wherever it stands."""
    name = item.get("name")
    path = locate(path, item, "name")
    if not isinstance(name, str):
        review.add_malformed(path, f"the name of a {noun}", name, "a string")
        return
    spelling = review.provider.tool_name or usual
    # A provider's narrower form is known to hold only where a tool is declared.
    is_usual_call = noun == "call" and re.fullmatch(usual.pattern, name)
    if not is_usual_call and not re.fullmatch(spelling.pattern, name):
        review.add(
            "illegal-name",
            path,
            f"A {noun} has the name {quote(name)}, but {review.server} takes {spelling.words}.",
            "Rename it, in the list of tools and in the calls of the history alike.",
            cause=name,
        )


def check_id(
    review: Review, path: JsonPath, call: Json, key: str, spelling: Spelling | None
) -> None:
    call_id = call.get(key)
    path = locate(path, call, key)
    if not call_id or not isinstance(call_id, str):
        review.add(
            "illegal-id",
            path,
            f"A call's `{key}` is {quote(call_id)}, so no result can name it.",
            "Give each call a string as its id, making one up if the server sent none.",
            cause="missing",
        )
    elif spelling and not re.fullmatch(spelling.pattern, call_id):
        server = review.provider.name or API_TITLES[review.api]
        review.add(
            "illegal-id",
            path,
            f"A call has the id {quote(call_id)}, but {server} takes {spelling.words}.",
            "Rewrite such ids, in the calls and in their results alike.",
            cause="spelling",
        )


def check_arguments(review: Review, path: JsonPath, call: Json) -> None:
    """Check arguments that must be the text of a JSON object."""
    arguments = call.get("arguments")
    path = locate(path, call, "arguments")
    if not isinstance(arguments, str):
        wanted = "the JSON of an object, as a string,"
        review.add_malformed(path, "a call's `arguments`", arguments, wanted)
    elif flaw := _find_flaw(arguments):
        review.add(
            "broken-arguments",
            path,
            f"The arguments of a call to {quote(call.get('name'))} in the history are {flaw}.",
            "Send `{}` in their place, and quote what the model wrote in the call's result.",
        )


def _find_flaw(arguments: str) -> str:
    if not arguments.strip():
        return "empty"
    try:
        # Python refuses to convert very long integers, which JSON allows.
        value = json.loads(arguments, parse_int=float, parse_constant=_refuse_constant)
    except RecursionError:
        return "nested too deeply"
    except ValueError:
        return f"cut short or not JSON: {quote(arguments)}"
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return "encoded as JSON twice"
    return "" if isinstance(value, dict) else f"not a JSON object: {quote(arguments)}"


def _refuse_constant(name: Any) -> NoReturn:
    raise ValueError(name)
