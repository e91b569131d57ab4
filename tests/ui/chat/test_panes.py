import subprocess
import sys

import pytest

from tests.ui.widgets.host import hosting
from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.core.ledger import Ledger
from toolchat.ui.chat.panes import Panes
from toolchat.ui.render.block import Block
from toolchat.ui.render.markdown import MarkdownStream, markdown_blocks
from toolchat.ui.render.text_blocks import wrapped_blocks

SIZE = (120, 36)


class Source:
    """Shows streamed text, and counts the frames."""

    def __init__(self, conversation=(), calls=()):
        self.conversation = list(conversation)
        self.calls = list(calls)
        self.ledger = Ledger()
        self.frames = 0
        self._answer = MarkdownStream(self.conversation)

    def apply(self, event):
        self.ledger.apply(event)
        if isinstance(event, ev.TextDelta):
            self._answer.append(event.text)

    def catch_up(self):
        self.frames += 1
        self._answer.catch_up()


@pytest.fixture
def laid_out(monkeypatch):
    """Collects every row that is laid out."""
    collected = []
    get_rows = Block.rows

    def collect(block, width):
        is_fresh = width != block._drawn_width
        rows = get_rows(block, width)
        if is_fresh:
            collected.extend(rows)
        return rows

    monkeypatch.setattr(Block, "rows", collect)
    return collected


async def test_empty_panes_say_what_they_are_for():
    async with hosting(Panes(Source(), Limits(), "Hello"), size=SIZE) as host:
        assert "Hello" in host.text
        assert "Each call appears here as it streams." in host.text


async def test_a_burst_of_events_is_painted_in_one_frame():
    source = Source()
    panes = Panes(source, Limits())
    async with hosting(panes) as host:
        for letter in "burst":
            panes.apply(ev.TextDelta(letter))
        await host.see("burst")
        assert source.frames == 1


async def test_the_border_shows_the_budget_of_the_turn():
    panes = Panes(Source(), Limits(calls=5, turn_chars=9000))
    async with hosting(panes) as host:
        panes.apply(ev.CallEnded(0, "done", "x" * 1200))
        await host.see("1/5 calls · 1.2k/9k")


def test_panes_that_are_not_on_a_screen_paint_nothing():
    source = Source()
    Panes(source, Limits()).paint()
    assert source.frames == 0


def make_long_source():
    filler = "\n" * 100
    return Source(wrapped_blocks(filler + "last answer"), wrapped_blocks(filler + "last call"))


@pytest.mark.parametrize(
    ("focus", "still_shown", "gone"),
    [("#calls", "last answer", "last call"), ("#conversation", "last call", "last answer")],
)
async def test_a_page_turns_in_the_pane_with_the_focus(focus, still_shown, gone):
    panes = Panes(make_long_source(), Limits())
    async with hosting(panes) as host:
        panes.paint()
        panes.query_one(focus).focus()
        await host.pilot.pause()
        panes.turn_page(-1)
        await host.pilot.pause()
        assert still_shown in host.text
        assert gone not in host.text


async def test_following_returns_to_the_end():
    panes = Panes(make_long_source(), Limits())
    async with hosting(panes) as host:
        panes.paint()
        panes.turn_page(-1)
        panes.follow()
        await host.pilot.pause()
        assert "last answer" in host.text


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
async def test_a_frame_lays_out_only_what_is_visible(laid_out, text):
    panes = Panes(Source(), Limits())
    async with hosting(panes, size=SIZE):
        for delta in (text, "more"):
            laid_out.clear()
            panes.apply(ev.TextDelta(delta))
            panes.paint()
            assert 0 < len(laid_out) < 200


async def test_opening_and_resizing_a_long_session_lay_out_one_screen(laid_out):
    blocks = []
    for n in range(5000):
        blocks += wrapped_blocks(f"q{n}") + markdown_blocks(f"a{n}")
    panes = Panes(Source(), Limits())
    async with hosting(panes, size=SIZE) as host:
        panes.show(Source(blocks))
        await host.pilot.resize_terminal(90, 30)
        await host.see("a4999")
        assert len(laid_out) < 300


def test_the_widgets_of_the_first_paint_need_no_heavy_import():
    script = (
        "import sys\n"
        "from toolchat.ui.chat import panes\n"
        "from toolchat.ui.widgets import bar, composer, key_hint\n"
        "from toolchat.ui.render import card, markdown\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    heavy = {"jiter", "pydantic", "rich.markdown", "toolchat.ui.render.highlight"}
    assert "textual" in loaded
    assert loaded & heavy == set()
