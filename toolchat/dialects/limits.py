"""What a reply may not exceed."""

from toolchat.errors import ToolchatError

REPLY_CHARS = 8_000_000
STREAM_BYTES = 256_000_000
LINE_BYTES = 32_000_000
CALLS = 512
NESTING = 64


class StreamError(ToolchatError):
    """The reply cannot be used, and nothing in it may run."""


def too_deep(value: object) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return False
        level = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    return True
