"""Streaming Markdown, and guards on the work that a start and a frame do."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pilot import driven
from tests.support.server import slices
from toolchat import events as ev
from toolchat.ui.lines import blocks, markdown
from toolchat.ui.lines.markdown import MarkdownStream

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


def drawn(some_blocks, width=40):
    return [row.text.rstrip() for block in some_blocks for row in block.rows(width)]


@given(st.lists(st.sampled_from(PARTS), max_size=15).map("".join), st.integers(1, 9))
def test_a_streamed_answer_looks_like_a_past_one(text, size):
    stream = MarkdownStream(streamed := [])
    for piece in slices(text, size):
        stream.deltas.append(piece)
        stream.catch_up()
    stream.finish(text)
    assert drawn(streamed) == drawn(markdown.markdown(text))


@pytest.mark.parametrize("text", ["List<int> <b>", "[note]: gone", "x[i] [/foo]", "|h|\n|-|\n|" + "w" * 90 + "|"])
def test_markdown_loses_no_text(text):
    assert text.strip("|").rpartition("|")[2].replace(" ", "") in "".join(drawn(markdown.markdown(text))).replace(
        " ", ""
    )


@given(
    st.text(st.sampled_from("ab 東\n\u0301"), max_size=80), st.integers(4, 20), st.sampled_from(["", "python", "diff"])
)
def test_verbatim_text_keeps_every_character(text, width, language):
    block = blocks.Verbatim(text, language)
    assert block.height(width) == len(block.rows(width))
    assert (
        "".join(row.text + end for row, (_, end) in zip(block.rows(width), block.copied(width), strict=True))
        == text + "\n"
    )


def test_the_first_paint_waits_for_no_heavy_import():
    script = "import sys, toolchat.cli, toolchat.ui.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "textual" in loaded
    assert not loaded & {
        "openai",
        "pydantic",
        "mcp",
        "keyring",
        "httpx2",
        "sqlite3",
        "psutil",
        "genai_prices",
        "rich.markdown",
    }


@pytest.fixture
def laid_out(monkeypatch):
    """Counts the rows that are laid out."""
    counts, rows = [], blocks.Block.rows

    def counting(block, width):
        fresh = width != block._width
        result = rows(block, width)
        counts.append(len(result) * fresh)
        return result

    monkeypatch.setattr(blocks.Block, "rows", counting)
    return counts


@pytest.mark.parametrize(
    "text",
    [
        "A paragraph.\n\n" * 20_000,
        "```py\n" + "x = 1\n" * 50_000,
        "word " * 60_000,
        "|a|b|\n|-|-|\n" + "|1|2|\n" * 50_000,
    ],
    ids=["paragraphs", "one fence", "one paragraph", "one table"],
)
async def test_a_frame_lays_out_only_what_is_visible(world, laid_out, text):
    async with driven(world) as ui:
        for piece in (text, "more"):
            laid_out.clear()
            ui.panes.apply(ev.TextDelta(piece))
            ui.panes.paint()
            assert 0 < sum(laid_out) < 200


async def test_opening_and_resizing_a_long_session_lay_out_one_screen(world, laid_out):
    async with driven(world) as ui:
        ui.panes.start_over([e for n in range(5000) for e in (ev.TurnStarted(f"q{n}"), ev.ReplyEnded(text=f"a{n}"))])
        await ui.pilot.resize_terminal(90, 30)
        await ui.see("a4999")
        assert sum(laid_out) < 300
