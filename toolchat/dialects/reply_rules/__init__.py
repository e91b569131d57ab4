"""Finds where the bytes of a reply break their API's format, so that a call is lost or fails."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.reply_rules import chat, messages, responses
from toolchat.dialects.reply_rules.calls import check_calls
from toolchat.dialects.reply_rules.failures import explain_failure
from toolchat.dialects.reply_rules.reading import Reading
from toolchat.dialects.reply_rules.sdk_reading import check_framing

_Rules = Callable[[Reading], Iterator[Diagnosis]]

_FAULTS: Mapping[str, _Rules] = {
    "responses": responses.find_faults,
    "messages": messages.find_faults,
}
_QUIRKS: Mapping[str, _Rules] = {
    "chat": chat.find_quirks,
    "responses": responses.find_quirks,
    "messages": messages.find_quirks,
}


def check_reply(
    decoder: Decoder,
    body: Json,
    received: str,
    *,
    is_for_sdk: bool = False,
) -> list[Diagnosis]:
    """Do the work of `Dialect.check_reply`, with a decoder that has read nothing."""
    reading = Reading(decoder, received)
    api = decoder.api
    faults = list(_FAULTS[api](reading)) if api in _FAULTS else []
    if reading.reply.ending == "failed":
        return faults[:1] or _check_failure(reading, body, api)
    if _has_several_choices(body):  # The decoder mixes their deltas.
        return []

    has_tools = bool(body.get("tools") or body.get("functions"))
    if not faults:
        faults = list(check_calls(reading, has_tools=has_tools))
    if not faults and is_for_sdk and reading.reply.calls and reading.reply.ending != "cut":
        # One habit of a server shows in several ways, so only the first is told.
        faults = list(islice(chain(check_framing(reading, body), _QUIRKS[api](reading)), 1))
    return _drop_repeats(faults)


def _check_failure(reading: Reading, body: Json, api: str) -> list[Diagnosis]:
    stop = reading.find_stop()
    # Messages fails a reply with calls that was refused, though its format is sound.
    was_refused = stop is not None and stop.reason.judge()[0] == "refused"
    is_fetched_later = body.get("background") and reading.server_error is None
    if was_refused or (is_fetched_later and not reading.is_stream):
        return []
    return [explain_failure(reading, api)]


def _has_several_choices(body: Json) -> bool:
    return bool(body.get("stream")) and body.get("n") not in (None, 1)


def _drop_repeats(faults: list[Diagnosis]) -> list[Diagnosis]:
    """A call that is left unfinished beside another fault is a part of that fault."""
    causes = [fault for fault in faults if fault.rule not in ("cut-call", "cut-stream")]
    return causes or faults[:1]
