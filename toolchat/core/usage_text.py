"""Words for the counts of tokens, wherever they are shown."""

from toolchat.core.events import Usage


def describe_cache(usage: Usage) -> str:
    """Say how much of the input was read from the provider's cache, and written to it."""
    if usage.cache_written:
        return f"{usage.cached:,} cached, {usage.cache_written:,} written to the cache"
    return f"{usage.cached:,} cached"
