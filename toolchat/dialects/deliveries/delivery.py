"""A whole reply as another program would read it, for the tap's gate.

A `Decoder` mends what servers get wrong, and settles on the likeliest meaning. A gate may not: it
has to judge what the program will find. So here each call has one reading, or the reply has none.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from toolchat.core.names import literal_name
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object, parse_json
from toolchat.dialects.decoding.drafts import arguments_text
from toolchat.dialects.decoding.sse import DONE
from toolchat.dialects.deliveries.call_shapes import find_call_shapes
from toolchat.dialects.deliveries.frames import (
    BOM,
    Frame,
    UnclearReplyError,
    is_stream,
    join_frames,
    split_frames,
)
from toolchat.dialects.limits import MAX_CALLS
from toolchat.sdk.exact_json import map_written, spell_one_way, write_json
from toolchat.util.text import repair_surrogates

_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_LONE_RETURN = re.compile(r"\r(?!\n)")


class Slot(NamedTuple):
    """A place in a reply that holds a call's arguments, or a piece of them."""

    frame: Frame
    holder: Json
    key: str
    takes_object: bool = False

    @property
    def text(self) -> str:
        value = self.holder.get(self.key)
        if value is None:
            return ""
        return write_json(value) if self.takes_object else arguments_text(value)

    def write(self, text: str) -> None:
        is_object = self.takes_object or isinstance(self.holder.get(self.key), dict)
        self.holder[self.key] = parse_json(text) if is_object and text else text
        self.frame.is_edited = True


@dataclass(eq=False, kw_only=True)
class DeliveredCall:
    """A call as the program would get it."""

    id: str = ""
    name: str = ""
    namespace: str = ""
    other_names: set[str] = field(default_factory=set)
    """If the name came in pieces, a program may take one of these for it."""
    is_custom: bool = False
    is_editable: bool = True
    versions: list[list[Slot]] = field(default_factory=list)
    """A stream can state the arguments several times. The slots of each version join into them."""
    item: Json = field(default_factory=dict)
    """In the Responses API, this is the call's item as it was last sent."""

    @property
    def tool(self) -> str:
        return literal_name(self.name, self.namespace)

    @property
    def arguments(self) -> str:
        return join_slots(self.versions[-1]) if self.versions else ""

    def has_arguments(self, text: str) -> bool:
        """Say whether a text means the same as the arguments, whatever its spacing."""
        own = self.arguments
        return own == text or (not self.is_custom and _spell_alike(own) == _spell_alike(text))


class Delivery(ABC):
    """Finds the calls in a reply's body, or raises UnclearReplyError. A long reply blocks."""

    def __init__(self, body: bytes) -> None:
        self.calls: list[DeliveredCall] = []
        self.is_stored = False
        """The server says that it keeps the reply, so that a later request can name it."""
        self._text = body.decode(errors="surrogateescape")
        self._frames = split_frames(self._text)
        self._is_whole = not is_stream(self._text)
        self._has_ended = False
        self._claimed: set[int] = set()
        try:
            self._read_frames()
            if self.calls:
                self._finish()
                self._check_framing()
                self._check_calls()
        except _SHAPE_ERRORS:
            raise UnclearReplyError("it has an event of a shape that this API lacks") from None

    def unbind(self, request: Json) -> bool:
        """Drop what holds only after the relay's own tries, which the program will not send back.

        Say whether there was anything. `rewrite` then gives the body without it.
        """
        return False

    def rewrite(self, edits: Mapping[int, str]) -> bytes:
        """Return the body with new arguments for the calls at these positions."""
        for position, text in edits.items():
            for first, *rest in self.calls[position].versions:
                first.write(text)
                for slot in rest:
                    slot.write("")
        body = join_frames(self._text, self._frames).encode(errors="surrogateescape")

        # What was approved must be what a fresh reading finds.
        wanted = [(call.tool, edits.get(at, call.arguments)) for at, call in enumerate(self.calls)]
        found = type(self)(body).calls
        if len(found) != len(wanted) or not all(
            call.tool == tool and call.has_arguments(text)
            for call, (tool, text) in zip(found, wanted, strict=True)
        ):
            raise UnclearReplyError("the edit cannot be written into it")
        return body

    @abstractmethod
    def _read_event(self, event: Json, frame: Frame) -> None:
        """Add to the calls, and `_claim` each object that is read as a call or a piece of one.

        It must set `_is_whole` once the server has said why the reply ends, and `_has_ended` at an
        event after which a program may stop reading.
        """

    @abstractmethod
    def _finish(self) -> None:
        """Complete the calls, of which there is at least one."""

    def _claim(self, piece: Json) -> None:
        if self._has_ended:
            raise UnclearReplyError("a call goes on after its end")
        self._claimed.add(id(piece))

    def _add_call(self, call: DeliveredCall) -> DeliveredCall:
        if len(self.calls) >= MAX_CALLS:
            raise UnclearReplyError(f"it is past the limit of {MAX_CALLS} calls")
        self.calls.append(call)
        return call

    def _read_frames(self) -> None:
        for frame in self._frames:
            if frame.data is DONE:
                self._is_whole = True
                self._has_ended = True
            elif isinstance(frame.data, dict):
                self._read_event(frame.data, frame)
            if any(id(shape) not in self._claimed for shape in find_call_shapes(frame.data)):
                raise UnclearReplyError("it has a call in a place where this API has none")

    def _check_framing(self) -> None:
        """Refuse what makes one reader skip a part that another reads."""
        if not self._is_whole:
            raise UnclearReplyError("it has a call, and stops before its end")
        if _BAD_BYTE.search(self._text):
            raise UnclearReplyError("it has a call, and is not valid UTF-8")
        if not is_stream(self._text):
            return
        if "\n" in self._text and _LONE_RETURN.search(self._text):
            raise UnclearReplyError("it has a call, and its lines end in different ways")
        if self._text.startswith(f"{BOM}data") and any(find_call_shapes(self._frames[0].data)):
            raise UnclearReplyError("a byte order mark hides the start of a call from some SDKs")

    def _check_calls(self) -> None:
        for call in self.calls:
            if not call.name:
                raise UnclearReplyError("it has a call with no name")
            if not all(call.has_arguments(join_slots(each)) for each in call.versions):
                raise UnclearReplyError("it states a call's arguments twice, and they differ")


def join_slots(slots: list[Slot]) -> str:
    return repair_surrogates("".join(slot.text for slot in slots))


def read_text(holder: Json, key: str) -> str:
    """Read a name, which may be missing. Any other type would be each program's own guess."""
    value = holder.get(key)
    if value is not None and not isinstance(value, str):
        raise UnclearReplyError(f"the {key} of a call is not text")
    return value or ""


def _spell_alike(text: str) -> str:
    if not text.strip():
        return "{}"
    if not is_whole_object(text):
        return text
    return write_json(map_written(parse_json(text), spell_one_way), sort_keys=True)
