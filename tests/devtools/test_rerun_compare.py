"""Comparing a saved result with today's."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.core import events as ev
from toolchat.devtools.rerun.compare import MAX_DIFF_LINES, find_difference, write_result
from toolchat.util.masking import MASK

UNKNOWN_KEY = "sk-0123456789abcdef"
TEXTS = st.text(alphabet="ab \n\r", max_size=12)


@given(TEXTS, TEXTS)
def test_texts_have_a_diff_exactly_if_they_differ(saved, today):
    diff = find_difference(saved, today, [])

    assert bool(diff) == (saved != today)


def test_json_is_shown_a_value_to_a_line():
    diff = find_difference('{"id":1,"name":"Ada"}', '{"id":2,"name":"Ada"}', [])

    assert diff.splitlines()[2:4] == ['- "id": 1,', '+ "id": 2,']


@pytest.mark.parametrize("pattern", [r'"id":\d+', r'"id": \d+'])
def test_a_pattern_may_follow_the_result_or_the_diff(pattern):
    assert find_difference('{"id":1}', '{"id":2}', [re.compile(pattern)]) is None


def test_what_is_ignored_hides_nothing_beside_it():
    diff = find_difference("at 10: paid", "at 11: due", [re.compile(r"\d*")])

    assert diff.splitlines()[1:] == ["-at …: paid", "+at …: due"]


@pytest.mark.parametrize(
    ("saved", "today"),
    [("{'b': None, 'a': 1}", '{"a":1,"b":null}'), ('"shipped"', "shipped"), ("no", "[error] no")],
)
def test_only_a_programs_result_may_be_spelled_another_way(saved, today):
    assert find_difference(saved, today, [], is_programs=True) is None
    assert find_difference(saved, today, []) is not None


def test_a_key_that_this_run_does_not_know_stays_masked():
    diff = find_difference(f"key={MASK}\nold", f"key={UNKNOWN_KEY}\nnew", [])

    assert diff.splitlines()[1:] == [f" key={MASK}", "-old", "+new"]


def test_a_key_that_has_gone_is_a_difference():
    assert find_difference(f"key={MASK}", "key=None", []) is not None


def test_a_change_deep_in_a_long_result_is_shown():
    start = "same\n" * 50_000 + "x" * 5000

    diff = find_difference(f"{start}old", f"{start}new", [])

    assert diff.startswith("@@ line 49,999 @@")
    assert diff.endswith("xnew")


def test_a_long_diff_is_cut():
    saved = "".join(f"{number}\n" for number in range(5000))

    diff = find_difference(saved, saved.replace("7", "x"), [])

    assert len(diff.splitlines()) == MAX_DIFF_LINES + 1


def test_another_picture_is_a_difference():
    saved, today = (
        write_result(ev.CallEnded(1, "done", "", media=[ev.Media("image/png", data)]), "a dot")
        for data in ("AAAA", "BBBB")
    )

    assert find_difference(saved, today, []) is not None


def test_the_order_of_an_objects_keys_makes_no_difference():
    assert find_difference('{"a": 1, "b": 2}', '{"b": 2, "a": 1}', []) is None
