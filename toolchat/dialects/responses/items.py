"""Writes a history as the input items of Responses."""

from toolchat.core import events as ev
from toolchat.core.history import Round, UserMessage
from toolchat.core.names import flat_name
from toolchat.core.tools import Json
from toolchat.dialects.responses.client_tools import (
    takes_text_result,
    write_client_call,
    write_client_output,
)
from toolchat.dialects.responses.tools import is_sent_in_namespace, map_bare_names
from toolchat.dialects.writing.history_writer import HistoryWriter
from toolchat.dialects.writing.media import data_url, keep_sendable
from toolchat.dialects.writing.past_calls import CLIENT_ITEM, CallPreparer, PastCall
from toolchat.dialects.writing.request import Request

ARGUMENTS_FIELDS = {"function_call": "arguments", "custom_tool_call": "input"}
"""These are the types of item that are calls, and the field that holds the arguments in each."""


def is_call(item: Json) -> bool:
    return item.get("type") in ARGUMENTS_FIELDS


class InputWriter(HistoryWriter):
    def __init__(self, settings: Request) -> None:
        super().__init__(settings)
        self._preparer = CallPreparer(settings)
        self._namespaces = map_bare_names(settings)
        self._items: list[Json] = []

    def _add_message(self, message: UserMessage) -> None:
        text, media = keep_sendable(message.text, message.media, self._settings.profile)
        self._items.append({"role": "user", "content": _write_content(text, media)})

    def _add_round(self, entry: Round) -> None:
        items = _write_round(entry.reply, self._preparer.prepare(entry), self._settings)
        self._items += [_add_namespace(item, self._namespaces) for item in items]

    def _list_items(self) -> list[Json]:
        return list(self._items)


def _add_namespace(item: Json, namespaces: dict[str, str]) -> Json:
    """A call that has only the bare name of a tool in a namespace fails every later request."""
    if is_call(item) and not item.get("namespace") and item["name"] in namespaces:
        return item | {"namespace": namespaces[item["name"]]}
    return item


def _write_round(reply: ev.ReplyEnded, calls: list[PastCall], request: Request) -> list[Json]:
    functions = [call for call in calls if not takes_text_result(call.original)]
    received = reply.opaque.get("items")
    # A call that wants a screenshot has only words for a result, so it goes back as a function's.
    has_changed_form = any(CLIENT_ITEM in call.original.opaque for call in functions)
    if request.is_origin_of(reply) and received and not has_changed_form:
        items = _replay_items(received, functions, request)
    else:
        items = _rebuild_items(reply.text, calls, request)

    function_items = filter(is_call, items)
    outputs = []
    for call in calls:
        output = {"call_id": call.id, "output": _write_content(call.result_text, call.media)}
        if takes_text_result(call.original):
            item = {"type": call.original.opaque[CLIENT_ITEM]}
            outputs.append(write_client_output(item, output, is_error=call.is_error))
        else:
            outputs.append({"type": f"{next(function_items)['type']}_output", **output})
    return items + outputs


def _replay_items(received: list[Json], calls: list[PastCall], request: Request) -> list[Json]:
    """Send a reply's items back as they came, except for what the server would refuse."""
    items = []
    remaining_calls = iter(calls)
    for item in received:
        if is_call(item):
            items.append(_mend_call(item, next(remaining_calls)))
        elif item.get("type") != "reasoning" or _can_replay_reasoning(item, request):
            items.append(item)

    # Reasoning is refused without the item that it led to.
    while items and items[-1].get("type") == "reasoning":
        items.pop()
    return items


def _mend_call(item: Json, call: PastCall) -> Json:
    mended = item | {"call_id": call.id, "name": call.own_name}
    if item["type"] == "function_call":
        mended["arguments"] = call.json_arguments
    else:
        mended["input"] = call.original.arguments
    return mended


def _can_replay_reasoning(item: Json, request: Request) -> bool:
    if request.is_stored and item.get("id"):
        return True
    profile = request.profile
    if not profile.resend_reasoning:
        return False
    if item.get("encrypted_content"):
        return True
    # OpenAI would look the item's id up, and find nothing. Other servers read its words.
    has_words = bool(item.get("content") or item.get("summary"))
    return has_words and not profile.reasoning


def _rebuild_items(text: str, calls: list[PastCall], request: Request) -> list[Json]:
    """Write items for a reply that came from elsewhere, or whose own items are incomplete."""
    items: list[Json] = []
    if text.strip():
        items.append({"type": "message", "role": "assistant", "content": text})
    items += [_rebuild_call(call, request) for call in calls]
    return items


def _rebuild_call(call: PastCall, request: Request) -> Json:
    if takes_text_result(call.original):
        return write_client_call(call.original, call.id)
    names = {"name": call.sent_name}
    if call.original.is_literal:
        if call.tool != call.original.name:
            names = {"namespace": call.original.namespace, "name": call.own_name}
    elif is_sent_in_namespace(call.tool, request):
        namespace, _, short_name = call.tool.rpartition(".")
        names = {"namespace": namespace, "name": flat_name(short_name)}

    if call.is_custom:
        text = call.original.arguments
        return {"type": "custom_tool_call", "call_id": call.id, **names, "input": text}
    return {"type": "function_call", "call_id": call.id, **names, "arguments": call.json_arguments}


def _write_content(text: str, media: list[ev.Media]) -> str | list[Json]:
    if not media:
        return text
    return [{"type": "input_text", "text": text}, *map(_write_media, media)]


def _write_media(media: ev.Media) -> Json:
    if media.is_image:
        return {"type": "input_image", "image_url": data_url(media), "detail": "auto"}
    return {"type": "input_file", "filename": media.name, "file_data": data_url(media)}
