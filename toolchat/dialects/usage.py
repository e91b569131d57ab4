"""Reads the counts of tokens that a server reports."""

from toolchat.core import events as ev
from toolchat.core.tools import Json


def read_usage(usage: Json, input_field: str, output_field: str) -> ev.Usage:
    """Read a usage object, whose two main fields have different names in each API."""
    input_details = usage.get(f"{input_field}_details") or {}
    cached = input_details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    return ev.Usage(
        input=int(usage.get(input_field) or 0),
        output=int(usage.get(output_field) or 0),
        cached=int(cached or 0),
        cost=_read_cost(usage.get("cost")),
    )


def _read_cost(cost: object) -> float | None:
    if isinstance(cost, int | float) and cost >= 0:
        return float(cost)
    return None
