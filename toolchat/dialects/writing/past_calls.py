"""Prepares the calls of a history for a server, which need not be the one that made them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from toolchat.core import events as ev
from toolchat.core.history import Round
from toolchat.core.loose_names import resolve_name
from toolchat.core.names import flat_name
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object, parse_object
from toolchat.dialects.ids import short_id
from toolchat.dialects.writing.media import keep_sendable
from toolchat.dialects.writing.request import Request
from toolchat.sdk.api import CUSTOM_INPUT
from toolchat.util.text import to_json

CLIENT_ITEM = "client_item"
"""A call to a tool that its API defines has its item's type in its opaque data, under this key."""

_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_ORDINARY_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass(frozen=True, kw_only=True)
class PastCall:
    """A call and its result, in a form that one request's server accepts."""

    original: ev.Call
    id: str
    json_arguments: str
    """This is always a JSON object, since broken text would make every later request fail."""
    is_custom: bool
    is_error: bool
    result_text: str
    media: list[ev.Media]
    """These are the result's media that the model can be sent. The text names the others."""

    @cached_property
    def parsed_arguments(self) -> Json:
        return parse_object(self.json_arguments)

    @property
    def tool(self) -> str:
        return self.original.tool

    @property
    def sent_name(self) -> str:
        """This is the whole name, for a call that is written with no namespace."""
        if self.original.is_literal and self.tool == self.original.name:
            return self.own_name
        return flat_name(self.tool)

    @property
    def own_name(self) -> str:
        """This is the name alone, for a call that goes back to its server as it came."""
        name = self.original.name
        return name if self.original.is_literal and name else flat_name(name)


class CallPreparer:
    """Prepares the rounds of one history. It must be given them in order."""

    def __init__(
        self,
        request: Request,
        *,
        trusts_own_ids: bool = True,
        document_types: Collection[str] | None = None,
    ) -> None:
        """Without `trusts_own_ids`, even the server's own ids must be ordinary and unique."""
        self._request = request
        self._trusts_own_ids = trusts_own_ids
        self._document_types = document_types
        self._profile = request.profile
        self._acceptable_id = _SHORT_ID if request.profile.short_ids else _ORDINARY_ID
        self._used_ids: set[str] = set()
        self._resolve_name = cache(partial(resolve_name, request.tools))

    def prepare(self, entry: Round) -> list[PastCall]:
        return [self._prepare_call(call, entry) for call in entry.reply.calls]

    def _prepare_call(self, call: ev.Call, entry: Round) -> PastCall:
        call_id = self._choose_id(call, entry.reply)
        self._used_ids.add(call_id)
        result = entry.results[call.number]
        result_text, media = keep_sendable(
            result.shown, result.media, self._profile, self._document_types
        )
        return PastCall(
            original=self._mend_name(call),
            id=call_id,
            json_arguments=_write_json_arguments(call, entry),
            is_custom=call.style == "custom" and self._profile.custom_tools,
            is_error=result.state != "done",
            result_text=result_text,
            media=media,
        )

    def _mend_name(self, call: ev.Call) -> ev.Call:
        """A model copies its earlier calls, and a stray token would be flattened into the name."""
        named = self._resolve_name(call.name, call.namespace)
        if named is None or not named.mend:
            return call
        declaration = named.spec.declaration
        if declaration is not None:
            name = named.spec.short_name
            return replace(call, name=name, namespace=declaration.namespace, is_literal=True)
        if call.namespace == named.spec.namespace:
            return replace(call, name=named.spec.short_name)
        return replace(call, name=named.spec.name, namespace="")

    def _choose_id(self, call: ev.Call, reply: ev.ReplyEnded) -> str:
        if self._trusts_own_ids and self._request.is_origin_of(reply):
            return call.id
        if self._acceptable_id.fullmatch(call.id) and call.id not in self._used_ids:
            return call.id
        return short_id(f"{call.number} {call.id}")


def _write_json_arguments(call: ev.Call, entry: Round) -> str:
    if call.style == "json" and is_whole_object(call.arguments):
        return call.arguments
    if call.style == "custom":
        return to_json({CUSTOM_INPUT: call.arguments})
    return to_json(entry.arguments.get(call.number, {}))
