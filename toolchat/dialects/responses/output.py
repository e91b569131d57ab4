"""Keeps a reply's output items, and finds the one that an event is about."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.decoding.drafts import CallDraft, arguments_text, is_same_object
from toolchat.dialects.errors import StreamError
from toolchat.dialects.responses.deltas import Deltas
from toolchat.dialects.responses.items import ARGUMENTS_FIELDS, is_call

MAX_ITEMS = 2048

CALL = "call"
"""This is the kind of both types of call. Any other item's kind is its type."""


@dataclass(eq=False)
class OutputItem:
    kind: object
    data: Json = field(default_factory=dict)
    """This is the item as the server last sent it, to be passed back in later requests.

    It is empty while only deltas have told of the item.
    """
    index: int | None = None
    is_done: bool = False
    is_named_by_deltas: bool = False
    """Its deltas have its id or index, so a delta that has neither is about another item."""
    guessed_keys: set[object] = field(default_factory=set)
    """These ids or indexes were unknown when their deltas came, and were taken to be its own."""
    has_shown_words: bool = False
    is_shown_whole: bool = False
    """Its words came with the finished item, so a late delta only repeats them."""
    deltas: Deltas = field(default_factory=Deltas)
    final_words: str = ""
    call: CallDraft | None = None
    restatements: list[object] = field(default_factory=list)
    """These are a call's whole arguments, as each event gave them, with the most trusted first."""

    @property
    def type(self) -> object:
        return self.data.get("type")

    def has_call_id_of(self, data: Json) -> bool:
        return bool(data.get("call_id")) and data["call_id"] == self.data.get("call_id")

    def is_completed_by(self, data: Json) -> bool:
        """Say whether `data` can be the finished form of this item."""
        if self.is_done or self.kind != kind_of(data):
            return False
        if self.call is None or not self.data.get("call_id") or self.has_call_id_of(data):
            return True
        # A gateway may make up a call's id anew for each event.
        so_far = self.call.arguments
        has_same_arguments = so_far in ("", "{}") or _has_arguments(data, so_far)
        return data.get("name") == self.data.get("name") and has_same_arguments

    def is_repeated_by(self, data: Json, index: int | None, *, is_done: bool) -> bool:
        """Say whether the server is sending this item again, or announcing it after its end."""
        if self.kind != kind_of(data) or index != self.index:
            return False
        has_same_id = bool(data.get("id")) and data["id"] == self.data.get("id")
        if not is_call(data):
            return has_same_id and (data == self.data or (self.is_done and not is_done))
        if not self.has_call_id_of(data) or data.get("name") != self.data.get("name"):
            return False
        if is_done and not self.is_done:
            return False
        if not is_done and not get_arguments(data):
            return True
        return _has_arguments(data, arguments_text(get_arguments(self.data)))


class Output:
    """Servers omit, change and reuse an item's id and index, and send its events out of order."""

    def __init__(self) -> None:
        self.items: list[OutputItem] = []
        self._items_by_key: dict[object, OutputItem] = {}

    def find_or_add(self, event: Json, kind: str) -> OutputItem:
        """Find the item that a delta belongs to. If the delta is ahead of it, begin the item."""
        item_id = event.get("item_id") or None
        index = event.get("output_index")

        item = self._look_up(item_id, kind)
        if item is None:
            item = self._look_up(index, kind)
            if item is not None and item.is_done:  # The index has been used again.
                item = None
        if item is not None:
            item.is_named_by_deltas = True
            return item

        latest = next(reversed(self._list_open(kind)), None)
        has_no_keys = item_id is None and index is None
        if latest is not None and (has_no_keys or not latest.is_named_by_deltas):
            latest.guessed_keys.add(item_id or index)
            return latest
        item = self.add(kind)
        item.is_named_by_deltas = index is not None
        self._remember(item, index, item_id)
        return item

    def record(self, data: Json, index: int | None, *, is_done: bool) -> OutputItem | None:
        """Take an item that is announced or finished. Return None if that is nothing new."""
        kind = kind_of(data)
        keys = (data.get("call_id"), data.get("id"), index)
        known = [item for key in keys if (item := self._look_up(key, kind))]
        if any(item.is_repeated_by(data, index, is_done=is_done) for item in known):
            return None

        item = self._find_begun(known, data, index, is_done=is_done) or self.add(kind)
        item.data = data
        item.is_done = is_done
        self._remember(item, index, data.get("id"), data.get("call_id"))
        return item

    def add(self, kind: object) -> OutputItem:
        if len(self.items) >= MAX_ITEMS:
            raise StreamError(f"The reply is past the limit of {MAX_ITEMS:,} items.")
        item = OutputItem(kind)
        self.items.append(item)
        return item

    def has_just_finished_call(self, arguments: object) -> bool:
        """Say whether no call is open, and the last one to begin had these arguments."""
        calls = _list_calls(self.items)
        if not calls or self._list_open(CALL):
            return False
        return _has_arguments(calls[-1].data, arguments_text(arguments))

    def find_mixed_up_calls(self) -> set[OutputItem]:
        """Find the calls that were given another's deltas, and those whose deltas they were."""
        mixed_up = set()
        for item in _list_calls(self.items):
            for key in item.guessed_keys:
                owner = self._look_up(key, CALL)
                if owner is not None and owner is not item:
                    mixed_up |= {item, owner}
        return mixed_up

    def pair(self, final_output: list[Json]) -> list[OutputItem | None]:
        """Find the streamed item for each in the closing list, whose ids may all be new."""
        unpaired = list(self.items)
        pairs = [_take(unpaired, data, by_call_id=True) for data in final_output]
        return [
            item or _take(unpaired, data, by_call_id=False)
            for item, data in zip(pairs, final_output, strict=True)
        ]

    def list_in_order(self) -> list[OutputItem]:
        """List the items by their indexes, if those are sound, and otherwise as they came."""
        by_index = {item.index: item for item in self.items if isinstance(item.index, int)}
        ordered = [by_index[index] for index in sorted(by_index)]
        if len(ordered) == len(self.items):
            return ordered
        return self.items

    def _find_begun(
        self,
        known: list[OutputItem],
        data: Json,
        index: int | None,
        *,
        is_done: bool,
    ) -> OutputItem | None:
        """Find the item that earlier events began: by its keys, or else as the first that fits."""
        open_items = self._list_open(kind_of(data))
        others = [item for item in open_items if _may_be_at(item, index)]
        for item in (*known, *others):
            if is_done and item.is_completed_by(data):
                return item
            if not item.data:
                return item
        # A gateway may finish an item under another index than it began with.
        if is_done and open_items and open_items[-1].is_completed_by(data):
            is_surely_another = open_items[-1].is_named_by_deltas and not open_items[-1].data
            if not is_surely_another:
                return open_items[-1]
        return None

    def _look_up(self, key: object, kind: object) -> OutputItem | None:
        return self._items_by_key.get((kind, key))

    def _remember(self, item: OutputItem, index: int | None, *ids: object) -> None:
        if index is not None:
            item.index = index
        for key in (index, *ids):
            if key not in (None, ""):
                self._items_by_key[item.kind, key] = item

    def _list_open(self, kind: object) -> list[OutputItem]:
        return [item for item in self.items if item.kind == kind and not item.is_done]


def kind_of(data: Json) -> object:
    return CALL if is_call(data) else data.get("type")


def get_arguments(call_item: Json) -> object:
    return call_item.get(ARGUMENTS_FIELDS[call_item["type"]])


def _has_arguments(call_item: Json, text: str) -> bool:
    own = arguments_text(get_arguments(call_item))
    return own == text or is_same_object(own, text)


def _may_be_at(item: OutputItem, index: int | None) -> bool:
    return index is None or item.index in (None, index)


def _list_calls(items: list[OutputItem]) -> list[OutputItem]:
    return [item for item in items if item.kind == CALL]


def _take(unpaired: list[OutputItem], data: Json, *, by_call_id: bool) -> OutputItem | None:
    kind = kind_of(data)
    for item in unpaired:
        if item.kind != kind or (by_call_id and not item.has_call_id_of(data)):
            continue
        if item.is_done or item.is_completed_by(data):
            unpaired.remove(item)
            return item
    return None
