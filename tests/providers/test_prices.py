import pytest

from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Profile
from toolchat.core.events import Usage
from toolchat.providers import prices

PUBLISHED = Profile(prices="openai", model="gpt-4o")
UNKNOWN = [Profile(model="gpt-4o"), Profile(prices="openai", model="no-such-model")]


@pytest.mark.parametrize("reported", [0.5, 0.0])
def test_the_servers_own_cost_wins(reported):
    assert prices.cost(PUBLISHED, Usage(1000, 1000, cost=reported)) == reported


def test_the_cost_comes_from_published_prices():
    assert prices.cost(PUBLISHED, Usage(1000, 1000)) > 0


def test_cached_tokens_cost_less():
    uncached = prices.cost(PUBLISHED, Usage(1000, 10))

    assert prices.cost(PUBLISHED, Usage(1000, 10, cached=900)) < uncached


@pytest.mark.parametrize("profile", UNKNOWN)
def test_a_model_without_prices_has_no_cost(profile):
    assert prices.cost(profile, Usage(1000, 1000)) is None


@pytest.mark.parametrize(
    ("provider", "model"), [("openai", "gpt-5.6"), ("anthropic", "claude-sonnet-4-5")]
)
def test_a_token_written_to_the_cache_costs_a_quarter_more(provider, model):
    profile = Profile(prices=provider, model=model)

    written = prices.cost(profile, Usage(1000, cache_written=1000))

    assert written == pytest.approx(1.25 * prices.cost(profile, Usage(1000)))


def test_claudes_input_is_priced_in_its_three_parts():
    profile = Profile(prices="anthropic", model="claude-sonnet-4-5")

    cost = prices.cost(profile, Usage(7000, 100, cached=4000, cache_written=2000))

    assert cost == pytest.approx((1000 * 3 + 4000 * 0.3 + 2000 * 3.75 + 100 * 15) / 1e6)


def test_counts_of_the_cache_that_overlap_still_have_a_cost():
    assert prices.cost(PUBLISHED, Usage(1000, cached=1100, cache_written=900)) > 0


def test_a_gemini_model_is_priced_by_its_listed_name():
    assert prices.cost(Profile(prices="google", model="models/gemini-2.5-flash"), Usage(1000)) > 0


@pytest.mark.parametrize("name", [name for name, profile in BUILT_IN.items() if profile.prices])
def test_each_providers_default_model_has_a_price(name):
    assert prices.cost(BUILT_IN[name], Usage(1000, 1000)) > 0


def test_the_context_window_comes_from_published_data():
    assert prices.context_window(PUBLISHED) == 128_000


def test_the_profiles_own_context_window_wins():
    profile = Profile(prices="openai", model="gpt-4o", context_window=500)

    assert prices.context_window(profile) == 500


@pytest.mark.parametrize("profile", UNKNOWN)
def test_a_context_window_may_be_unknown(profile):
    assert prices.context_window(profile) is None
