"""Prices and context windows, from the data bundled with genai-prices. Nothing is fetched."""

from functools import lru_cache
from typing import Any

from toolchat.config.schema import Profile
from toolchat.events import Usage


def _look_up(provider: str, model: str, usage: Usage) -> Any:
    if not provider:
        return None
    import genai_prices

    tokens = genai_prices.Usage(input_tokens=usage.input, cache_read_tokens=usage.cached, output_tokens=usage.output)
    try:
        return genai_prices.calc_price(tokens, model_ref=model, provider_id=provider)
    except (LookupError, ValueError):
        return None


def cost(profile: Profile, usage: Usage) -> float | None:
    if usage.cost is not None:
        return usage.cost
    found = _look_up(profile.prices, profile.model, usage)
    return float(found.total_price) if found else None


@lru_cache
def _published_window(provider: str, model: str) -> int:
    found = _look_up(provider, model, Usage())
    return int(found.model.context_window or 0) if found else 0


def context_window(profile: Profile) -> int:
    """Zero if unknown."""
    return profile.context_window or _published_window(profile.prices, profile.model)
