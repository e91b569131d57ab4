"""Finds what a history has in the form of another API, as a program that was ported leaves it."""

from collections.abc import Iterator
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_text
from toolchat.dialects.paths import JsonPath, list_parts
from toolchat.dialects.request_rules.pairing import Pairing
from toolchat.dialects.request_rules.review import API_TITLES, Review

_FORMS = {
    "chat": {
        "call": "an entry of the assistant's `tool_calls`",
        "result": "a message with the role `tool` and a `tool_call_id`",
        "part": "a part of the type `text` or `image_url`",
    },
    "responses": {
        "call": "a `function_call` item",
        "result": "a `function_call_output` item with a `call_id`",
        "part": "a part of the type `input_text`, `output_text` or `input_image`",
    },
    "messages": {
        "call": "a `tool_use` block of the assistant's message",
        "result": "a `tool_result` block of a user's message",
        "part": "a block of the type `text` or `image`",
    },
}
_APIS_BY_PART = {
    "text": ("chat", "messages"),
    "image_url": ("chat",),
    "image": ("messages",),
    "input_text": ("responses",),
    "output_text": ("responses",),
    "input_image": ("responses",),
}


def check_form(review: Review, pairing: Pairing, path: JsonPath, item: Json) -> bool:
    """Say whether an entry of the history has a call or a result in another API's form."""
    is_foreign = False
    for api, noun, place, call_id in _list_calls_and_results(path, item):
        if api != review.api:
            is_foreign = True
            pairing.excuse(call_id)
            _refuse(review, api, noun, place)
    return is_foreign


def check_parts(review: Review, path: JsonPath, parts: Any) -> None:
    for place, part in list_parts(path, parts):
        apis = _APIS_BY_PART.get(as_text(part.get("type")))
        if apis and review.api not in apis:
            _refuse(review, apis[0], "part", place)


def _list_calls_and_results(path: JsonPath, item: Json) -> Iterator[tuple[str, str, JsonPath, Any]]:
    for place, call in list_parts((*path, "tool_calls"), item.get("tool_calls")):
        yield "chat", "call", place, call.get("id")
    for place, each in [(path, item), *list_parts((*path, "content"), item.get("content"))]:
        match each:
            case {"role": "tool"}:
                yield "chat", "result", place, each.get("tool_call_id") or each.get("call_id")
            case {"type": "function_call" | "custom_tool_call"}:
                yield "responses", "call", place, each.get("call_id")
            case {"type": "function_call_output" | "custom_tool_call_output"}:
                yield "responses", "result", place, each.get("call_id")
            case {"type": "tool_use"}:
                yield "messages", "call", place, each.get("id")
            case {"type": "tool_result"}:
                yield "messages", "result", place, each.get("tool_use_id")


def _refuse(review: Review, api: str, noun: str, path: JsonPath) -> None:
    review.add(
        "wrong-form",
        path,
        f"A {noun} has the form of {API_TITLES[api]}, in a request to {API_TITLES[review.api]}.",
        f"Send each {noun} as {_FORMS[review.api][noun]}.",
        cause=("history", api),
    )
