"""The many ways in which a server can fail, and words for them."""

import httpx2
import mcp
from mcp.client.oauth import OAuthError

from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.toolsets.mcp.traffic import mask_and_cut
from toolchat.util.masking import Masker
from toolchat.util.network.failures import find_cause
from toolchat.util.text import one_line

MAX_MESSAGE_BYTES = 50_000_000
TOO_LONG = f"it sent a message or a line of more than {MAX_MESSAGE_BYTES // 1_000_000} MB"

MAX_CAUSE_CHARS = 300

# A 303 follows a POST that was carried out, and gateways give up waiting with the other two.
_REFUSALS = frozenset(range(300, 500)) - {303, 408, 499}


class HttpError(OAuthError):
    """An HTTP request got no MCP answer.

    Its base is the only public error that the library lets fail a request and not its transport.
    """

    def __init__(self, message: str, status: int = 0, *, is_session_unknown: bool = False) -> None:
        Exception.__init__(self, message)
        self.status = status
        """This is 0 if there was no response."""
        self.is_session_unknown = is_session_unknown


def find_first_cause(error: BaseException) -> BaseException:
    """The client's task groups may have wrapped an error many times."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, mcp.ConnectionClosedError) and error.__cause__ is not None:
        return error.__cause__
    return error


def describe_error(error: BaseException, masker: Masker | None = None) -> str:
    """Say in one line what has gone wrong with a server."""
    refusal = explain_refusal(error)
    if refusal is not None:
        return refusal
    error = find_first_cause(error)
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    text = str(error) or repr(error)
    if masker is not None:
        text = mask_and_cut(text, masker, MAX_CAUSE_CHARS)
    return one_line(text, MAX_CAUSE_CHARS + len("… [cut]"))


def is_session_expired(error: BaseException) -> bool:
    """Tell whether a request was refused for its session, and so has not run."""
    if isinstance(error, HttpError):
        return error.is_session_unknown
    return isinstance(error, mcp.SessionNotFoundError)


def is_connection_lost(error: BaseException) -> bool:
    if isinstance(error, HttpError):
        return error.status == 0
    return isinstance(error, mcp.ConnectionClosedError)


def needs_old_protocol(error: BaseException) -> bool:
    """The Python SDK's `ctx.elicit()` fails in these words on the 2026 protocol."""
    return isinstance(error, mcp.MCPError) and "no back-channel" in error.message


def was_not_delivered(error: BaseException) -> bool:
    """Tell whether a request is known to have ended before it reached the server's tools."""
    if isinstance(error, HttpError) and error.status:
        return error.status in _REFUSALS
    never_connected = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
    return isinstance(error, HttpError) and any(find_cause(error, each) for each in never_connected)
