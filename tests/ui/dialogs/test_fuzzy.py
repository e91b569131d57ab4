from hypothesis import given
from hypothesis import strategies as st

from toolchat.ui.dialogs.fuzzy import rank


def test_closer_matches_come_first():
    names = ["g-p-t", "llama", "openai/gpt", "gpt-5", "GPT"]

    assert rank("gpt", names, str) == ["GPT", "gpt-5", "openai/gpt", "g-p-t"]


def test_every_word_must_match_in_any_order():
    assert rank("mini g4", ["gpt-4o", "gpt-4o-mini", "o3-mini"], str) == ["gpt-4o-mini"]


def test_letters_may_not_be_scattered_over_a_detail():
    details = {"a": "cheap", "b": "can help"}

    assert rank("cp", details, str, details.get) == []
    assert rank("help", details, str, details.get) == ["b"]


@given(st.text(), st.integers(1, 4))
def test_letters_taken_from_a_name_in_order_find_it(name, step):
    assert rank(name[::step], [name], str) == [name]
