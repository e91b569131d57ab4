"""What a request asks for, and the parts of it that every API writes alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from toolchat import events as ev
from toolchat.config.schema import Profile
from toolchat.history import Entry, Round
from toolchat.specs import CUSTOM_INPUT, ToolSpec
from toolchat.text import to_json
from toolchat.wire.arguments import is_whole_object
from toolchat.wire.decoder import short_id
from toolchat.wire.strict import NotStrict, to_strict

CHOICE_MODES = ("auto", "none", "required")


@dataclass(frozen=True, kw_only=True)
class Request:
    profile: Profile
    origin: str = ""
    system: str = ""
    entries: list[Entry] = field(default_factory=list)
    tools: list[ToolSpec] = field(default_factory=list)
    deferred: frozenset[str] = frozenset()
    """Those of `tools` that the server itself is to keep back until they are searched for."""
    namespaces: dict[str, str] = field(default_factory=dict)
    choice: str = "auto"
    allowed: list[str] | None = None
    parallel: bool | None = None

    @property
    def forced(self) -> ToolSpec | None:
        return next((spec for spec in self.tools if spec.name == self.choice), None)

    def is_custom(self, spec: ToolSpec) -> bool:
        return spec.custom and self.profile.custom_tools


@dataclass(frozen=True)
class PastCall:
    """A call from the history, in a form that this request's server accepts."""

    call: ev.Call
    id: str
    name: str
    arguments: str
    """Always a JSON object: broken text in the history would fail every later request."""
    custom: bool
    result: ev.CallEnded


def past_calls(request: Request, entry: Round, used_ids: set[str]) -> Iterator[PastCall]:
    at_home = entry.reply.origin == request.origin
    acceptable = r"[A-Za-z0-9]{9}" if request.profile.short_ids else r"[A-Za-z0-9_-]{1,40}"
    for call in entry.reply.calls:
        keep_id = at_home or (re.fullmatch(acceptable, call.id) and call.id not in used_ids)
        call_id = call.id if keep_id else short_id(f"{call.number} {call.id}")
        used_ids.add(call_id)
        if call.style == "json" and is_whole_object(call.arguments):
            arguments = call.arguments
        elif call.style == "custom":
            arguments = to_json({CUSTOM_INPUT: call.arguments})
        else:
            arguments = to_json(entry.arguments.get(call.number, {}))
        custom = call.style == "custom" and request.profile.custom_tools
        yield PastCall(call, call_id, call.tool, arguments, custom, entry.results[call.number])


def function_fields(spec: ToolSpec, *, strict: bool) -> dict[str, Any]:
    """Description, parameters and, if the tool can have it, strict. A grammar goes into the description."""
    description = spec.full_description
    if spec.grammar:
        description += f"\nThe input must match this {spec.grammar['syntax']} grammar:\n{spec.grammar['definition']}"
    fields = {"description": description, "parameters": spec.parameters}
    if strict:
        try:
            return fields | {"parameters": to_strict(spec.parameters), "strict": True}
        except NotStrict:
            pass
    return fields


def sendable(profile: Profile, media: ev.Media) -> bool:
    return profile.images if media.is_image else profile.files


def result_text(profile: Profile, result: ev.CallEnded) -> str:
    unsent = [media.media_type for media in result.media if not sendable(profile, media)]
    return result.shown + (f"\n[This model cannot be sent {', '.join(unsent)}.]" if unsent else "")


def data_url(media: ev.Media) -> str:
    return f"data:{media.media_type};base64,{media.base64}"
