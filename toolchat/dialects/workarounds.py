"""The optional fields that servers refuse, and the changes to a profile that leave them out."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from toolchat.util.text import to_json


@dataclass(frozen=True)
class Workaround:
    """A way to retry a request that the server has refused."""

    changes: Mapping[str, Any]
    """These are new values for fields of the profile."""
    notice: str
    """This tells the user what was refused, and what has changed."""


@dataclass(frozen=True)
class _OptionalField:
    refused_as: str
    """A server that refuses the field says something that matches this pattern."""
    sent_as: str
    """This text in the body shows that the field was sent."""
    changes: Mapping[str, Any]


_MEDIA = "image|multimodal|vision|file_data|input_file"
# A server that takes only text may not know why a message would be a list of parts.
_NO_PARTS = r"\bcontent\b.{0,80}\b(must be a|expected a|valid) string"

# The first match wins.
_OPTIONAL_FIELDS = (
    _OptionalField("stream_options|include_usage", '"stream_options":', {"stream_usage": False}),
    _OptionalField("parallel_tool_calls", '"parallel_tool_calls":', {"parallel": None}),
    _OptionalField("allowed_tools", '"type":"allowed_tools"', {"allowed_tools": False}),
    _OptionalField("tool.choice", '"tool_choice":', {"tool_choice": False}),
    _OptionalField(r"\bstrict\b|invalid schema for function", '"strict":true', {"strict": False}),
    _OptionalField(
        "reasoning.effort",
        '"reasoning_effort":',
        {"reasoning_effort": "", "chat_reasoning_effort": ""},
    ),
    _OptionalField("reasoning.effort", '"effort":', {"reasoning_effort": ""}),
    _OptionalField(
        r"summar|encrypted.content|\binclude\b|'reasoning'",
        '"include":',
        {"reasoning": False},
    ),
    _OptionalField("tool_search|defer_loading", '"defer_loading":', {"tool_search": False}),
    _OptionalField("namespace", '"type":"namespace"', {"namespaces": False, "tool_search": False}),
    _OptionalField(r"\bcustom\b|grammar", '"type":"custom"', {"custom_tools": False}),
    _OptionalField(_MEDIA, '"file_data":', {"files": False}),
    _OptionalField(f"{_MEDIA}|{_NO_PARTS}", '"image_url":', {"images": False}),
    _OptionalField(r"\bcontent\b", '"content":null', {"null_content": False}),
    _OptionalField(r"\bcontent\b", '"content":""', {"null_content": True}),
    _OptionalField("reasoning_content", '"role":"assistant"', {"reasoning_on_every_message": True}),
)


def find_workaround(message: str, sent_body: str, applied: Collection[str]) -> Workaround | None:
    """Find the first field that the body has, the message names, and no retry has left out."""
    for optional in _OPTIONAL_FIELDS:
        was_tried = all(setting in applied for setting in optional.changes)
        if was_tried or optional.sent_as not in sent_body:
            continue
        if re.search(optional.refused_as, message, re.IGNORECASE):
            return Workaround(optional.changes, _write_notice(message, optional.changes))
    return None


def _write_notice(message: str, changes: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{name} = {to_json(value)}" for name, value in changes.items())
    return f"The server refused a field ({message}). Going on with {settings}."
