"""Reads the counts of tokens that a server reports."""

from toolchat.core import events as ev
from toolchat.core.tools import Json

# No real count or cost comes near this, and sums of what is below it stay finite.
MAX_AMOUNT = 10**12


def read_usage(usage: Json, input_field: str, output_field: str) -> ev.Usage:
    """Read a usage object, whose two main fields have different names in each API."""
    tokens_in = _count(usage, input_field)
    tokens_out = _count(usage, output_field)
    total = _count(usage, "total_tokens")

    cached, written = _count_cache(usage, usage.get(f"{input_field}_details"))

    # A gateway to Anthropic may count as Anthropic does, with the cache apart from the input.
    has_anthropics_names = _count(usage, "cache_read_input_tokens", "cache_creation_input_tokens")
    signs_of_cache_apart = [
        bool(has_anthropics_names),
        cached + written > tokens_in,
        total == tokens_in + tokens_out + cached + written,
    ]
    # One sign alone can be chance, such as thinking that is as long as what was cached.
    if sum(signs_of_cache_apart) >= 2:
        tokens_in += cached + written

    # Thinking is billed as output. Gemini has it only in the total, and xAI beside the output.
    reasoning = _count(usage.get(f"{output_field}_details"), "reasoning_tokens")
    if tokens_in and total > tokens_in + tokens_out:
        tokens_out = total - tokens_in
    elif not total and reasoning > tokens_out:
        tokens_out += reasoning

    return ev.Usage(tokens_in, tokens_out, cached, _read_cost(usage), cache_written=written)


def _count_cache(usage: Json, details: object) -> tuple[int, int]:
    """Count the tokens that were read from the cache, and those that were written to it."""
    read = _count(details, "cached_tokens")
    if not read:
        read = _count(usage, "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens")
    written = _count(details, "cache_write_tokens", "cache_creation_tokens")
    if not written:
        written = _count(usage, "cache_creation_input_tokens")
    return read, written


def _count(fields: object, *names: str) -> int:
    """Return the first of these counts that is there. A bad one must not cost the reply."""
    if not isinstance(fields, dict):
        return 0
    for name in names:
        value = fields.get(name)
        if isinstance(value, str) and value.isdecimal():
            value = float(value)
        amount = _read_amount(value)
        if amount:
            return int(amount)
    return 0


def _read_cost(usage: Json) -> float | None:
    cost = _read_amount(usage.get("cost"))
    if cost is None or not usage.get("is_byok"):
        return cost

    # With the user's own key at OpenRouter, the cost is only a fee. The provider bills the rest.
    match usage.get("cost_details"):
        case {"upstream_inference_cost": reported} if _read_amount(reported) is not None:
            return cost + float(reported)
    return None


def _read_amount(value: object) -> float | None:
    if isinstance(value, int | float) and 0 <= value < MAX_AMOUNT:
        return float(value)
    return None
