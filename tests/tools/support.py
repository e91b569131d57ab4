from toolchat.sdk.api import DECLARATION_ATTRIBUTE


def preview_of(function):
    """Return the function that was given to `@tool` as the preview."""
    return getattr(function, DECLARATION_ATTRIBUTE).preview
