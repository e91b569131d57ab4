"""Prices and context windows, from the data that comes with genai-prices. Nothing is fetched.

The first look-up for a profile that has prices loads that data, so call `load` in a thread first.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from toolchat.config.schema import Profile
from toolchat.core.events import Usage
from toolchat.util.urls import is_same_origin

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Nobody else has these models' weights, so an unknown server that offers one is a gateway to it.
_CLOSED_MODELS = {
    "openai": re.compile(r"gpt-\d|o\d|chatgpt-|codex-"),
    "anthropic": re.compile(r"claude-"),
    "google": re.compile(r"(models/)?gemini-"),
}


def choose_list(profiles: Iterable[Profile], url: str, model: str) -> str:
    """Name the price list for a request that no profile has sent, or nothing if there is none."""
    known = [profile.prices for profile in profiles if is_same_origin(profile.base_url, url)]
    if known:
        return next(filter(None, known), "")
    return next((name for name, models in _CLOSED_MODELS.items() if models.match(model)), "")


def load(profile: Profile) -> None:
    """Load the data that this profile's look-ups need. This blocks."""
    _published_window(profile.prices, profile.model)


def cost(profile: Profile, usage: Usage) -> float | None:
    """Return the cost in dollars, if it is known. What the server itself reported wins."""
    if usage.cost is not None:
        return usage.cost
    calculation = _calculate(profile.prices, profile.model, usage)
    if calculation is None:
        return None
    return float(calculation.total_price)


def context_window(profile: Profile) -> int | None:
    """Return how many tokens the model can read, if that is known."""
    return profile.context_window or _published_window(profile.prices, profile.model)


@lru_cache
def _published_window(provider: str, model: str) -> int | None:
    calculation = _calculate(provider, model, Usage())
    if calculation is None:
        return None
    return calculation.model.context_window or None


def _calculate(provider: str, model: str, usage: Usage) -> "PriceCalculation | None":
    if not provider:
        return None
    import genai_prices

    # Some servers count a token as both read and written, and genai-prices refuses such counts.
    cached = min(usage.cached, usage.input)
    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_written, usage.input - cached),
        output_tokens=usage.output,
    )
    name = model.removeprefix("models/")  # Gemini lists its models so.
    try:
        return genai_prices.calc_price(tokens, model_ref=name, provider_id=provider)
    except (LookupError, ValueError):
        return None
