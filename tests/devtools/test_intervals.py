import pytest

from toolchat.devtools.intervals import wilson_interval


@pytest.mark.parametrize(
    ("hits", "runs", "text"),
    [(5, 5, "57–100%"), (0, 5, "0–43%"), (8, 10, "49–94%"), (0, 0, "0–100%")],
)
def test_an_interval_is_written_in_whole_percents(hits, runs, text):
    assert str(wilson_interval(hits, runs)) == text


@pytest.mark.parametrize(("hits", "runs"), [(1, 3), (8, 10), (81, 263)])
def test_each_bound_is_the_rate_that_the_score_test_just_rejects(hits, runs):
    interval = wilson_interval(hits, runs)

    for rate in (interval.low, interval.high):
        score = abs(hits / runs - rate) / (rate * (1 - rate) / runs) ** 0.5
        assert score == pytest.approx(1.959964)


def test_many_runs_do_not_round_to_certainty():
    assert str(wilson_interval(5000, 5000)) == "99–100%"


def test_five_of_five_is_told_from_none_but_not_from_two():
    assert not wilson_interval(5, 5).overlaps(wilson_interval(0, 5))
    assert wilson_interval(5, 5).overlaps(wilson_interval(2, 5))
