"""Cutting a result, with a note that says what is missing."""

import random
import re

import pytest

from toolchat.core.paging import MIN_PAGE_CHARS, cut_result, remove_paging_advice

NOTE = re.compile(r"\n\[([\d,]+) of .* result_read\(call=1234, offset=(\d+), end=(\d+)\)\]\n?")
ADVICE = "[lines 1 to 129 of 3825; go on with start_line=130]"


@pytest.mark.parametrize("keep_tail", [True, False])
@pytest.mark.parametrize("at_limit", [True, False])
def test_a_cut_fits_and_its_note_names_exactly_what_is_missing(keep_tail, at_limit):
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices("ab\n", weights=[1, chance.choice([1, 40, 900]), 1], k=2000))
        max_chars = chance.choice([MIN_PAGE_CHARS, chance.randint(MIN_PAGE_CHARS, 1999)])

        shown = cut_result(text, max_chars, 1234, keep_tail=keep_tail, at_limit=at_limit)

        note = NOTE.search(shown)
        missing = text[int(note[2]) : int(note[3])]
        assert len(shown) <= max_chars
        assert shown[: note.start()] + missing + shown[note.end() :] == text
        assert note[1] == f"{len(missing):,}"


def test_the_largest_result_keeps_its_start_in_the_smallest_room():
    shown = cut_result("x" * 4_000_000, MIN_PAGE_CHARS, 1234, at_limit=True)

    assert shown.startswith("x" * 20)
    assert len(shown) <= MIN_PAGE_CHARS


def test_a_tools_own_advice_is_never_split():
    for max_chars in range(MIN_PAGE_CHARS, 400):
        shown = cut_result(f"{'x' * 900}\n{ADVICE}", max_chars, 1)

        assert shown.endswith((ADVICE, ")]"))
        assert ADVICE in shown or "130" not in shown.rpartition(")]")[2]


@pytest.mark.parametrize("at_limit", [False, True])
def test_a_note_can_lose_its_advice(at_limit):
    shown = remove_paging_advice(cut_result("x" * 900, 300, 7, at_limit=at_limit), 7)

    assert "of 900 characters cut" in shown
    assert "read" not in shown


def test_advice_that_a_result_only_quotes_is_kept():
    quoted = cut_result("x" * 900, 300, 7)

    assert remove_paging_advice(quoted, 8) == quoted
