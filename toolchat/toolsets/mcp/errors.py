"""Words for the many ways in which a server can fail."""

from toolchat.toolsets.mcp.oauth.requests import explain_refusal
from toolchat.util.text import one_line


def describe_error(error: BaseException, name: str = "") -> str:
    """Give the first real cause, which the client's task groups may have wrapped many times."""
    refusal = explain_refusal(error, name)
    if refusal is not None:
        return refusal
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return one_line(str(error) or repr(error), 200)
