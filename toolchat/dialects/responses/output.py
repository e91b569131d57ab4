"""Keeps a reply's output items, and finds the one that an event is about."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.drafts import CallDraft


@dataclass
class OutputItem:
    data: Json
    """This is the item as the server last sent it. It is passed back in later requests."""
    is_done: bool = False
    has_shown_words: bool = False
    call: CallDraft | None = None
    restatements: list[object] = field(default_factory=list)
    """These are a call's whole arguments, as each event gave them, with the most trusted first."""

    @property
    def type(self) -> object:
        return self.data.get("type")

    def is_completed_by(self, data: Json) -> bool:
        """Say whether `data` can be the finished form of this item."""
        if self.is_done or self.type != data.get("type"):
            return False
        call_id = self.data.get("call_id")
        return not call_id or call_id == data.get("call_id")


class Output:
    """Servers leave out an item's id or its index, so it is found by either, or as the latest."""

    def __init__(self) -> None:
        self.items: list[OutputItem] = []
        self._items_by_id_or_index: dict[object, OutputItem] = {}

    def find_or_add(self, event: Json, types: tuple[str, ...]) -> OutputItem:
        """Find the item that a delta belongs to. If there is none, add one of the first type."""
        for item in self._list_candidates(event.get("item_id"), event.get("output_index")):
            if item is not None and item.data.get("type") in types:
                return item
        return self._add({"type": types[0]})

    def record(self, data: Json, index: int | None, *, is_done: bool) -> OutputItem:
        """Add an item, or complete the one that was announced earlier."""
        candidates = self._list_candidates(index, data.get("id"))
        item = _find_completed(candidates, data) if is_done else None
        if item is None:
            item = self._add(data)
        self._update(item, data, index, is_done=is_done)
        return item

    def complete(self, item: OutputItem, data: Json) -> OutputItem:
        """Complete a given item if `data` fits it. Otherwise record `data` like any other."""
        if not item.is_completed_by(data):
            return self.record(data, None, is_done=True)
        self._update(item, data, None, is_done=True)
        return item

    def _add(self, data: Json) -> OutputItem:
        item = OutputItem(data)
        self.items.append(item)
        return item

    def _update(self, item: OutputItem, data: Json, index: int | None, *, is_done: bool) -> None:
        item.data = data
        item.is_done = is_done
        for key in (data.get("id"), index):
            if key is not None:
                self._items_by_id_or_index[key] = item

    def _list_candidates(self, first_key: object, second_key: object) -> list[OutputItem | None]:
        known = self._items_by_id_or_index
        return [known.get(first_key), known.get(second_key), *self.items[-1:]]


def _find_completed(candidates: list[OutputItem | None], data: Json) -> OutputItem | None:
    for item in candidates:
        if item is not None and item.is_completed_by(data):
            return item
    return None
