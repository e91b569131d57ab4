import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.config.limits import raise_limit, read_amount
from toolchat.config.schema import Limits


@pytest.mark.parametrize(
    ("text", "amount"),
    [("100K", 100_000), ("1.5k", 1500), ("2m", 2_000_000), ("24_000", 24_000)],
)
def test_an_amount_may_be_shortened(text, amount):
    assert read_amount(text) == amount


@pytest.mark.parametrize("text", ["", "0", "-1", "1.5", "1,5k", "k", "1e3", "²", "9" * 5000])
def test_what_is_no_whole_amount_is_refused(text):
    assert read_amount(text) is None


@given(st.integers(1, 999_999_999))
def test_an_amount_is_read_as_it_is_shown(amount):
    assert read_amount(f"{amount:,}") == amount


def test_a_limit_that_is_already_high_is_doubled():
    limits = Limits(result_chars=90_000, turn_chars=300_000, calls=60)

    assert raise_limit(limits, "calls") == Limits(90_000, 300_000, 120)
    assert raise_limit(limits, "turn_chars") == Limits(90_000, 600_000, 60)
