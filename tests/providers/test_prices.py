import pytest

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


def test_the_context_window_comes_from_published_data():
    assert prices.context_window(PUBLISHED) == 128_000


def test_the_profiles_own_context_window_wins():
    profile = Profile(prices="openai", model="gpt-4o", context_window=500)

    assert prices.context_window(profile) == 500


@pytest.mark.parametrize("profile", UNKNOWN)
def test_a_context_window_may_be_unknown(profile):
    assert prices.context_window(profile) is None
