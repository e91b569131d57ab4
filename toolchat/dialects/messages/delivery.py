"""Finds the calls that a program would read in a Messages reply."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.deliveries.delivery import (
    DeliveredCall,
    Delivery,
    Slot,
    join_slots,
    read_text,
)
from toolchat.dialects.deliveries.frames import Frame, UnclearReplyError
from toolchat.dialects.messages.blocks import is_call, is_thinking


@dataclass(eq=False)
class _Block:
    is_thinking: bool
    call: DeliveredCall | None = None
    pieces: list[Slot] = field(default_factory=list)
    is_closed: bool = False


class MessagesDelivery(Delivery):
    def __init__(self, body: bytes) -> None:
        self._blocks: list[_Block] = []
        self._blocks_by_index: dict[object, _Block] = {}
        self._event_names: set[str] = set()
        self._model: object = None
        """The reply names the model that an alias in the request stands for."""
        super().__init__(body)

    def unbind(self, request: Json) -> bool:
        """Claude refuses thinking that comes back after other messages than it followed.

        With a budget for thinking it does not, and wants it back with a call, as DeepSeek does.
        """
        is_claude = "claude" in str(self._model or request.get("model")).lower()
        thinking = request.get("thinking")
        has_budget = isinstance(thinking, dict) and thinking.get("type") == "enabled"
        kept = [index for index, block in self._blocks_by_index.items() if not block.is_thinking]
        if not is_claude or has_budget or len(kept) in (0, len(self._blocks_by_index)):
            return False

        positions = {index: position for position, index in enumerate(kept)}
        for frame in self._frames:
            match frame.data:
                case {"index": int(index)} if index in positions:
                    frame.data["index"] = positions[index]
                    frame.is_edited = True
                case {"index": int()}:
                    frame.is_dropped = True
                case {"content": list(blocks)} | {"message": {"content": list(blocks)}}:
                    blocks[:] = [block for block in blocks if not is_thinking(block)]
                    frame.is_edited = True
        return True

    def _read_event(self, event: Json, frame: Frame) -> None:
        index = event.get("index")
        match event.get("type"):
            case "message_start":
                self._read_message(event["message"], frame)
            case "content_block_start":
                self._note_name(frame)
                self._blocks_by_index[index] = self._open(event["content_block"], frame)
            case "content_block_delta" if "partial_json" in event["delta"]:
                self._note_name(frame)
                self._add_input(event["delta"], event["index"], frame)
            case "content_block_stop" if index in self._blocks_by_index:
                self._blocks_by_index[index].is_closed = True
            case "message_delta" if (event.get("delta") or {}).get("stop_reason"):
                self._is_whole = True
            case "message_stop":
                self._is_whole = True
                self._has_ended = True
            case "message" | None if isinstance(event.get("content"), list):
                self._read_message(event, frame)

    def _note_name(self, frame: Frame) -> None:
        if not frame.name:
            self._event_names.add("missing")
        else:
            self._event_names.add("right" if frame.name == frame.data["type"] else "wrong")

    def _read_message(self, message: Json, frame: Frame) -> None:
        if self.calls:
            raise UnclearReplyError("a second message begins after a call")
        self._model = message.get("model")
        for index, data in enumerate(message.get("content") or ()):
            self._blocks_by_index[index] = self._open(data, frame)

    def _open(self, data: Json, frame: Frame) -> _Block:
        block = _Block(is_thinking(data))
        if is_call(data):
            self._claim(data)
            block.call = DeliveredCall(
                id=str(data.get("id") or ""),
                name=read_text(data, "name"),
                versions=[[Slot(frame, data, "input", takes_object=True)]],
            )
            self._add_call(block.call)
        self._blocks.append(block)
        return block

    def _add_input(self, delta: Json, index: int, frame: Frame) -> None:
        block = self._blocks_by_index[index]
        # The anthropic SDK takes an index for a position in its list.
        in_place = self._blocks[index] if index < len(self._blocks) else block
        if in_place is not block and (in_place.call or block.call):
            raise UnclearReplyError("a piece of a call could belong to another block")
        if block.call is None:
            return
        self._claim(delta)
        slot = Slot(frame, delta, "partial_json")
        if delta.get("type") != "input_json_delta":
            raise UnclearReplyError("a piece of a call has a type that some SDKs skip")
        if block.is_closed and slot.text:
            raise UnclearReplyError("a call goes on after its end")
        block.pieces.append(slot)

    def _finish(self) -> None:
        # The anthropic SDK skips an event that has no name, or that is named `ping`.
        if self._event_names not in (set(), {"right"}, {"missing"}):
            raise UnclearReplyError("it has a call, and its events are not named for their types")
        for block in self._blocks:
            if block.call is None or not block.pieces:
                continue
            if block.call.has_arguments("{}"):  # The block opened with a placeholder.
                block.call.versions = [block.pieces]
            elif join_slots(block.pieces):
                block.call.versions.append(block.pieces)
