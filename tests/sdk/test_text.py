import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.sdk.text import head_and_tail, one_line


@pytest.mark.parametrize(
    ("text", "line"),
    [(" a\n\tb ", "a b"), ("abcdef", "abcd…"), ("a" + " " * 50 + "b", "a…")],
)
def test_one_line_collapses_and_cuts(text, line):
    assert one_line(text, 5) == line


def test_text_that_fits_is_not_cut():
    assert head_and_tail("abc", 3) == "abc"


def test_a_cut_keeps_both_ends_and_says_how_much_is_missing():
    cut = head_and_tail("a" * 500 + "z" * 500, 50, "; ask")
    assert cut == "aaaaaaaa\n[988 of 1,000 characters cut; ask]\nzzzz"


@given(st.integers(0, 2000), st.integers(1, 200), st.text(max_size=50))
def test_a_cut_never_exceeds_its_limit(length, limit, advice):
    assert len(head_and_tail("x" * length, limit, advice)) <= limit
