import pytest

from toolchat.util.formatting import format_count, format_dollars, format_duration, pluralize


@pytest.mark.parametrize(
    ("count", "text"),
    [(999, "999"), (1000, "1k"), (8240, "8.2k"), (999_949, "999.9k"), (999_950, "1M")],
)
def test_a_count_takes_few_characters(count, text):
    assert format_count(count) == text


@pytest.mark.parametrize(("seconds", "text"), [(0.0123, "12 ms"), (2.14, "2.1 s")])
def test_a_short_duration_is_in_milliseconds(seconds, text):
    assert format_duration(seconds) == text


@pytest.mark.parametrize(("dollars", "text"), [(0.00123, "$0.0012"), (12.5, "$12.50")])
def test_a_small_cost_has_more_digits(dollars, text):
    assert format_dollars(dollars) == text


@pytest.mark.parametrize(("count", "text"), [(0, "0 calls"), (1, "1 call"), (1200, "1,200 calls")])
def test_a_noun_agrees_with_its_count(count, text):
    assert pluralize(count, "call") == text
