"""Reads a refusal that came as an event. A gateway may answer 200 before its provider does."""

import re

from toolchat.core.events import ReplyEnded
from toolchat.dialects.errors import error_message
from toolchat.providers.refusal import RefusalError
from toolchat.util.text import to_json

_ERROR_STATUS = re.compile(r"[45]\d\d")
_BAD_REQUEST = 400
_STATUSES_BY_KIND = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}


class StreamRefusalError(RefusalError):
    """Its status is the one that the event states or implies, and not the response's."""

    def __str__(self) -> str:
        return f"The server reported an error: {self.message.rstrip('.')}."


def read_stream_refusal(error: object, reply: ReplyEnded) -> StreamRefusalError | None:
    """Read the error that ended a reply. If the model had begun, the request was not refused."""
    if error is None or reply.text or reply.reasoning or reply.calls or reply.hosted:
        return None
    return StreamRefusalError(_read_status(error), error_message(error), to_json(error))


def _read_status(error: object) -> int:
    if not isinstance(error, dict):
        return _BAD_REQUEST
    for key in ("code", "status", "status_code", "type"):
        value = str(error.get(key))
        if _ERROR_STATUS.fullmatch(value):
            return int(value)
        if value in _STATUSES_BY_KIND:
            return _STATUSES_BY_KIND[value]
    return _read_status(error.get("error"))
