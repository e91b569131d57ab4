"""What the decoders of both APIs share: the reply so far, its limits and its ending."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from toolchat import events as ev
from toolchat.specs import dotted_name
from toolchat.text import one_line, to_json, whole_characters
from toolchat.wire import limits
from toolchat.wire.arguments import is_whole_object, join_fragments, parse_object
from toolchat.wire.limits import StreamError
from toolchat.wire.sse import DONE, EventParser
from toolchat.wire.tags import TagScanner


@dataclass
class Draft:
    """A call that is still arriving."""

    number: int
    index: int
    id: str = ""
    name: str = ""
    namespace: str = ""
    style: Literal["json", "custom", "marker"] = "json"
    fragments: list[str] = field(default_factory=list)
    final: str | None = None
    """The whole arguments, where the server restates them."""
    cut: bool = False
    opaque: dict[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> str:
        if self.final is not None:
            return self.final
        return join_fragments(self.fragments) if self.style == "json" else "".join(self.fragments)


class Decoder:
    def __init__(self, first_call: int, *, markers: bool = False) -> None:
        self.finished = False
        """The server has said that nothing more will come."""
        self.drafts: list[Draft] = []
        self._next_number = first_call
        self._parser = EventParser()
        self._scanner = TagScanner(markers=markers)
        self._marker: Draft | None = None
        self._events: list[ev.Event] = []
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._half_characters: dict[str, str] = {}
        self._chars = 0
        self._ending: ev.Ending | None = None
        self._problem = ""
        self._usage: ev.Usage | None = None
        self._hosted: list[tuple[str, str]] = []

    def feed(self, lines: str) -> list[ev.Event]:
        """Take whole lines. A fault ends the reply rather than raising, so what came before it is kept."""
        return self._consume(self._parser.feed(lines))

    def close(self) -> list[ev.Event]:
        events = self._consume(self._parser.close())
        self._route(self._scanner.close())
        return events + self._take_events()

    def fail(self, problem: str, ending: ev.Ending = "failed") -> None:
        if self._ending != "failed":
            self._ending, self._problem, self.finished = ending, whole_characters(problem), True

    def reply(self) -> ev.ReplyEnded:
        calls, opaque = self._calls(), self._opaque()
        if limits.too_deep([opaque, *(call.opaque for call in calls)]):
            self.fail(f"The reply is nested past the limit of {limits.NESTING} levels.")
            calls, opaque = [], {}
        if self._ending is None:
            if self.finished or (calls and not any(call.cut for call in calls)):
                self._ending = "unconfirmed"
            else:
                self.fail("The reply stopped before its end.")
        return ev.ReplyEnded(
            text="".join(self._text),
            reasoning="".join(self._reasoning).strip(),
            calls=calls,
            ending=self._ending or "failed",
            problem=self._problem,
            opaque=json.loads(to_json(opaque)),
            hosted=self._hosted,
            usage=self._usage,
        )

    def _read(self, payload: dict[str, Any]) -> None:
        raise NotImplementedError

    def _opaque(self) -> dict[str, Any]:
        raise NotImplementedError

    def _consume(self, payloads: Iterable[Any]) -> list[ev.Event]:
        try:
            for payload in payloads:
                if self.finished:
                    break
                if payload is DONE:
                    self.finished = True
                elif payload is not None:
                    self._read(payload[0] if isinstance(payload, list) else payload)
        except StreamError as error:
            self.fail(str(error))
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
            self.fail(f"The server sent an event of a shape that this API does not have ({error}).")
        return self._take_events()

    def _take_events(self) -> list[ev.Event]:
        events, self._events = self._events, []
        return events

    def _whole(self, channel: str, text: str) -> str:
        """Hold back half a surrogate pair until its other half arrives."""
        self._chars += len(text)
        if self._chars > limits.REPLY_CHARS:
            raise StreamError(f"The reply is past the limit of {limits.REPLY_CHARS:,} characters.")
        text = self._half_characters.pop(channel, "") + text
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_characters[channel] = text[:-1], text[-1]
        return whole_characters(text)

    def _add_text(self, text: str) -> None:
        self._route(self._scanner.feed(self._whole("text", text)))

    def _add_reasoning(self, text: str) -> None:
        self._route([("reasoning", self._whole("reasoning", text))])

    def _route(self, pieces: Iterable[tuple[str, str]]) -> None:
        for kind, text in pieces:
            if kind == "text" and (text := text if self._text else text.lstrip("\n")):
                self._text.append(text)
                self._events.append(ev.TextDelta(text))
            elif kind == "reasoning" and text:
                self._reasoning.append(text)
                self._events.append(ev.ReasoningDelta(text))
            elif kind == "all_was_reasoning":
                self._reasoning += self._text
                self._text = []
                self.drafts = [draft for draft in self.drafts if draft.style != "marker"]
            elif kind == "call":
                self._marker = self._open_call(len(self.drafts), text)
                self._marker.style, self._marker.cut = "marker", True
            elif kind == "arguments" and self._marker:
                self._marker.fragments.append(text)
                self._events.append(ev.ArgumentsDelta(self._marker.number, text))
            elif kind == "call_end" and self._marker:
                self._close_marker(self._marker)

    def _close_marker(self, draft: Draft) -> None:
        draft.cut = False
        if not draft.name and is_whole_object(draft.arguments):  # As in <tool_call>{"name": ...}</tool_call>.
            whole = parse_object(draft.arguments)
            arguments = whole.get("arguments", whole.get("parameters", {}))
            draft.final = arguments if isinstance(arguments, str) else to_json(arguments)
            self._name_call(draft, str(whole.get("name", "")))

    def _open_call(self, index: int, name: str, namespace: str = "") -> Draft:
        if len(self.drafts) >= limits.CALLS:
            raise StreamError(f"The reply is past the limit of {limits.CALLS} calls.")
        draft = Draft(self._next_number, index, namespace=namespace)
        self._next_number += 1
        self.drafts.append(draft)
        self._name_call(draft, name)
        return draft

    def _name_call(self, draft: Draft, name: str) -> None:
        draft.name = whole_characters(name)[:500]
        self._events.append(ev.CallStarted(draft.number, draft.index, dotted_name(draft.name, draft.namespace)))

    def _add_arguments(self, draft: Draft, arguments: object) -> None:
        if arguments is None or arguments == "":
            return
        text = self._whole(f"call {draft.number}", arguments if isinstance(arguments, str) else to_json(arguments))
        draft.fragments.append(text)
        self._events.append(ev.ArgumentsDelta(draft.number, text))

    def _calls(self) -> list[ev.Call]:
        drafts = [draft for draft in self.drafts if draft.style != "marker"] or self.drafts  # Native calls win.
        calls, taken = [], set()
        for draft in drafts:
            if not draft.id or draft.id in taken:
                draft.id = short_id(os.urandom(8).hex())
            taken.add(draft.id)
            arguments = whole_characters(draft.arguments)
            if self._ending != "complete" and draft.style != "marker":
                draft.cut |= draft.style == "custom" or not is_whole_object(arguments)
            calls.append(
                ev.Call(
                    number=draft.number,
                    index=draft.index,
                    id=whole_characters(draft.id),
                    name=draft.name,
                    namespace=draft.namespace,
                    arguments=arguments,
                    style=draft.style,
                    cut=draft.cut,
                    opaque=draft.opaque,
                )
            )
        return calls


def short_id(seed: str) -> str:
    """Nine alphanumerics: the one form that every server accepts."""
    return hashlib.sha256(seed.encode()).hexdigest()[:9]


def error_text(error: object) -> str:
    """The message in an error body, wherever this server puts it."""
    if isinstance(error, list) and error:
        return error_text(error[0])
    if isinstance(error, dict):
        if "loc" not in error and (inner := error.get("error") or error.get("message") or error.get("detail")):
            metadata = error.get("metadata")
            upstream = metadata.get("raw") if isinstance(metadata, dict) else None
            return error_text(inner) + (f" ({error_text(upstream)})" if upstream else "")
        error = to_json(error)
    return whole_characters(one_line(str(error), 600))


def read_usage(usage: dict[str, Any], input_name: str, output_name: str) -> ev.Usage:
    cached = (usage.get(f"{input_name}_details") or {}).get("cached_tokens")
    cost = usage.get("cost")
    return ev.Usage(
        int(usage.get(input_name) or 0),
        int(usage.get(output_name) or 0),
        int(cached or usage.get("prompt_cache_hit_tokens") or 0),
        float(cost) if isinstance(cost, int | float) and cost >= 0 else None,
    )
