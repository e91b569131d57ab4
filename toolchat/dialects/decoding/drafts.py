"""A reply and its calls while they are still arriving. Every dialect's decoder fills these."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, pairwise

from toolchat.core import events as ev
from toolchat.core.names import dotted_name, literal_name
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import ArgumentsError, is_whole_object, parse_object
from toolchat.dialects.decoding.live_events import Channel, LiveEvents
from toolchat.dialects.decoding.tags import TagScanner
from toolchat.dialects.errors import StreamError
from toolchat.dialects.ids import random_id
from toolchat.dialects.limits import MAX_CALLS, MAX_REPLY_CHARS
from toolchat.dialects.text_calls.formats import HERMES, CallFormat
from toolchat.dialects.text_calls.intent import find_runnable_blocks
from toolchat.dialects.text_calls.readers import NAME
from toolchat.sdk.exact_json import map_written, to_plain_number
from toolchat.util.text import repair_surrogates, to_json

MAX_CALL_NAME_CHARS = 500
MODEL_REFUSED = "The model refused."


@dataclass
class CallDraft:
    number: int
    index: int
    id: str = ""
    name: str = ""
    namespace: str = ""
    style: ev.CallStyle = "json"
    fragments: list[str] = field(default_factory=list)
    restated: str | None = None
    """If the server has also sent the arguments whole, these win over the fragments."""
    cut: bool = False
    opaque: Json = field(default_factory=dict)
    written_as: CallFormat | None = None
    was_in_code: bool = False

    @property
    def arguments(self) -> str:
        if self.restated is not None:
            return self.restated
        if self.style == "json":
            return _join_json_fragments(self.fragments)
        return "".join(self.fragments)


class ReplyDraft:
    """Collects a reply within its limits, and makes a live event of each addition."""

    def __init__(self, first_call: int, *, reads_markers: bool = False) -> None:
        self.calls: list[CallDraft] = []
        self.ending: ev.Ending | None = None
        self.problem = ""
        self.usage: ev.Usage | None = None
        self.hosted: list[tuple[str, str]] = []
        self.is_literal: Callable[[str], bool] = lambda name: False
        """This says whether a name, as `literal_name` spells it, is to stay so."""
        self._next_call_number = first_call
        self._reads_markers = reads_markers
        self._scanner = TagScanner(self, reads_markers=reads_markers)
        self.events = LiveEvents()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._open_marker: CallDraft | None = None
        self._high_surrogates: dict[Channel, str] = {}
        self._total_chars = 0

    @property
    def has_text(self) -> bool:
        return bool(self._text)

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning).strip()

    def add_text(self, delta: str) -> None:
        """Add the model's words, which may hold reasoning tags and markers."""
        self._scanner.feed(self._admit("text", delta))

    def add_reasoning(self, delta: str) -> None:
        self.on_reasoning(self._admit("reasoning", delta))

    def open_call(self, name: str, namespace: str = "", index: int | None = None) -> CallDraft:
        """Begin a call. If the server gives it no index, it gets its position in the reply."""
        if len(self.calls) >= MAX_CALLS:
            raise StreamError(f"The reply is past the limit of {MAX_CALLS} calls.")
        if index is None:
            index = len(self.calls)

        call = CallDraft(self._next_call_number, index, namespace=namespace)
        self._next_call_number += 1
        self.calls.append(call)
        self.name_call(call, name)
        return call

    def name_call(self, call: CallDraft, name: str) -> None:
        call.name = repair_surrogates(name)[:MAX_CALL_NAME_CHARS]
        tool = literal_name(call.name, call.namespace)
        if not self.is_literal(tool):
            tool = dotted_name(call.name, call.namespace)
        self.events.add(ev.CallStarted(call.number, call.index, tool))

    def add_arguments(self, call: CallDraft, delta: object) -> None:
        if delta is None or delta == "":
            return
        text = self._admit(call.number, arguments_text(delta))
        call.fragments.append(text)
        self.events.add_delta(call.number, text)

    def end(self, ending: ev.Ending, problem: str = "") -> None:
        self.ending = ending
        self.problem = problem

    def flush(self) -> None:
        """Add what was held back: text that might have begun a tag, and calls in code blocks."""
        self._scanner.close()
        if self._reads_markers and not self.calls:
            self._read_calls_in_code()

    def _read_calls_in_code(self) -> None:
        text = self.text.strip()
        # One more than the limit is enough to have the reply refused.
        blocks = find_runnable_blocks(text)[: MAX_CALLS + 1]
        if not blocks or not all(_holds_only_calls(block.code) for block in blocks):
            return

        prose = ""
        position = 0
        for block in blocks:
            _scan_whole(block.code, self)
            prose += text[position : block.start]
            position = block.end
        for call in self.calls:
            call.was_in_code = True
        self._text = [prose.strip()]

    def finish_calls(self) -> list[ev.Call]:
        """Return the calls, each with an id of its own. Native calls win over markers."""
        finished = []
        used_ids = set()
        for call in self._native_calls() or self.calls:
            if not call.id or call.id in used_ids:
                call.id = random_id()
            used_ids.add(call.id)
            finished.append(self._finish_call(call))
        return finished

    # The methods named `on_...` make this the scanner's TagListener.

    def on_text(self, text: str) -> None:
        if not self._text:
            text = text.lstrip("\n")
        if text:
            self._text.append(text)
            self.events.add_delta("text", text)

    def on_reasoning(self, text: str) -> None:
        if text:
            self._reasoning.append(text)
            self.events.add_delta("reasoning", text)

    def on_text_was_reasoning(self) -> None:
        self._reasoning += self._text
        self._text = []
        self.calls = self._native_calls()

    def on_marker_start(self, name: str, written_as: CallFormat | None = None) -> None:
        call = self.open_call(name)
        call.written_as = written_as
        call.style = "marker"
        call.cut = True  # It stays so until its closing tag comes.
        self._open_marker = call

    def on_marker_arguments(self, text: str) -> None:
        call = self._open_marker
        if call is not None:
            call.fragments.append(text)
            self.events.add_delta(call.number, text)

    def on_marker_end(self) -> None:
        call = self._open_marker
        if call is None:
            return
        call.cut = False
        if call.written_as is not None:
            self._read_family_calls(call, call.written_as)
        elif not call.name and call.arguments.lstrip().startswith("{"):
            self._read_family_calls(call, HERMES)

    def _read_family_calls(self, marker: CallDraft, written_as: CallFormat) -> None:
        """Turn a marker into the calls that it holds. One that is malformed keeps its raw text."""
        assert written_as.read  # The scanner opens no other format.
        try:
            # One more than the limit is enough to have the reply refused.
            written_calls = list(islice(written_as.read(marker.arguments), MAX_CALLS + 1))
        except ArgumentsError:
            marker.written_as = written_as
            self._name_malformed_call(marker)
            return

        for position, written in enumerate(written_calls):
            if position == 0:
                call = marker
                self.name_call(call, written.name)
            else:
                call = self.open_call(written.name)
            call.style = "marker"
            call.written_as = marker.written_as
            call.restated = to_json(written.arguments)

    def _name_malformed_call(self, call: CallDraft) -> None:
        """With its tool's name, the model is told of the call's real fault."""
        # Under a name, a whole envelope would be taken for the arguments.
        if call.name or is_whole_object(call.arguments):
            return
        found = re.search(rf'name":\s*+"{NAME}"|functions\.(?P<id>[\w.\-]+)', call.arguments)
        if found:
            self.name_call(call, found["name"] or found["id"])

    def _admit(self, channel: Channel, delta: str) -> str:
        """Count a delta, and hold back half a surrogate pair until its channel has the rest."""
        self._total_chars += len(delta)
        if self._total_chars > MAX_REPLY_CHARS:
            raise StreamError(f"The reply is past the limit of {MAX_REPLY_CHARS:,} characters.")

        text = self._high_surrogates.pop(channel, "") + delta
        if text.isascii():
            return text
        if "\ud800" <= text[-1:] <= "\udbff":
            self._high_surrogates[channel] = text[-1]
            text = text[:-1]
        return repair_surrogates(text)

    def _native_calls(self) -> list[CallDraft]:
        return [call for call in self.calls if call.style != "marker"]

    def _finish_call(self, call: CallDraft) -> ev.Call:
        arguments = repair_surrogates(call.arguments)
        return ev.Call(
            number=call.number,
            index=call.index,
            id=repair_surrogates(call.id),
            name=call.name,
            namespace=call.namespace,
            arguments=arguments,
            style=call.style,
            cut=call.cut or self._may_be_cut(call.style, arguments),
            opaque=call.opaque,
            written_as=call.written_as.name if call.written_as else "",
            was_in_code=call.was_in_code,
            is_literal=self.is_literal(literal_name(call.name, call.namespace)),
        )

    def _may_be_cut(self, style: ev.CallStyle, arguments: str) -> bool:
        # A marker's closing tag shows that it is whole, however the reply ended.
        if self.ending == "complete" or style == "marker":
            return False
        # Nothing shows that free text is whole.
        return style == "custom" or not is_whole_object(arguments)


def _holds_only_calls(code: str) -> bool:
    trial = ReplyDraft(first_call=1)
    _scan_whole(code, trial)
    return bool(trial.calls) and not trial.text.strip()


def _scan_whole(text: str, draft: ReplyDraft) -> None:
    scanner = TagScanner(draft, reads_markers=True)
    scanner.feed(text)
    scanner.close()


def arguments_text(arguments: object) -> str:
    """Some servers send arguments as an object, where the API has them as text."""
    if isinstance(arguments, str):
        return arguments
    return to_json(arguments)


def is_same_object(first: str, second: str) -> bool:
    """Say whether two texts spell one JSON object, whatever their spacing and order of keys."""
    if not is_whole_object(second) or not is_whole_object(first):
        return False
    return _spell_canonically(first) == _spell_canonically(second)


def _spell_canonically(text: str) -> str:
    # Python itself holds that true equals 1, so the values cannot be compared.
    # A server that restates a call may have put its numbers through floats.
    return json.dumps(map_written(parse_object(text), to_plain_number), sort_keys=True)


def _join_json_fragments(fragments: list[str]) -> str:
    """Concatenate, unless the result is broken and a known habit of servers explains why."""
    joined = "".join(fragments)
    if len(fragments) < 2 or is_whole_object(joined):
        return joined
    last = fragments[-1]

    # Each delta restated all that came before.
    if all(later.startswith(earlier) for earlier, later in pairwise(fragments)):
        return last

    # The first delta was a placeholder.
    if fragments[0].strip() == "{}":
        rest = "".join(fragments[1:])
        if is_whole_object(rest):
            return rest

    # The last delta restated all the others.
    if is_same_object("".join(fragments[:-1]), last):
        return last
    return joined
