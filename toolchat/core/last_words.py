"""Quotes what an MCP server printed before it failed to start."""

from toolchat.core.tools import Namespace

MAX_LINES = 12
MAX_LINE_CHARS = 300


def list_last_words(namespace: Namespace) -> list[str]:
    """A plugin has none, since its error names the exception."""
    if namespace.kind != "mcp" or namespace.state != "failed":
        return []
    lines = [line.rstrip() for line in namespace.debug.splitlines() if line.strip()]
    return [_shorten(line) for line in lines[-MAX_LINES:]]


def add_last_words(text: str, namespace: Namespace) -> str:
    """Put the last words under a text, unless it has them all already."""
    lines = list_last_words(namespace)
    if all(line.strip() in text for line in lines):
        return text
    return "\n  │ ".join([text, *lines])


def _shorten(line: str) -> str:
    return line if len(line) <= MAX_LINE_CHARS else f"{line[:MAX_LINE_CHARS]}…"
