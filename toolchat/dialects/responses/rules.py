"""The rules by which servers refuse a request to Responses."""

import re
from itertools import groupby, pairwise

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object, as_text
from toolchat.dialects.paths import JsonPath, list_parts
from toolchat.dialects.request_rules import tools
from toolchat.dialects.request_rules.calls import check_arguments, check_id, check_name
from toolchat.dialects.request_rules.forms import check_form, check_parts
from toolchat.dialects.request_rules.pairing import Call, Pairing
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.responses.client_tools import is_client_call, is_client_output
from toolchat.dialects.responses.items import ARGUMENTS_FIELDS
from toolchat.dialects.responses.tool_rules import ToolList
from toolchat.dialects.writing.providers import LONG_NAME, SHORT_NAME, Spelling

_CALLS = tuple(ARGUMENTS_FIELDS)
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_ROLES = ("system", "developer", "user", "assistant")
_CALL_ID = Spelling(pattern=r"(?s).{1,64}", words="at most 64 characters")
# OpenAI's ids are unique. Those of some other servers are only counters.
_ISSUED_ID = re.compile(r"[a-z]+_[0-9a-f]{32,}")
_MAX_OUTPUT_CHARS = 10_485_760

_Items = list[tuple[JsonPath, Json]]


def apply_rules(review: Review) -> None:
    items = _list_items(review)
    declared = _check_tools(review, items)
    _History(review, declared).check(items)
    _check_reasoning(review, items)
    _check_item_ids(review, items)
    if review.provider.proof == "item":
        _check_fields(review, items)
    if review.provider.proof == "item" and review.is_thinking:
        _check_for_dropped_reasoning(review, items)


def _list_items(review: Review) -> _Items:
    body = review.body
    history = body.get("input")
    if isinstance(history, str):
        return []
    if history in (None, []) and not (_continues(body) or body.get("prompt")):
        fix = "Send the history as `input`, which is what Responses calls it."
        review.add("empty-list", locate((), body, "input"), "The request has no input.", fix)
    return list(review.list_objects(("input",), history, "an item"))


def _continues(body: Json) -> bool:
    return bool(body.get("previous_response_id") or body.get("conversation"))


def _check_tools(review: Review, items: _Items) -> ToolList:
    declared = ToolList(review)
    entries = review.body.get("tools")
    declared.add(("tools",), entries)
    up_front = [tool for _, tool in list_parts((), entries) if not tool.get("defer_loading")]
    tools.check_count(review, len(up_front))
    for path, item in items:
        if item.get("type") in ("additional_tools", "tool_search_output"):
            declared.add((*path, "tools"), item.get("tools"))
        elif item.get("type") == "configuration_update":
            declared.note_update(as_object(item.get("tools")))
    declared.check_search()
    declared.check_choice()
    return declared


def _is_call(item: Json) -> bool:
    return item.get("type") in _CALLS or is_client_call(item)


def _is_output(item: Json) -> bool:
    return item.get("type") in _OUTPUTS or is_client_output(item)


def _is_reference(item: Json) -> bool:
    return item.get("type") == "item_reference" or {"id"} <= item.keys() <= {"id", "type"}


def _is_from_model(item: Json) -> bool:
    return not _is_output(item) and item.get("role") in (None, "assistant")


class _History:
    def __init__(self, review: Review, declared: ToolList) -> None:
        self._review = review
        self._declared = declared
        self._pairing = Pairing(review, server_holds_calls=_continues(review.body))
        self._call_types: dict[str, str] = {}

    def check(self, items: _Items) -> None:
        own = [each for each in items if not check_form(self._review, self._pairing, *each)]
        for is_reply, run in groupby(own, lambda each: _is_from_model(each[1])):
            if is_reply:
                self._check_reply(list(run))
                continue
            for path, item in run:
                if _is_output(item):
                    self._check_output(path, item)
                else:
                    self._check_message(path, item)
                    self._pairing.end_results()
        self._pairing.finish()

    def _check_reply(self, items: _Items) -> None:
        calls = []
        for path, item in items:
            if _is_call(item):
                calls.append(self._check_call(path, item))
            elif _is_reference(item):  # It may stand for a call.
                self._pairing.server_holds_calls = True
            elif item.get("type") == "shell_call":  # The server has run it, and answered it.
                self._pairing.excuse(item.get("call_id"))
            elif item.get("type") in ("message", None):
                self._check_message(path, item)
        if calls:
            self._pairing.add_reply(calls)

    def _check_message(self, path: JsonPath, item: Json) -> None:
        review = self._review
        role = item.get("role")
        content = item.get("content")
        if item.get("type") not in ("message", None):
            return
        if "call_id" in item and role is None:
            wanted = "`function_call` or `function_call_output`"
            review.add_unreadable(path, "an item's `type`", None, wanted)
        elif role not in _ROLES:
            wanted = "system, developer, user or assistant"
            review.add_unreadable(locate(path, item, "role"), "a message's role", role, wanted)
        elif not isinstance(content, str | list):
            wanted = "a string or a list of parts"
            place = locate(path, item, "content")
            review.add_malformed(place, "a message's content", content, wanted)
        check_parts(review, (*path, "content"), content)

    def _check_call(self, path: JsonPath, item: Json) -> Call:
        review = self._review
        name = as_text(item.get("name"))
        check_id(review, path, item, "call_id", _CALL_ID)
        if item["type"] in _CALLS:
            check_name(review, path, item, "call", LONG_NAME if "namespace" in item else SHORT_NAME)
            self._check_namespace(path, item)
        if item["type"] == "function_call":
            check_arguments(review, path, item)
        elif item["type"] == "custom_tool_call" and not isinstance(item.get("input"), str):
            place = locate(path, item, "input")
            review.add_malformed(place, "a call's `input`", item.get("input"), "a string")

        call_id = as_text(item.get("call_id"))
        self._call_types[call_id] = item["type"]
        can_wait = bool(item.get("async")) or name in self._declared.asynchronous
        return Call(path, call_id, as_text(item.get("id")), needs_result=not can_wait)

    def _check_namespace(self, path: JsonPath, call: Json) -> None:
        name = as_text(call.get("name"))
        namespace = self._declared.namespaces.get(name)
        if (
            name
            and namespace
            and not call.get("namespace")
            and name not in self._declared.top_level
        ):
            self._review.add(
                "dropped-namespace",
                path,
                f"A call to {quote(name)} has lost its namespace, {quote(namespace)}.",
                "Send each call back with the `namespace` that it came with.",
                cause="namespace",
            )

    def _check_output(self, path: JsonPath, item: Json) -> None:
        call_id = item.get("call_id")
        if item["type"] == "local_shell_call_output":  # It is documented with the id under `id`.
            call_id = call_id or item.get("id")
        if call_id is not None or not item.get("name"):  # A named output needs no call.
            self._pairing.add_result(path, call_id)
        if item["type"] not in _OUTPUTS:
            return

        call_type = self._call_types.get(as_text(call_id))
        if call_type in _CALLS and item["type"] != f"{call_type}_output":
            problem = f"A `{call_type}` is answered by a `{item['type']}`."
            fix = f"Answer it with a `{call_type}_output`."
            self._review.add("wrong-form", (*path, "type"), problem, fix, cause=call_type)
        self._check_output_content(locate(path, item, "output"), item.get("output"))

    def _check_output_content(self, path: JsonPath, output: object) -> None:
        if isinstance(output, list) and all("type" in as_object(part) for part in output):
            check_parts(self._review, path, output)
        elif not isinstance(output, str):
            wanted = "a string, such as the result's JSON,"
            self._review.add_malformed(path, "a result's `output`", output, wanted)
        elif len(output) > _MAX_OUTPUT_CHARS:
            problem = f"A result has {len(output):,} characters."
            self._review.add("long-result", path, problem, f"Cut it to {_MAX_OUTPUT_CHARS:,}.")


def _check_item_ids(review: Review, items: _Items) -> None:
    seen = set()
    for path, item in items:
        item_id = as_text(item.get("id"))
        if item_id in seen and _ISSUED_ID.fullmatch(item_id):
            problem = f"The item {quote(item_id)} is in the input more than once."
            review.add("repeated-call", path, problem, "Append each reply once.", cause="reply")
        seen.add(item_id)


def _check_fields(review: Review, items: _Items) -> None:
    for path, item in items:
        for key in ("async_", "parsed_arguments", "is_error"):
            if item.get(key) is not None:
                problem = f"An item has the field `{key}`, which {review.server} does not know."
                review.add("wrong-form", (*path, key), problem, "Leave it out.", cause=key)
        if item.get("role") == "assistant":
            _check_reply_parts(review, (*path, "content"), item.get("content"))
        item_id = as_text(item.get("id"))
        if item.get("type") == "function_call" and item_id and not item_id.startswith("fc"):
            problem = f"A call's `id` is {quote(item_id)}, but {review.server}'s begin with `fc`."
            fix = "Leave `id` out; `call_id` is what pairs a call with its result."
            review.add("illegal-id", (*path, "id"), problem, fix, cause="item")


def _check_reply_parts(review: Review, path: JsonPath, parts: object) -> None:
    for place, part in list_parts(path, parts):
        if part.get("type") == "input_text":
            problem = f"An assistant's message has `input_text`, which {review.server} refuses."
            fix = "Send its words as `output_text`, or as a plain string."
            review.add("wrong-form", (*place, "type"), problem, fix, cause="input_text")


def _check_reasoning(review: Review, items: _Items) -> None:
    end: tuple[JsonPath, Json] = ((), {"role": "user"})
    for (path, item), (_, following) in pairwise([*items, end]):
        if item.get("type") != "reasoning":
            continue
        if item.get("id") and not _is_from_model(following) and not _is_output(following):
            review.add(
                "stray-reasoning",
                path,
                "A reasoning item lacks the call or the message that it led to.",
                "Send a reply's items back together and in order, or leave this one out.",
            )
        elif review.body.get("store") is False and _needs_lookup(review, item):
            review.add(
                "dropped-reasoning",
                path,
                "A reasoning item has no `encrypted_content`, and with `store` false "
                f"{review.server} cannot look it up.",
                'Ask for it with "include": ["reasoning.encrypted_content"], and send it back.',
                cause="encrypted_content",
            )
        elif "summary" not in item and review.provider.proof == "item":
            review.add_malformed(
                path, "a reasoning item's `summary`", None, "a list, even if empty,"
            )


def _needs_lookup(review: Review, reasoning: Json) -> bool:
    if reasoning.get("encrypted_content") or not reasoning.get("id"):
        return False
    # Other servers read the item's words.
    has_words = reasoning.get("content") or reasoning.get("summary")
    return review.provider.proof == "item" or not has_words


def _check_for_dropped_reasoning(review: Review, items: _Items) -> None:
    """A stored call is tied to its reasoning by its id. Later in a turn, a model may not reason."""
    if review.body.get("store") is False:
        return
    for (_, before), (path, item) in pairwise(items):
        is_stored_call = item.get("type") in _CALLS and as_text(item.get("id")).startswith("fc_")
        if is_stored_call and before.get("role") == "user":
            review.add(
                "dropped-reasoning",
                path,
                f"A call has lost the reasoning item that {review.server} ties to its `id`.",
                "Send all of a reply's output items back in order, or drop the call's `id`.",
                cause="item",
            )
