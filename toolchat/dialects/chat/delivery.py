"""Finds the calls that a program would read in a Chat Completions reply, in all of its choices."""

from collections import defaultdict
from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object, parse_json
from toolchat.dialects.deliveries.delivery import DeliveredCall, Delivery, Slot, read_text
from toolchat.dialects.deliveries.frames import Frame, UnclearReplyError


@dataclass
class _Lane:
    """The calls that one field of one choice holds."""

    calls: list[DeliveredCall] = field(default_factory=list)
    by_index: dict[int | None, list[DeliveredCall]] = field(default_factory=dict)


class ChatDelivery(Delivery):
    def __init__(self, body: bytes) -> None:
        self._choices: dict[object, dict[object, _Lane]] = defaultdict(lambda: defaultdict(_Lane))
        self._names: dict[DeliveredCall, list[str]] = defaultdict(list)
        self._finished_choices: set[object] = set()
        self._finished_calls: set[DeliveredCall] = set()
        self._rejected: list[DeliveredCall] = []
        super().__init__(body)

    def _read_event(self, event: Json, frame: Frame) -> None:
        self._read_rejected_call(event, frame)
        for position, choice in enumerate(event.get("choices") or ()):
            index = choice.get("index") or (position if "message" in choice else 0)
            lanes = self._choices[index]
            self._read_delta(choice.get("delta") or {}, lanes, frame)
            self._read_message(choice.get("message") or {}, lanes, frame)
            if choice.get("finish_reason"):
                self._finished_choices.add(index)
                self._finished_calls.update(*(lane.calls for lane in lanes.values()))

    def _read_rejected_call(self, event: Json, frame: Frame) -> None:
        """Groq quotes a call that it has rejected in its error, and pydantic-ai runs that."""
        match event:
            case {"error": {"failed_generation": str(text)}} if is_whole_object(text):
                written = parse_json(text)
            case _:
                return
        if written.get("name"):
            self._rejected.append(
                DeliveredCall(
                    name=read_text(written, "name"),
                    is_editable=False,
                    versions=[[Slot(frame, written, "arguments")]],
                )
            )
            self._add_call(self._rejected[-1])

    def _read_delta(self, delta: Json, lanes: dict[object, _Lane], frame: Frame) -> None:
        for piece in delta.get("tool_calls") or ():
            self._claim(piece)
            self._read_piece(piece, piece.get("index"), lanes["tool_calls"], frame)
        legacy = delta.get("function_call")
        if legacy is not None:
            self._claim(legacy)
            self._read_piece({"function": legacy}, 0, lanes["function_call"], frame)

    def _read_message(self, message: Json, lanes: dict[object, _Lane], frame: Frame) -> None:
        for position, piece in enumerate(message.get("tool_calls") or ()):
            self._claim(piece)
            self._read_piece(piece, position, lanes["tool_calls", id(message)], frame)
        legacy = message.get("function_call")
        if legacy is not None:
            self._claim(legacy)
            self._read_piece({"function": legacy}, 0, lanes["function_call", id(message)], frame)

    def _read_piece(self, piece: Json, index: int | None, lane: _Lane, frame: Frame) -> None:
        function = piece.get("function") or {}
        custom = piece.get("custom") or {}
        is_custom = any(custom.values())
        if is_custom and any(function.values()):
            raise UnclearReplyError("a call is both a function's and a custom tool's")
        if piece.get("name") or piece.get("arguments"):
            raise UnclearReplyError("it has a call in a place where this API has none")

        details = custom if is_custom else function
        slot = Slot(frame, details, "input" if is_custom else "arguments")
        name = read_text(details, "name")
        call_id = str(piece.get("id") or "")
        if not name and not slot.text and not call_id:
            return

        call = self._route(lane, index, call_id, name)
        if name or slot.text:
            self._extend(call, name, slot, is_custom=is_custom)

    def _extend(self, call: DeliveredCall, name: str, slot: Slot, *, is_custom: bool) -> None:
        if call in self._finished_calls and slot.text:
            raise UnclearReplyError("a call goes on after its end")
        if call.versions and call.is_custom != is_custom:
            raise UnclearReplyError("a call is both a function's and a custom tool's")
        call.is_custom = is_custom
        call.versions = call.versions or [[]]
        call.versions[0].append(slot)
        if name:
            self._names[call].append(name)

    def _route(self, lane: _Lane, index: int | None, call_id: str, name: str) -> DeliveredCall:
        """Find a piece's call. Programs go by its index, its id or its place, which must agree."""
        if index is not None and (type(index) is not int or index < 0):
            raise UnclearReplyError("the index of a call is not a count")
        sharing = lane.by_index.setdefault(index, [])
        if not sharing or (name and self._opens_another(sharing[-1], index, call_id)):
            return self._open(lane, index, call_id)

        call = sharing[-1]
        has_other_id = call_id not in ("", call.id) and any(c.id == call_id for c in lane.calls)
        # The openai SDK takes an index for a position in its list.
        is_in_place = index is not None and lane.calls[index : index + 1] == [call]
        if has_other_id or (call is not lane.calls[-1] and not is_in_place):
            raise UnclearReplyError("a piece of a call could belong to another call")
        call.id = call.id or call_id
        return call

    def _opens_another(self, call: DeliveredCall, index: int | None, call_id: str) -> bool:
        if call_id and call.id:
            return call_id != call.id
        if index is not None or not call.versions:
            return False
        # This quick test spares most pieces a parse of all that came before.
        may_be_whole = call.versions[0][-1].text.rstrip().endswith("}")
        return may_be_whole and is_whole_object(call.arguments)

    def _open(self, lane: _Lane, index: int | None, call_id: str) -> DeliveredCall:
        if index is not None and index < max(each or 0 for each in lane.by_index):
            raise UnclearReplyError("its calls begin out of order")
        call = self._add_call(DeliveredCall(id=call_id))
        lane.calls.append(call)
        lane.by_index[index].append(call)
        return call

    def _finish(self) -> None:
        for call, pieces in self._names.items():
            _name_call(call, pieces)
        self.calls = list(self._rejected)
        with_calls = set()
        for index, lanes in self._choices.items():
            for lane in lanes.values():
                _check_shared_indexes(lane)
            merged = _merge_lanes([lane.calls for lane in lanes.values() if lane.calls])
            self.calls += merged
            if merged:
                with_calls.add(index)
        self._is_whole = self._is_whole or with_calls <= self._finished_choices


def _name_call(call: DeliveredCall, pieces: list[str]) -> None:
    """One SDK joins the pieces of a name, and another keeps the last. Some servers repeat it."""
    joined = "".join(pieces)
    is_restated = all(pieces[-1].startswith(piece) for piece in pieces)
    call.name = pieces[-1] if is_restated else joined
    call.other_names = {joined, pieces[0], pieces[-1]} - {call.name}


def _check_shared_indexes(lane: _Lane) -> None:
    """A program may join calls that share an index. Whole objects then give no JSON at all."""
    for sharing in lane.by_index.values():
        if len(sharing) > 1 and not all(is_whole_object(call.arguments) for call in sharing):
            raise UnclearReplyError("a piece of a call could belong to another call")


def _merge_lanes(lanes: list[list[DeliveredCall]]) -> list[DeliveredCall]:
    """A choice may state its calls again, in a last message or in the legacy field."""
    if not lanes:
        return []
    calls, *others = sorted(lanes, key=len, reverse=True)
    for restated in others:
        for call, again in zip(calls, restated, strict=False):
            if (call.name, call.is_custom) != (again.name, again.is_custom):
                raise UnclearReplyError("it states its calls twice, and they differ")
            call.versions += again.versions
            call.other_names |= again.other_names
    return calls
