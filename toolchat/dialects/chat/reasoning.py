"""Shows a Chat reply's reasoning, and keeps it under the key that it came in."""

from toolchat.core.tools import Json
from toolchat.dialects.decoding.drafts import ReplyDraft

# A server that uses several of these says the same in each.
_TEXT_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
# GitHub Copilot sends this beside `reasoning_text`.
_SIGNATURE_FIELD = "reasoning_opaque"
_STREAMED_DETAIL_FIELDS = ("text", "summary")


class ReasoningReader:
    def __init__(self, draft: ReplyDraft) -> None:
        self._draft = draft
        self._texts_by_field: dict[str, list[str]] = {}
        self._details: dict[object, list[Json]] = {}
        self._signature: object = None

    def read(self, delta: Json) -> None:
        is_shown = self._read_text(delta)
        self._signature = delta.get(_SIGNATURE_FIELD) or self._signature
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail, is_shown=is_shown)

    def collect(self) -> Json:
        """Return the fields that go back to the server in the assistant's message."""
        fields: Json = {name: "".join(texts) for name, texts in self._texts_by_field.items()}
        if self._signature:
            fields[_SIGNATURE_FIELD] = self._signature
        details = [_merge_detail(fragments) for fragments in self._details.values()]
        if details:
            fields["reasoning_details"] = details
        if any(map(_get_words, details)):
            fields.pop("reasoning", None)  # It only repeats them.
        return fields

    def _read_text(self, delta: Json) -> bool:
        """Read the delta's plain reasoning, and tell whether it had any."""
        for name in _TEXT_FIELDS:
            text = delta.get(name)
            if text and isinstance(text, str):
                self._texts_by_field.setdefault(name, []).append(text)
                self._draft.add_reasoning(text)
                return True
        return False

    def _read_detail(self, detail: Json, *, is_shown: bool) -> None:
        """Keep a detail. `is_shown` means that its words have also come as plain reasoning."""
        # An encrypted detail comes whole, and must never be merged with another.
        if detail.get("type") == "reasoning.encrypted":
            self._details[len(self._details)] = [detail]
            return

        key = (detail.get("type"), detail.get("index"))
        self._details.setdefault(key, []).append(detail)
        if not is_shown:
            self._draft.add_reasoning(_get_words(detail))


def _get_words(detail: Json) -> str:
    return detail.get("text") or detail.get("summary") or ""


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
