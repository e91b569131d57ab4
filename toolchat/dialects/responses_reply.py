"""A Responses stream. Output items are kept as they came, to be passed back."""

from dataclasses import dataclass, field
from typing import Any

from toolchat import events as ev
from toolchat.text import one_line, to_json
from toolchat.wire.decoder import Decoder, Draft, error_text, read_usage
from toolchat.wire.limits import StreamError

ARGUMENT_KEYS = {"function_call": "arguments", "custom_tool_call": "input"}
_ARGUMENT_EVENTS = ("function_call_arguments", "custom_tool_call_input")


@dataclass
class _Item:
    data: dict[str, Any]
    done: bool = False
    streamed: bool = False
    draft: Draft | None = None
    restated: list[str] = field(default_factory=list)
    """The whole arguments as each event gave them, the most trusted first."""


class ResponsesDecoder(Decoder):
    def __init__(self, first_call: int) -> None:
        super().__init__(first_call)
        self._items: list[_Item] = []
        self._by_key: dict[object, _Item] = {}
        self._refusal = False

    def _read(self, payload: dict[str, Any]) -> None:
        kind, _, step = str(payload.get("type", "")).removeprefix("response.").rpartition(".")
        if step == "error" or payload.get("error"):
            raise StreamError(f"The server reported an error: {error_text(payload)}")
        if "output" in payload and not step:  # The server does not stream.
            self._finish(payload, payload.get("status") or "completed")
        elif not kind and step in ("completed", "done", "incomplete", "failed"):
            self._finish(payload.get("response") or {}, step)
        elif kind == "output_item":
            self._read_item(payload["item"], payload.get("output_index"), done=step == "done")
        elif kind in _ARGUMENT_EVENTS:
            self._read_arguments(payload, step)
        elif step == "delta" and kind in ("output_text", "refusal"):
            self._refusal |= kind == "refusal"
            self._read_words(self._item_of(payload, "message"), payload["delta"])
        elif step == "delta" and kind in ("reasoning_summary_text", "reasoning_text", "reasoning"):
            self._read_words(self._item_of(payload, "reasoning"), payload["delta"])
        elif (kind, step) == ("reasoning_summary_part", "done"):
            self._add_reasoning("\n\n")

    def _item_of(self, event: dict[str, Any], *kinds: str) -> _Item:
        """By id, else by position, else the latest: servers leave out one or the other."""
        named = [self._by_key.get(event.get("item_id")), self._by_key.get(event.get("output_index"))]
        for item in (*named, *self._items[-1:]):
            if item and item.data.get("type") in kinds:
                return item
        self._items.append(item := _Item({"type": kinds[0]}))
        return item

    def _read_words(self, item: _Item, text: str) -> None:
        if item.data.get("type") == "reasoning":
            self._add_reasoning(text)
        else:
            self._add_text("\n\n" + text if self._text and not item.streamed else text)
        item.streamed = True

    def _read_arguments(self, event: dict[str, Any], step: str) -> None:
        item = self._item_of(event, *ARGUMENT_KEYS)
        item.draft = item.draft or self._open_call(len(self.drafts), "")
        if step == "delta":
            self._add_arguments(item.draft, event.get("delta"))
        else:
            item.restated.append(event.get("arguments") or event.get("input") or "")

    def _find(self, data: dict[str, Any], index: int | None, *, done: bool) -> _Item | None:
        for item in (self._by_key.get(index), self._by_key.get(data.get("id")), *self._items[-1:]):
            if item and done and not item.done and item.data.get("type") == data.get("type"):
                known_id = item.data.get("call_id")
                if not known_id or known_id == data.get("call_id"):
                    return item
        return None

    def _read_item(self, data: dict[str, Any], index: int | None, *, done: bool) -> None:
        item = self._find(data, index, done=done)
        if item is None:
            self._items.append(item := _Item(data))
        item.data, item.done = data, done
        self._by_key |= {key: item for key in (data.get("id"), index) if key is not None}
        if data.get("type") in ARGUMENT_KEYS:
            self._read_call(item)
        elif done and data.get("type") in ("message", "reasoning"):
            parts = [*(data.get("summary") or ()), *(data.get("content") or ())]
            self._refusal |= any(part.get("type") == "refusal" for part in parts)
            text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
            if text and not item.streamed:
                self._read_words(item, text)
        elif done:
            self._hosted.append((str(data.get("type")), _hosted_details(data)))

    def _read_call(self, item: _Item) -> None:
        data = item.data
        name, namespace = data.get("name") or "", str(data.get("namespace") or "")
        draft = item.draft = item.draft or self._open_call(len(self.drafts), name, namespace)
        if name and (name, namespace or draft.namespace) != (draft.name, draft.namespace):
            draft.namespace = namespace
            self._name_call(draft, name)
        draft.id = str(data.get("call_id") or draft.id)
        draft.style = "custom" if data["type"] == "custom_tool_call" else "json"
        draft.cut = data.get("status") == "incomplete"
        if arguments := data.get(ARGUMENT_KEYS[data["type"]]):
            text = arguments if isinstance(arguments, str) else to_json(arguments)
            if item.done:
                item.restated.insert(0, text)
            if not draft.fragments:
                self._add_arguments(draft, text)

    def _finish(self, response: dict[str, Any], status: str) -> None:
        if usage := response.get("usage"):
            self._usage = read_usage(usage, "input_tokens", "output_tokens")
        if "failed" in (status, response.get("status")):
            raise StreamError(f"The server reported an error: {error_text(response.get('error') or 'failed')}")
        self._read_output(response.get("output") or [])
        self.finished, self._ending = True, "complete"
        if "incomplete" in (status, response.get("status")):
            reason = (response.get("incomplete_details") or {}).get("reason") or "no reason given"
            self._ending = "refused" if reason == "content_filter" else "cut"
            self._problem = f"The server left the reply incomplete ({reason})."
        elif self._refusal:
            self._ending, self._problem = "refused", "The model refused."

    def _read_output(self, output: list[dict[str, Any]]) -> None:
        """The closing list fills gaps only. Its ids may differ from the stream's, so match by kind and order."""
        seen: dict[object, list[_Item]] = {}
        for item in self._items:
            seen.setdefault(item.data.get("type"), []).append(item)
        for data in output:
            if not seen.get(data.get("type")):
                self._read_item(data, None, done=True)
            elif not (item := seen[data.get("type")].pop(0)).done:
                self._by_key[-1] = item
                self._read_item(data, -1, done=True)
            elif item.draft and data.get("call_id") == item.draft.id:
                item.restated.append(data.get(ARGUMENT_KEYS[data["type"]]) or "")

    def _calls(self) -> list[ev.Call]:
        for item in self._items:
            if item.draft:
                telling = (text for text in item.restated if isinstance(text, str) and text not in ("", "{}"))
                item.draft.final = next(telling, None)
        return super()._calls()

    def _opaque(self) -> dict[str, Any]:
        whole = all(item.done for item in self._items)
        return {"items": [item.data for item in self._items]} if whole else {}


def _hosted_details(item: dict[str, Any]) -> str:
    if item.get("type") == "tool_search_output":
        found = [tool for each in item.get("tools") or () for tool in each.get("tools") or [each]]
        return "loaded " + (", ".join(str(tool.get("name")) for tool in found) or "nothing")
    details = {k: v for k, v in item.items() if k not in ("id", "type", "status", "call_id", "execution")}
    return one_line(to_json(details), 300)
