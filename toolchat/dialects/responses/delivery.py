"""Finds the calls that a program would read in a Responses reply, of whatever type they are."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.deliveries.call_shapes import is_program_item
from toolchat.dialects.deliveries.delivery import (
    DeliveredCall,
    Delivery,
    Slot,
    join_slots,
    read_text,
)
from toolchat.dialects.deliveries.frames import Frame, UnclearReplyError
from toolchat.dialects.responses.items import ARGUMENTS_FIELDS

APPROVAL_REQUEST = "mcp_approval_request"

_ARGUMENTS_SUBJECTS = {"function_call_arguments": "arguments", "custom_tool_call_input": "input"}
_FINAL_STEPS = ("completed", "done", "incomplete", "failed", "cancelled")
_BOOKKEEPING_FIELDS = ("id", "type", "status", "call_id", "execution", "caller", "created_by")
_PLACEHOLDERS = ("", "{}")


@dataclass(eq=False)
class _Item:
    call: DeliveredCall
    openings: list[Slot] = field(default_factory=list)
    """These are the arguments that it was announced with."""
    deltas: list[Slot] = field(default_factory=list)
    is_done: bool = False


class ResponsesDelivery(Delivery):
    def __init__(self, body: bytes) -> None:
        self._items: list[_Item] = []
        self._items_by_id: dict[object, _Item] = {}
        self._items_by_index: dict[object, _Item] = {}
        self._hosted_shell_ids: set[object] = set()
        super().__init__(body)

    def _read_event(self, event: Json, frame: Frame) -> None:
        subject, _, step = str(event.get("type", "")).removeprefix("response.").rpartition(".")
        if subject == "output_item":
            self._read_item_event(event, frame, is_done=step == "done")
        elif subject in _ARGUMENTS_SUBJECTS:
            self._read_arguments(event, frame, _ARGUMENTS_SUBJECTS[subject], step)
        elif not subject and step in _FINAL_STEPS:
            self._read_response(event.get("response") or {}, frame, is_done=True)
            self._is_whole = True
            self._has_ended = True
        elif isinstance(event.get("response"), dict):
            self._read_response(event["response"], frame, is_done=False)
        elif isinstance(event.get("output"), list) and not subject:
            self._read_response(event, frame, is_done=True)

    def _read_item_event(self, event: Json, frame: Frame, *, is_done: bool) -> None:
        data = event.get("item") or {}
        index = event.get("output_index")
        if not is_program_item(data):
            self._note_hosted(data)
            return
        item = self._find_begun(data, index, is_done=is_done) or self._begin()
        self._state(item, data, frame, is_done=is_done)
        if index is not None:
            self._items_by_index[index] = item

    def _find_begun(self, data: Json, index: object, *, is_done: bool) -> _Item | None:
        """Gateways change an item's ids from event to event. A wrong guess shows as a mismatch."""
        if not is_done:
            return None
        still_open = [item for item in self._items if not item.is_done]
        for item in still_open:
            if item.call.id == _read_id(data):
                return item
        for known in (self._items_by_id.get(data.get("id")), self._items_by_index.get(index)):
            if known in still_open:
                return known
        return None

    def _read_response(self, response: Json, frame: Frame, *, is_done: bool) -> None:
        self.is_stored = response.get("store") is True
        unpaired = list(self._items)
        for data in response.get("output") or ():
            if not is_program_item(data):
                self._note_hosted(data)
                continue
            item = _take_match(unpaired, data, frame) or self._begin()
            self._state(item, data, frame, is_done=is_done)

    def _note_hosted(self, data: Json) -> None:
        if data.get("type") == "shell_call_output":
            self._hosted_shell_ids.add(data.get("call_id"))

    def _begin(self) -> _Item:
        self._items.append(_Item(self._add_call(DeliveredCall())))
        return self._items[-1]

    def _state(self, item: _Item, data: Json, frame: Frame, *, is_done: bool) -> None:
        """Take one statement of a whole item, which must agree with those before it."""
        self._claim(data)
        call = item.call
        name, namespace = _read_names(data)
        is_same_tool = call.name in ("", name) and call.namespace in ("", namespace)
        has_changed = item.is_done and (call.name, call.namespace) != (name, namespace)
        if not is_same_tool or has_changed or call.item.get("type") not in (None, data["type"]):
            raise UnclearReplyError("it names a call twice, and the names differ")

        call.id = call.id if item.is_done else _read_id(data)
        call.name = name
        call.namespace = namespace
        call.item = data
        call.is_custom = data["type"] == "custom_tool_call"
        call.is_editable = data["type"] in ARGUMENTS_FIELDS
        if data.get("id"):
            self._items_by_id[data["id"]] = item
        if is_done:
            item.is_done = True
            call.versions.append([_find_arguments(data, frame)])
        elif call.is_editable:
            item.openings.append(_find_arguments(data, frame))

    def _read_arguments(self, event: Json, frame: Frame, key: str, step: str) -> None:
        self._claim(event)
        by_id = self._items_by_id.get(event.get("item_id"))
        by_index = self._items_by_index.get(event.get("output_index"))
        if not self._items or (by_id and by_index and by_id is not by_index):
            raise UnclearReplyError("a piece of a call could belong to another call")
        item = by_id or by_index or self._items[-1]
        if read_text(event, "name") not in ("", item.call.name):
            raise UnclearReplyError("it names a call twice, and the names differ")
        if step == "delta":
            item.deltas.append(Slot(frame, event, "delta"))
        elif event.get(key) is not None:
            item.call.versions.append([Slot(frame, event, key)])

    def _finish(self) -> None:
        for item in self._items:
            if not item.is_done:
                raise UnclearReplyError("it has a call that never ends")
            item.call.versions[:0] = _list_early_versions(item)
        self.calls = [call for call in self.calls if not self._has_run_in_container(call)]

    def _has_run_in_container(self, call: DeliveredCall) -> bool:
        environment = call.item.get("environment") or {}
        is_shell = call.item["type"] == "shell_call"
        is_remote = is_shell and environment.get("type") == "container_reference"
        return is_remote and call.id in self._hosted_shell_ids


def _list_early_versions(item: _Item) -> list[list[Slot]]:
    """List what a program has that reads the announcement and the deltas, and nothing after."""
    openings = [[slot] for slot in item.openings if slot.text not in _PLACEHOLDERS]
    if not join_slots(item.deltas):
        # With no arguments at all, a placeholder is the truth, and must take an edit too.
        is_empty = item.call.has_arguments("")
        return [[slot] for slot in item.openings] if is_empty else openings
    if len(openings) == 1 and not item.call.has_arguments(openings[0][0].text):
        return [openings[0] + item.deltas]
    return [*openings, item.deltas]


def _take_match(unpaired: list[_Item], data: Json, frame: Frame) -> _Item | None:
    """Find the streamed item for one in the closing list, whose ids may all be new."""
    arguments = _find_arguments(data, frame).text
    by_id = (item for item in unpaired if item.call.id == _read_id(data))
    named = (item for item in unpaired if item.call.name == _read_names(data)[0])
    by_content = (item for item in named if item.call.has_arguments(arguments))
    match = next(by_id, None) or next(by_content, None)
    if match is not None:
        unpaired.remove(match)
    return match


def _read_id(data: Json) -> str:
    return str(data.get("call_id") or data.get("id") or "")


def _read_names(data: Json) -> tuple[str, str]:
    """Return the name and the namespace. A built-in tool goes by its type, as in `tools`."""
    if data["type"] in ARGUMENTS_FIELDS:
        return read_text(data, "name"), read_text(data, "namespace")
    if data["type"] == APPROVAL_REQUEST:
        return read_text(data, "name"), read_text(data, "server_label")
    return data["type"].removesuffix("_call"), ""


def _find_arguments(data: Json, frame: Frame) -> Slot:
    if data["type"] in ARGUMENTS_FIELDS:
        return Slot(frame, data, ARGUMENTS_FIELDS[data["type"]])
    if data["type"] == APPROVAL_REQUEST:
        return Slot(frame, data, "arguments")
    details = {
        key: value
        for key, value in data.items()
        if key not in _BOOKKEEPING_FIELDS and value not in (None, [])
    }
    return Slot(frame, {"details": details}, "details")
