"""A Chat Completions stream, assembled by a few general rules rather than a branch per provider."""

from typing import Any

from toolchat.wire.arguments import is_whole_object
from toolchat.wire.decoder import Decoder, Draft, error_text, read_usage
from toolchat.wire.limits import StreamError

_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_GROWING_DETAILS = ("text", "summary")


class ChatDecoder(Decoder):
    def __init__(self, first_call: int, *, markers: bool) -> None:
        super().__init__(first_call, markers=markers)
        self._by_index: dict[int, Draft] = {}
        self._latest: Draft | None = None
        self._reasoning_content: list[str] = []
        self._details: dict[object, list[dict[str, Any]]] = {}
        self._extra: dict[str, Any] = {}
        self._refusal = False

    def _read(self, payload: dict[str, Any]) -> None:
        if usage := payload.get("usage"):
            self._usage = read_usage(usage, "prompt_tokens", "completion_tokens")
        choice = (payload.get("choices") or [{}])[0]
        if payload.get("error") or choice.get("error") or payload.get("object") == "error":
            raise StreamError(f"The server reported an error: {error_text(choice.get('error') or payload)}")
        delta = choice.get("delta")
        if delta is None and "message" in choice and not (self._text or self.drafts):  # It does not stream.
            delta = choice["message"]
            parts = delta.get("tool_calls") or []
            delta["tool_calls"] = [part | {"index": index} for index, part in enumerate(parts)]
            choice["finish_reason"] = choice.get("finish_reason") or "stop"
        if delta:
            self._read_delta(delta)
        if reason := choice.get("finish_reason"):
            self._read_ending({reason.lower(), str(choice.get("native_finish_reason")).lower()})

    def _read_ending(self, reasons: set[str]) -> None:
        if "error" in reasons:
            raise StreamError("The server ended the reply with an error that it did not name.")
        if reasons & _TOKEN_LIMIT:
            self._ending, self._problem = "cut", "The reply was cut off at the model's token limit."
        elif "content_filter" in reasons:
            self._ending, self._problem = "refused", "The provider's content filter stopped the reply."
        elif self._refusal:
            self._ending, self._problem = "refused", "The model refused."
        else:
            self._ending = self._ending or "complete"

    def _read_delta(self, delta: dict[str, Any]) -> None:
        if reasoning := delta.get("reasoning_content"):
            self._reasoning_content.append(reasoning)
        if reasoning := reasoning or delta.get("reasoning"):
            self._add_reasoning(reasoning)
        for detail in delta.get("reasoning_details") or ():
            grows = detail.get("type") != "reasoning.encrypted"
            key = (detail.get("type"), detail.get("index")) if grows else len(self._details)
            self._details.setdefault(key, []).append(detail)
            if grows and not reasoning:
                self._add_reasoning(detail.get("text") or detail.get("summary") or "")
        if content := delta.get("content"):
            self._read_content(content, thinking=False)
        if refusal := delta.get("refusal"):
            self._refusal = True
            self._add_text(refusal)
        if extra := delta.get("extra_content"):
            self._extra["extra_content"] = extra
        for part in delta.get("tool_calls") or ():
            self._read_call(part)

    def _read_content(self, content: Any, *, thinking: bool) -> None:
        if isinstance(content, str):
            (self._add_reasoning if thinking else self._add_text)(content)
            return
        for part in content:
            inner = part.get("thinking") or part.get("text") or ""
            self._read_content(inner, thinking=thinking or "thinking" in part)

    def _read_call(self, part: dict[str, Any]) -> None:
        body = part.get("custom") or part.get("function") or {}
        index = None if part.get("index") is None else int(part["index"])
        call_id = "" if part.get("id") is None else str(part["id"])
        name = body.get("name") or ""
        arguments = body.get("input" if part.get("custom") else "arguments")
        draft = self._continued(index, call_id, name, arguments)
        if draft is None:
            if not (call_id or name or arguments):
                return
            draft = self._open_call(len(self.drafts) if index is None else index, name)
        elif name and name != draft.name:  # Late, or itself in fragments.
            self._name_call(draft, name if name.startswith(draft.name) else draft.name + name)
        if index is not None:
            self._by_index[index] = draft
        self._latest = draft
        draft.id = draft.id or call_id
        if part.get("custom"):
            draft.style = "custom"
        if extra := part.get("extra_content"):
            draft.opaque["extra_content"] = extra
        self._add_arguments(draft, arguments)

    def _continued(self, index: int | None, call_id: str, name: str, arguments: object) -> Draft | None:
        """The call that this delta belongs to, or None if it opens a new one."""
        known = self._latest if index is None else self._by_index.get(index)
        same_id = None
        if call_id and not (known and known.id == call_id):
            same_id = next((draft for draft in reversed(self.drafts) if draft.id == call_id), None)
        if known is None:  # A new index: with a name it is a new call, even under an old id.
            return None if name else same_id
        if same_id and (index is None or same_id.index == index):
            return same_id
        if name and known.name:
            if call_id and known.id and call_id != known.id:
                return None
            if name != known.name and known.fragments:
                return None
            if _starts_again(known, arguments, same_id=bool(call_id)):
                return None
        return known

    def _opaque(self) -> dict[str, Any]:
        opaque = dict(self._extra)
        if self._reasoning_content:
            opaque["reasoning_content"] = "".join(map(str, self._reasoning_content))
        if self._details:
            opaque["reasoning_details"] = [_merged(fragments) for fragments in self._details.values()]
        return opaque


def _starts_again(known: Draft, arguments: object, *, same_id: bool) -> bool:
    """Whether a named delta brings a second object to a call whose arguments are already whole."""
    opens = isinstance(arguments, dict) or (isinstance(arguments, str) and arguments.startswith("{"))
    if not opens or not known.fragments or not known.fragments[-1].endswith("}"):
        return False
    so_far = known.arguments
    return so_far != "{}" and not (same_id and so_far == arguments) and is_whole_object(so_far)


def _merged(fragments: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for fragment in fragments:
        merged |= {key: value for key, value in fragment.items() if value or key not in merged}
    for key in _GROWING_DETAILS:
        if isinstance(merged.get(key), str):
            merged[key] = "".join(str(fragment.get(key) or "") for fragment in fragments)
    return merged
