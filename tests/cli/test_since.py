import random
from datetime import UTC, datetime

import pytest

from toolchat.cli.since import parse_since

NOW = 2_000_000_000


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("45s", 45), ("30m", 1800), (" 2H ", 7200), ("1.5h", 5400), ("7 days", 604_800), ("0w", 0)],
)
def test_an_age_counts_back_from_now(written, seconds):
    assert parse_since(written, NOW) == NOW - seconds


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2026-01-31", datetime(2026, 1, 31)),
        ("2026-01-31 14:05", datetime(2026, 1, 31, 14, 5)),
        ("2026-01-31t14:05z", datetime(2026, 1, 31, 14, 5, tzinfo=UTC)),
    ],
)
def test_a_date_is_local_unless_it_has_a_zone(written, moment):
    assert parse_since(written, NOW) == moment.timestamp()


@pytest.mark.parametrize(
    "written", ["", "7", "-2h", "2mo", "2026-02-30", "01/02/2026", "0001-01-01"]
)
def test_anything_else_is_refused_with_examples(written):
    with pytest.raises(ValueError, match=r"neither an age such as .* nor a date such as"):
        parse_since(written, NOW)


def test_a_capital_m_is_ambiguous():
    with pytest.raises(ValueError, match="minutes or months"):
        parse_since("3M", NOW)


def test_random_text_is_a_time_or_an_error_that_quotes_it():
    rng = random.Random(15)
    pieces = ["2026", "-01", "-31", "9" * 400, "0", ".", " ", "h", "d", "W", ":", "+", "\0", "٣"]
    for _ in range(2000):
        written = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        try:
            outcome = parse_since(written, NOW)
        except ValueError as error:
            outcome = str(error)
        assert isinstance(outcome, float) or outcome.startswith(repr(written.strip()))
