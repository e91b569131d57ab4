import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ui.render.drawing import copy_all, draw, style_of
from toolchat.ui.render.code_part import MAX_CHAIN_PARTS
from toolchat.ui.render.highlight import highlight
from toolchat.ui.render.text_blocks import (
    MAX_BLOCK_CHARS,
    VerbatimText,
    WrappedText,
    section_blocks,
    verbatim_blocks,
    wrapped_blocks,
)

TEXTS = st.text(st.sampled_from("ab 東\n\u0301"), max_size=80)
WIDTHS = st.integers(4, 20)
LANGUAGES = st.sampled_from(["", "python", "diff"])


def join_rows(blocks, width):
    text = ""
    for block in blocks:
        for row, rule in zip(block.rows(width), block.copy_rules(width), strict=True):
            text += row.text[rule.gutter_chars :] + rule.ending
    return text


@given(TEXTS, WIDTHS, LANGUAGES)
def test_verbatim_text_keeps_every_character(text, width, language):
    assert join_rows([VerbatimText(text, language)], width) == text + "\n"


@given(TEXTS, WIDTHS, LANGUAGES)
def test_verbatim_text_knows_its_height_before_it_is_drawn(text, width, language):
    block = VerbatimText(text, language)
    assert block.height(width) == len(block.rows(width))


@pytest.mark.parametrize("unit", ["x", "a line\n"], ids=["one line", "many lines"])
def test_long_text_is_split_into_blocks_that_join_up_again(unit):
    text = unit * (MAX_BLOCK_CHARS + 1)
    blocks = verbatim_blocks(text)
    assert len(blocks) > 1
    assert join_rows(blocks, 40) == text + "\n"


@pytest.mark.parametrize("block_type", [WrappedText, VerbatimText])
def test_controls_are_made_visible(block_type):
    assert draw([block_type("\x1b[2J\u202e[/b]")]) == ["␛[2J<U+202E>[/b]"]


def test_wrapped_text_hangs_under_its_prefix():
    assert draw(wrapped_blocks("one two", prefix=("› ", "")), 7) == ["› one", "  two"]


def test_long_wrapped_text_shows_its_prefix_once():
    rows = draw(wrapped_blocks("word\n" * MAX_BLOCK_CHARS, prefix=("› ", "")))
    assert rows.count("› word") == 1
    assert rows.count("  word") == MAX_BLOCK_CHARS - 1


def test_rows_are_kept_until_the_block_is_invalidated():
    block = WrappedText("text")
    rows = block.rows(10)
    assert block.rows(10) is rows
    block.invalidate()
    assert block.rows(10) is not rows


def test_a_section_indents_its_text_under_its_title():
    assert draw(section_blocks("Title", "text")) == ["Title", "  text", ""]


def test_a_section_with_no_text_is_left_out():
    assert section_blocks("Title", "") == []


def test_a_diff_is_coloured_by_the_first_character_of_each_line():
    lines = highlight("+a\n-b\n@@", "diff")
    assert [line[0].style.color.name for line in lines] == ["green", "red", "cyan"]


def test_code_is_coloured_by_its_language_in_any_letter_case():
    [line] = highlight("def f", "Python")
    assert len({segment.style for segment in line}) > 1


@pytest.mark.parametrize(
    ("code", "language"),
    [("def f", "no-such-language"), ("\ufeffdef f", "python")],
    ids=["no lexer", "the lexer drops a character"],
)
def test_code_that_cannot_be_coloured_stays_plain(code, language):
    [[segment]] = highlight(code, language)
    assert segment.text == code
    assert segment.style is None


def test_code_wraps_at_a_space_and_marks_the_rows_that_go_on():
    rows = draw([VerbatimText("  call(first, second)", gutter="│ ")], 20)
    assert rows == ["│   call(first,", "↪   second)"]


def test_a_line_that_is_cut_between_blocks_is_marked_as_going_on():
    rows = draw(verbatim_blocks("x" * 2 * MAX_BLOCK_CHARS))
    assert all(row.startswith("↪ ") for row in rows[1:])


def test_long_wrapped_text_is_cut_between_words_and_copied_whole():
    text = "elephants " * 1000 + "elephants"
    blocks = wrapped_blocks(text, prefix=("› ", ""))
    assert set(" ".join(draw(blocks)).split()) == {"›", "elephants"}
    assert copy_all(blocks) == text


def test_docstrings_keep_their_colour_all_through_a_long_file():
    function = 'def f():\n    """\n' + "    if inside\n" * 9 + '    """\n'
    blocks = verbatim_blocks(function * 400, "python")
    assert len(blocks) > MAX_CHAIN_PARTS + 1
    assert len(style_of(blocks, "if")) == 1
