import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ui.render.drawing import copy_all, draw, style_of
from toolchat.ui.render.block import join_runs
from toolchat.ui.render.markdown import MarkdownStream, markdown_blocks
from toolchat.ui.render.text_blocks import WrappedText

PARTS = [
    "# Title\n",
    "word ",
    "\n",
    "\n\n",
    "- item\n",
    "```py\n",
    "```\n",
    "~~~\n",
    "  x = 1\n",
    "|a|b|\n|-|-|\n",
    "東京",
    "> ",
    "1. ",
    "\t",
    "**bold** ",
    "|wider cell|`x`|\n",
    "\r\n",
    "---\n",
    "[a](b) ",
]
MARKDOWN = st.lists(st.sampled_from(PARTS), max_size=15).map("".join)
ANSWERS = sorted(Path(__file__).with_name("answers").glob("*.md"))


def show(stream, delta):
    stream.append(delta)
    stream.catch_up()


def stream_in(text, delta_size, width=40):
    """Draw after every delta, so that rows which were kept by mistake would show."""
    blocks = []
    stream = MarkdownStream(blocks)
    for start in range(0, len(text), delta_size):
        show(stream, text[start : start + delta_size])
        draw(blocks, width)
    stream.finish(text)
    return blocks


@given(MARKDOWN, st.integers(1, 9))
def test_a_streamed_answer_looks_like_a_past_one(text, delta_size):
    assert draw(stream_in(text, delta_size)) == draw(markdown_blocks(text))


@given(MARKDOWN, st.integers(4, 30))
def test_what_is_searched_is_what_is_drawn(text, width):
    [block] = markdown_blocks(text)
    rows = block.rows(width)
    runs = block.runs(width)
    assert sorted(join_runs(runs).split()) == sorted(block.search_text(width).split())
    assert all(rows[run.row].text[run.start :].startswith(run.text) for run in runs)
    assert all(row.cell_length <= width for row in rows)


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: path.stem)
def test_how_a_typical_answer_is_laid_out(path, snapshot):
    text = path.read_text()
    pages = ["\n".join(draw(markdown_blocks(text), width)) for width in (40, 78)]
    assert pages == snapshot


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: path.stem)
def test_a_typical_answer_is_drawn_and_copied_alike_whether_it_streamed_or_not(path):
    text = path.read_text()
    streamed = stream_in(text, 7)
    assert draw(streamed) == draw(markdown_blocks(text))
    assert copy_all(streamed) == copy_all(markdown_blocks(text))


@pytest.mark.parametrize(
    "template",
    ["```\n{}\n```", "1. item\n   ```\n   {}\n   ```", "> ```\n> {}\n> ```", "- ```\n  {}\n  ```"],
    ids=["alone", "in a list", "in a quote", "right after a marker"],
)
def test_code_is_copied_back_exactly(template):
    code = "\t  if ready:\tcall(" + "argument, " * 9 + ")  "
    assert copy_all(markdown_blocks(template.format(code))).split("\n")[-1] == code


@pytest.mark.parametrize(
    "text",
    ["1. " + "word " * 30 + "end", "A sentence of words. " * 400 + "End.", "word " * 2000 + "end"],
    ids=["an item", "many sentences", "one sentence"],
)
def test_wrapped_prose_is_copied_as_one_line(text):
    assert copy_all(markdown_blocks(text)) == text


def test_a_very_long_item_keeps_its_words_whole_and_its_indentation():
    _gap, first, *others = draw(markdown_blocks("- " + "elephant " * 1000))
    assert first.startswith("• elephant")
    assert {row[:3] for row in others} == {"  e"}
    assert set(" ".join(others).split()) == {"elephant"}


def test_a_long_nested_list_stays_nested():
    rows = draw(markdown_blocks("- outer\n" + "    - inner\n" * 120))
    assert rows[2:] == ["  • inner"] * 120


@pytest.mark.parametrize(
    ("language", "opening", "closing"), [("python", '"""', '"""'), ("js", "/*", "*/")]
)
def test_a_string_or_comment_keeps_its_colour_across_cuts(language, opening, closing):
    inside = "if inside\n" * 120
    text = f"```{language}\nif (a)\n{opening} first\n{inside}last {closing}\nif (b)\n```"
    blocks = stream_in(text, 200)
    assert style_of(blocks, "if inside") == style_of(blocks, "last") == style_of(blocks, "first")
    assert len(style_of(blocks, "if", in_row="if (")) == 1


def make_long_table():
    return "|n|name|\n|-:|-|\n" + "".join(f"|{n}|x|\n" for n in range(1, 1001))


def test_a_long_table_has_one_head_and_one_set_of_widths():
    rows = draw(stream_in(make_long_table(), 500))
    assert rows == ["", "   n  name", "────  ────", *(f"{n:4}  x" for n in range(1, 1001))]


def test_a_table_whose_words_do_not_fit_becomes_records():
    rows = draw(markdown_blocks("|a|b|\n|-|-|\n|elephants|crocodiles|\n|1|2|"), 16)
    assert rows == ["", "a  elephants", "b  crocodiles", "", "a  1", "b  2"]


def test_a_cell_without_a_title_is_not_dropped():
    assert draw(markdown_blocks("|a|\n|-|\n|1|2|"))[-1] == "1 | 2"


@pytest.mark.parametrize(
    "text",
    ["List<int> <b>", "[note]: gone", "x[i] [/foo]", "#", "42.", "2 * 3 * 4"],
)
def test_markdown_loses_no_text(text):
    assert draw(markdown_blocks(text)) == ["", text.strip()]


def test_a_long_table_cell_is_folded_and_not_cut():
    rows = draw(markdown_blocks("|h|\n|-|\n|" + "w" * 90 + "|"))
    assert "".join(rows).count("w") == 90


@pytest.mark.parametrize(
    ("text", "row"),
    [("&#x202e;", "<U+202E>"), ("\x1b[2J", "␛[2J"), ("#\x1b", "#␛")],
)
def test_controls_are_made_visible(text, row):
    assert draw(markdown_blocks(text)) == ["", row]


def test_a_link_shows_its_address():
    assert draw(markdown_blocks("[safe](http://a.test)")) == ["", "safe (http://a.test)"]


def test_a_line_break_is_kept():
    assert draw(markdown_blocks("one\ntwo")) == ["", "one", "two"]


def test_deltas_wait_for_a_frame():
    blocks = []
    MarkdownStream(blocks).append("text")
    assert blocks == []


def test_a_closed_paragraph_is_not_made_again():
    blocks = []
    stream = MarkdownStream(blocks)
    show(stream, "one\n\ntwo\n")
    first_paragraph = blocks[1]
    show(stream, "more")
    assert blocks[1] is first_paragraph


def test_an_answer_grows_above_what_was_appended_after_it():
    blocks = []
    stream = MarkdownStream(blocks)
    show(stream, "one")
    blocks.append(WrappedText("a call"))
    show(stream, "\n\ntwo\n")
    assert draw(blocks) == ["", "one", "", "two", "a call"]


def test_the_final_text_replaces_what_turned_out_to_be_reasoning():
    blocks = [WrappedText("question")]
    stream = MarkdownStream(blocks)
    show(stream, "thinking\n\nanswer")
    stream.finish("answer")
    assert draw(blocks) == ["question", "", "answer"]


def test_a_long_past_answer_is_split_at_once():
    blocks = markdown_blocks("A paragraph.\n\n" * 300)
    assert len(blocks) == 600


def test_warming_up_loads_the_parser():
    script = (
        "import sys\n"
        "from toolchat.ui.render.markdown import warm_up_rendering\n"
        "warm_up_rendering()\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "toolchat.ui.render.prose" in loaded


def test_a_link_shows_its_title():
    assert draw(markdown_blocks('[a](u "title")')) == ["", 'a (u "title")']


@pytest.mark.parametrize("text", ["2*3*4", "a**2 + b**2", "__init__.py", "__name__ is __main__"])
def test_marks_that_are_arithmetic_or_part_of_a_name_are_kept(text):
    assert draw(markdown_blocks(text)) == ["", text]


@pytest.mark.parametrize(
    ("source", "shown"),
    [("**S**ingle", "Single"), ("__two words__", "two words"), ("是**重要**的", "是重要的")],
)
def test_marks_that_are_emphasis_are_not_shown(source, shown):
    assert draw(markdown_blocks(source)) == ["", shown]


@pytest.mark.parametrize("info", ["py:src/a.py", 'json {"a": 1}'])
def test_what_follows_a_fences_language_is_shown_above_it(info):
    assert draw(markdown_blocks(f"```{info}\nx\n```")) == ["", info, "", "│ x"]
