"""Words for the ways in which signing in, or staying signed in, can fail."""

import re

import httpx2
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from toolchat.util.text import one_line

MAX_DESCRIPTION_CHARS = 200

# The library's own words for these are advice to a programmer.
_BY_REASON = {
    "access_denied": "Access was denied in the browser",
    "expired": "The browser did not come back in time",
    "insecure_server_url": "Tokens go only to an https:// address, or to this machine",
    "resource_mismatch": (
        "The server's metadata describes another address than the one in its entry. Check the url"
    ),
}
_ADVICE_TO_PROGRAMMERS = re.compile(r"\. [^.]*ServerSettings.*")


class RefusalError(OAuthError):
    """Fails one request and leaves the connection open. Its masked message is for the user."""


def describe_failure(error: OAuthError) -> str:
    """Give the cause, with no full stop. It may quote a server, so it has yet to be masked."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"{error.issuer} does not register clients. Register one there with the redirect "
            "address http://localhost:PORT/callback, and give its client_id and that "
            "callback_port under oauth in the server's entry"
        )
    if error.reason == "port_unavailable":
        return f"{error}. End the program that has that port, or change oauth.callback_port"
    if isinstance(error.__cause__, httpx2.TransportError):
        return str(error.__cause__).rstrip(".")
    return _BY_REASON.get(error.reason) or _ADVICE_TO_PROGRAMMERS.sub("", str(error)).rstrip(".")


def quote_description(masked: str | None) -> str:
    """Return a server's own explanation in brackets, to follow a sentence of ours."""
    if not masked:
        return ""
    return f" ({one_line(masked, MAX_DESCRIPTION_CHARS)})"
