"""What a reply may not exceed."""

MAX_REPLY_CHARS = 8_000_000
MAX_STREAM_BYTES = 256_000_000
MAX_LINE_BYTES = 32_000_000
MAX_CALLS = 512
MAX_NESTING = 64

REPLY_TOO_DEEP = f"The reply is nested past the limit of {MAX_NESTING} levels."


def is_too_deep(value: object, limit: int = MAX_NESTING) -> bool:
    """Say whether JSON is nested past the limit. It goes level by level, so it cannot overflow."""
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return True
