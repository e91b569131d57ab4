"""The failure of a reply, and the words for it in the errors that servers send."""

from toolchat.core.errors import ToolchatError
from toolchat.util.text import one_line, repair_surrogates, to_json

MAX_MESSAGE_CHARS = 600


class StreamError(ToolchatError):
    """The reply cannot be used, and nothing in it may run."""

    def __init__(self, message: str, body: object = None) -> None:
        super().__init__(message)
        self.body = body
        """If the server itself reported the error, this is the JSON that it sent."""


def error_message(error: object) -> str:
    """Find the message in an error's body, wherever this server puts it."""
    if isinstance(error, list) and error:
        return error_message(error[0])
    if not isinstance(error, dict):
        return _shorten(str(error))

    inner = error.get("error") or error.get("message") or error.get("detail")
    # A validation error means little without its `loc`, which names the field.
    if not inner or "loc" in error:
        return _shorten(to_json(error))

    # A router puts the provider's own words here.
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{error_message(inner)} ({error_message(metadata['raw'])})"
    return error_message(inner)


def reported_error(error: object) -> StreamError:
    """Make the exception for an error that came inside a stream."""
    return StreamError(f"The server reported an error: {error_message(error)}", error)


def _shorten(message: str) -> str:
    return repair_surrogates(one_line(message, MAX_MESSAGE_CHARS))
