"""The optional fields that servers refuse, and the changes to a profile that leave them out."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from toolchat.config.profiles import BUILT_IN
from toolchat.dialects.refusals.blame import blames_signature
from toolchat.util.text import to_json


@dataclass(frozen=True)
class Workaround:
    """A way to retry a request that the server has refused."""

    changes: Mapping[str, Any]
    """These are new values for fields of the profile."""
    notice: str
    """This tells the user what was refused, and what has changed."""


@dataclass(frozen=True)
class OptionalField:
    refused_as: str
    """A server that refuses the field says something that matches this pattern."""
    sent_as: str
    """This text in the body shows that the field was sent."""
    changes: Mapping[str, Any]


_MEDIA = r"\bimages?\b|image_url|input_image|multi-?modal|\bvision\b|file_data|input_file"
# A server that takes only text may not know why a message would be a list of parts.
_NO_PARTS = r"\bcontent\b.{0,80}\b(must be a|expected a|valid) string"
_CONTENT_FAULT = r"null|none|nil|required|missing|empty|blank|string|type|invalid|must|expected"
_BAD_CONTENT = (
    rf"\bcontent\b.{{0,80}}\b({_CONTENT_FAULT})|\b({_CONTENT_FAULT})\b.{{0,80}}\bcontent\b"
)

_PAST_REASONING = r"\breasoning(_content|_details|_text|_opaque)?\b(?!.effort)"
_UNWANTED = (
    r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected"
    r"|extra.(inputs|fields|forbidden)|additional properties|remove"
)
_UNWANTED_REASONING = (
    rf"{_PAST_REASONING}.{{0,120}}({_UNWANTED})|({_UNWANTED}).{{0,120}}{_PAST_REASONING}"
)
_NO_REASONING = {"resend_reasoning": False, "reasoning_on_every_message": False}

# OpenRouter says only this when no provider of the model has every option in the request.
_SOME_OPTION = "no endpoints found that can handle the requested parameters"

_MISSING_SIGNATURE = OptionalField(
    r"missing.{0,10}thought.?signature",
    '"tool_calls":',
    {"stand_in_signature": BUILT_IN["gemini"].stand_in_signature},
)

# The first match wins.
_OPTIONAL_FIELDS = (
    OptionalField("stream_options|include_usage", '"stream_options":', {"stream_usage": False}),
    OptionalField(
        f"parallel.tool.call|{_SOME_OPTION}",
        '"parallel_tool_calls":',
        {"parallel": None},
    ),
    OptionalField("allowed_tools", '"type":"allowed_tools"', {"allowed_tools": False}),
    OptionalField(f"tool.choice|{_SOME_OPTION}", '"tool_choice":', {"tool_choice": False}),
    OptionalField(
        rf"\bstrict\b|invalid schema for function|{_SOME_OPTION}",
        '"strict":true',
        {"strict": False},
    ),
    OptionalField(
        f"reasoning.effort|{_SOME_OPTION}",
        '"reasoning_effort":',
        {"reasoning_effort": "", "chat_reasoning_effort": ""},
    ),
    OptionalField(f"reasoning.effort|{_SOME_OPTION}", '"effort":', {"reasoning_effort": ""}),
    OptionalField(
        r"\bsummar(y|ies)\b|encrypted.content|\binclude\b|'reasoning'",
        '"include":["reasoning',
        {"reasoning": False},
    ),
    OptionalField("tool_search|defer_loading", '"defer_loading":', {"tool_search": False}),
    OptionalField("namespace", '"type":"namespace"', {"namespaces": False, "tool_search": False}),
    OptionalField(r"\bcustom\b|grammar", '"type":"custom"', {"custom_tools": False}),
    OptionalField(_UNWANTED_REASONING, '"reasoning_content":', _NO_REASONING),
    OptionalField(_UNWANTED_REASONING, '"reasoning_details":', _NO_REASONING),
    OptionalField(_UNWANTED_REASONING, '"reasoning_text":', _NO_REASONING),
    OptionalField(_UNWANTED_REASONING, '"reasoning_opaque":', _NO_REASONING),
    OptionalField(_UNWANTED_REASONING, '"reasoning":"', _NO_REASONING),
    OptionalField(_UNWANTED_REASONING, '"type":"reasoning"', _NO_REASONING),
    OptionalField(_MEDIA, '"file_data":"', {"files": False}),
    OptionalField(f"{_MEDIA}|{_NO_PARTS}", '"image_url":', {"images": False}),
    OptionalField(_BAD_CONTENT, '"content":null', {"null_content": False}),
    OptionalField(_BAD_CONTENT, '"content":""', {"null_content": True}),
    OptionalField("reasoning_content", '"role":"assistant"', {"reasoning_on_every_message": True}),
)


def find_workaround(message: str, sent_body: str, applied: Collection[str]) -> Workaround | None:
    """Find a workaround among the fields of Chat Completions and Responses."""
    # A complaint of a signature says where it is, in words such as `content`, which mean no field.
    if blames_signature(message):
        return match_field([_MISSING_SIGNATURE], message, sent_body, applied)
    return match_field(_OPTIONAL_FIELDS, message, sent_body, applied)


def match_field(
    candidates: Iterable[OptionalField],
    message: str,
    sent_body: str,
    applied: Collection[str],
) -> Workaround | None:
    """Find the first field that the body has, the message names, and no retry has left out."""
    for optional in candidates:
        was_tried = all(setting in applied for setting in optional.changes)
        if was_tried or optional.sent_as not in sent_body:
            continue
        if re.search(optional.refused_as, message, re.IGNORECASE):
            return Workaround(optional.changes, write_notice(message, optional.changes))
    return None


def write_notice(message: str, changes: Mapping[str, Any]) -> str:
    # TOML has no null, so no line in a profile could say that.
    if None in changes.values():
        names = " and ".join(changes)
        return f"The server refused a field ({message}). Going on without the {names} option."
    settings = " and ".join(f"{name} = {to_json(value)}" for name, value in changes.items())
    return f"The server refused a field ({message}). Going on with {settings}."
