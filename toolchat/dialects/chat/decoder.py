"""Decodes a Chat Completions stream."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.chat.calls import CallAssembler
from toolchat.dialects.decoder import Decoder
from toolchat.dialects.drafts import MODEL_REFUSED, ReplyDraft
from toolchat.dialects.errors import StreamError, reported_error
from toolchat.dialects.usage import read_usage

_TOKEN_LIMIT_REASONS = frozenset({"length", "max_tokens", "max_output_tokens", "model_length"})
_STREAMED_DETAIL_FIELDS = ("text", "summary")


class ChatDecoder(Decoder):
    def __init__(self, draft: ReplyDraft) -> None:
        super().__init__(draft)
        self._assembler = CallAssembler(draft)
        self._has_refused = False

        # The server wants these back with the reply.
        self._extra_content: object = None
        self._reasoning_content: list[str] = []
        self._reasoning_details: dict[object, list[Json]] = {}

    def _read_event(self, event: Json) -> None:
        usage = event.get("usage")
        if usage:
            self._draft.usage = read_usage(usage, "prompt_tokens", "completion_tokens")

        choices = event.get("choices")
        choice = choices[0] if choices else {}
        if event.get("error") or choice.get("error") or event.get("object") == "error":
            raise reported_error(choice.get("error") or event)

        delta = choice.get("delta")
        finish_reason = choice.get("finish_reason")
        if delta is None and self._is_whole_reply(choice):
            delta = _message_as_delta(choice["message"])
            finish_reason = finish_reason or "stop"
        if delta:
            self._read_delta(delta)
        if finish_reason:
            native_reason = str(choice.get("native_finish_reason"))
            self._read_ending({finish_reason.lower(), native_reason.lower()})

    def _is_whole_reply(self, choice: Json) -> bool:
        """A server that does not stream sends a message. One that does may restate it last."""
        return "message" in choice and not self._draft.has_text and not self._draft.calls

    def _read_ending(self, reasons: set[str]) -> None:
        if "error" in reasons:
            raise StreamError("The server ended the reply with an error that it did not name.")
        if reasons & _TOKEN_LIMIT_REASONS:
            self._draft.end("cut", "The reply was cut off at the model's token limit.")
        elif "content_filter" in reasons:
            self._draft.end("refused", "The provider's content filter stopped the reply.")
        elif self._has_refused:
            self._draft.end("refused", MODEL_REFUSED)
        elif self._draft.ending is None:
            self._draft.end("complete")

    def _read_delta(self, delta: Json) -> None:
        reasoning = delta.get("reasoning_content")
        if reasoning:
            self._reasoning_content.append(reasoning)
        else:
            reasoning = delta.get("reasoning")
        if reasoning:
            self._draft.add_reasoning(reasoning)
        for detail in delta.get("reasoning_details") or ():
            self._read_reasoning_detail(detail, is_shown=bool(reasoning))

        content = delta.get("content")
        if content:
            self._read_content(content, is_reasoning=False)
        if delta.get("refusal"):
            self._has_refused = True
            self._draft.add_text(delta["refusal"])
        if delta.get("extra_content"):
            self._extra_content = delta["extra_content"]
        for fragment in delta.get("tool_calls") or ():
            self._assembler.add(fragment)

    def _read_reasoning_detail(self, detail: Json, *, is_shown: bool) -> None:
        """Keep a detail. `is_shown` means that its words have also come as plain reasoning."""
        details = self._reasoning_details
        # An encrypted detail comes whole, and must never be merged with another.
        if detail.get("type") == "reasoning.encrypted":
            details[len(details)] = [detail]
            return

        key = (detail.get("type"), detail.get("index"))
        details.setdefault(key, []).append(detail)
        if not is_shown:
            self._draft.add_reasoning(detail.get("text") or detail.get("summary") or "")

    def _read_content(self, content: Any, *, is_reasoning: bool) -> None:
        """Read a string, or a list of parts, each of which holds a string or a list in turn."""
        if not isinstance(content, str):
            for part in content:
                inner = part.get("thinking") or part.get("text") or ""
                self._read_content(inner, is_reasoning=is_reasoning or "thinking" in part)
        elif is_reasoning:
            self._draft.add_reasoning(content)
        else:
            self._draft.add_text(content)

    def _collect_opaque(self) -> Json:
        opaque: Json = {}
        if self._extra_content:
            opaque["extra_content"] = self._extra_content
        if self._reasoning_content:
            opaque["reasoning_content"] = "".join(map(str, self._reasoning_content))
        if self._reasoning_details:
            details = self._reasoning_details.values()
            opaque["reasoning_details"] = [_merge_detail(fragments) for fragments in details]
        return opaque


def _message_as_delta(message: Json) -> Json:
    """Give each call of a whole message the index that it would have had in a stream."""
    calls = message.get("tool_calls") or []
    indexed_calls = [call | {"index": index} for index, call in enumerate(calls)]
    return message | {"tool_calls": indexed_calls}


def _merge_detail(fragments: list[Json]) -> Json:
    """Join the words of a detail's fragments. Any other field has its last value that is set."""
    merged: Json = {}
    for fragment in fragments:
        for key, value in fragment.items():
            if value or key not in merged:
                merged[key] = value

    for key in _STREAMED_DETAIL_FIELDS:
        if isinstance(merged.get(key), str):
            merged[key] = "".join(str(fragment.get(key) or "") for fragment in fragments)
    return merged
