import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ui.render.drawing import draw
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
]


def show(stream, delta):
    stream.append(delta)
    stream.catch_up()


@given(st.lists(st.sampled_from(PARTS), max_size=15).map("".join), st.integers(1, 9))
def test_a_streamed_answer_looks_like_a_past_one(text, delta_size):
    blocks = []
    stream = MarkdownStream(blocks)
    for start in range(0, len(text), delta_size):
        show(stream, text[start : start + delta_size])
    stream.finish(text)
    assert draw(blocks) == draw(markdown_blocks(text))


@pytest.mark.parametrize(
    "text",
    ["List<int> <b>", "[note]: gone", "x[i] [/foo]", "#", "    indented code"],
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
    assert "rich.markdown" in loaded
