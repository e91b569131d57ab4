"""Changes the words of a message in another program's body, and keeps all else that it has."""

from typing import Any

from toolchat.dialects.foreign.parsed import RequestError


def reword(content: Any, old: str, new: str) -> Any:
    """Return a message's content, changed so that what was shown as `old` reads as `new`."""
    if not isinstance(content, list):
        return _replace_last(content, old, new) if isinstance(content, str) else new

    texts = {at: block["text"] for at, block in enumerate(content) if _is_text(block)}
    for at, text in reversed(texts.items()):
        changed = _reword_block(text, old, new)
        if changed is not None:
            return [*content[:at], content[at] | {"text": changed}, *content[at + 1 :]]
    raise RequestError(
        "The request has this message in several blocks, or has no words in it. "
        "Change the words of one block at a time."
    )


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and isinstance(block.get("text"), str)


def _reword_block(text: str, old: str, new: str) -> str | None:
    """Return None unless the whole change lies within this block."""
    if old and old in text:  # The program's context may stand before the user's words.
        return _replace_last(text, old, new)
    before, found, after = old.rpartition(text) if text else ("", "", "")
    if not found or not new.startswith(before) or not new[len(before) :].endswith(after):
        return None
    return new.removeprefix(before).removesuffix(after)


def _replace_last(text: str, old: str, new: str) -> str:
    before, found, after = text.rpartition(old) if old else ("", "", "")
    return before + new + after if found else new
