"""What the tap's gate needs of each API. It is apart from `Dialect`, so only a tap loads it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from toolchat.config.schema import Api, Profile
from toolchat.core.history import Round
from toolchat.core.names import flat_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects import DIALECTS
from toolchat.dialects.chat.delivery import ChatDelivery
from toolchat.dialects.deliveries.call_shapes import find_call_shapes, has_call_in_text
from toolchat.dialects.deliveries.delivery import Delivery
from toolchat.dialects.deliveries.frames import UnclearReplyError, split_frames
from toolchat.dialects.foreign.declarations import is_provider_tool, read_declaration
from toolchat.dialects.foreign.parsed import ParsedRequest, Reply
from toolchat.dialects.ids import random_id
from toolchat.dialects.messages.delivery import MessagesDelivery
from toolchat.dialects.responses import retry
from toolchat.dialects.responses.delivery import ResponsesDelivery
from toolchat.dialects.writing.request import Request

_DELIVERIES: Mapping[Api, type[Delivery]] = {
    "chat": ChatDelivery,
    "responses": ResponsesDelivery,
    "messages": MessagesDelivery,
}
_FIRST_ERROR_STATUS = 400


def read_delivery(api: Api, status: int, body: bytes) -> Delivery:
    """Find the calls that a program would get, or raise UnclearReplyError. A long reply blocks."""
    read = _DELIVERIES[api]
    if status < _FIRST_ERROR_STATUS:
        return read(body)
    if _error_holds_call(body):
        raise UnclearReplyError(f"it has the status {status}, and yet holds a call")
    with suppress(UnclearReplyError):  # An error may be any text, such as a proxy's page.
        return read(body)
    return read(b"")


def write_retry(api: Api, body: Json, withheld: Round) -> Json:
    """Add a withheld reply and its results to a program's request, or raise ToolchatError."""
    dialect = DIALECTS[api]
    body = dialect.release_choice(body)
    withheld = _mend_calls(withheld, dialect.read_request(body))
    if api == "responses":
        return retry.write_retry(body, withheld)
    # The server has just written this reply, so it takes whatever the reply holds.
    profile = Profile(api=api, custom_tools=True)
    request = Request(profile=profile, origin=withheld.reply.origin, entries=[withheld])
    return dialect.extend_body(body, request)


def list_builtin_tools(body: Json) -> list[ToolSpec]:
    """Declare the tools that a request has by their type alone, under the names of their calls."""
    entries = body.get("tools")
    if not isinstance(entries, list):
        return []
    kinds = [entry["type"] for entry in entries if is_provider_tool(entry)]
    names = [kind.removesuffix("_use_preview") for kind in kinds if kind != "namespace"]
    return [read_declaration({"type": "function", "name": name}) for name in names if name]


def _mend_calls(withheld: Round, parsed: ParsedRequest) -> Round:
    """A server may refuse what it wrote itself: a made-up name, or an empty or repeated id."""
    if parsed.held_conversation:  # The server has stored the calls under their ids.
        return withheld
    replies = [part for part in parsed.parts if isinstance(part, Reply)]
    taken = {"", *(call.id for reply in replies for call in reply.calls)}
    offered = {spec.short_name for spec in parsed.tools}
    calls = []
    for call in withheld.reply.calls:
        call_id = random_id() if call.id in taken else call.id
        name = call.name if call.name in offered else flat_name(call.name)
        calls.append(replace(call, id=call_id, name=name))
        taken.add(call.id)
    return replace(withheld, reply=replace(withheld.reply, calls=calls))


def _error_holds_call(body: bytes) -> bool:
    try:
        frames = split_frames(body.decode(errors="replace"))
    except UnclearReplyError:
        return has_call_in_text(body)
    return any(any(find_call_shapes(frame.data)) for frame in frames)
