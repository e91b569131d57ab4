import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.core.events import Usage
from toolchat.util.text import (
    estimate_tokens,
    head_and_tail,
    one_line,
    repair_surrogates,
    to_json,
    visible,
    visible_in_place,
)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J", "␛[2J"),
        ("a\rb", "a␍b"),
        ("\x9b", "<U+009B>"),
        ("\u202e", "<U+202E>"),
        ("\u200b", "<U+200B>"),
        ("\U000e0041", "<U+E0041>"),
        ("\ud83d", "<U+D83D>"),
    ],
)
def test_what_a_terminal_would_obey_or_hide_is_spelled_out(text, shown):
    assert visible(text) == shown


def test_ordinary_text_is_left_as_it_is():
    text = "Привет\t世界\n👩\u200d💻"

    assert visible(text) == text


def test_controls_can_be_replaced_without_shifting_positions():
    assert visible_in_place("a\x1b\u202eb") == "a\ufffd\ufffdb"


@pytest.mark.parametrize(
    ("text", "repaired"),
    [("\ud83d\ude00", "😀"), ("a\ud83db", "a\ufffdb"), ("я😀", "я😀")],
    ids=["pair", "half", "whole"],
)
def test_surrogates_are_paired_or_replaced(text, repaired):
    assert repair_surrogates(text) == repaired


def test_json_keeps_every_script_readable():
    assert to_json({"город": "東京"}) == '{"город": "東京"}'


def test_json_escapes_what_a_terminal_would_obey():
    assert to_json("\x1b\x9b\u202e") == r'"\u001b\u009b\u202e"'


def test_json_writes_a_dataclass_as_an_object():
    written = json.loads(to_json(Usage(1, 2)))

    assert written == {"input": 1, "output": 2, "cached": 0, "cost": None, "cache_written": 0}


@given(st.text())
def test_json_reads_back_as_it_was(text):
    assert json.loads(to_json(text)) == text


@pytest.mark.parametrize(
    ("text", "line"),
    [(" a\n\tb ", "a b"), ("abcde", "abcde"), ("abcdef", "abcd…"), ("a" + " " * 99 + "b", "a…")],
)
def test_one_line_collapses_blanks_and_marks_a_cut(text, line):
    assert one_line(text, 5) == line


@given(st.text(max_size=300), st.integers(1, 200), st.sampled_from(["", "; read on"]))
def test_a_cut_text_fits_its_limit(text, limit, advice):
    assert len(head_and_tail(text, limit, advice)) <= limit


def test_a_cut_text_keeps_both_ends_and_says_what_is_missing():
    cut = head_and_tail("a" * 1000 + "z" * 1000, 51, "; read on")

    assert cut == "aaaaaa\n[1,991 of 2,000 characters cut; read on]\nzzz"


@pytest.mark.parametrize(("text", "tokens"), [("", 0), ("a", 1), ("abcde", 2), ("яяяя", 2)])
def test_four_bytes_count_as_a_token(text, tokens):
    assert estimate_tokens(text) == tokens
