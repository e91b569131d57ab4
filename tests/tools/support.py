from toolchat import Context
from toolchat.sdk.api import DECLARATION_ATTRIBUTE
from toolchat.sdk.paths import PathFilter


def denying(workspace, regex):
    return Context(workspace=workspace, _denied=[PathFilter(regex, absolute=False)])


def preview_of(function):
    """Return the function that was given to `@tool` as the preview."""
    return getattr(function, DECLARATION_ATTRIBUTE).preview
