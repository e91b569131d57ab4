import subprocess
import sys

import pytest
from textual.events import MouseMove

from tests.support.waiting import until
from tests.ui.widgets.host import hosting
from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.block import Block

SIZE = (120, 36)
SMALL_SIZE = (80, 24)


def make_calls(numbers, *, text="", state="done"):
    calls = [
        ev.Call(number=n, id="c", name="a__b", arguments=f'{{"x": "arg{n}."}}') for n in numbers
    ]
    endings = [ev.CallEnded(n, state, f"result{n}.\nmore") for n in numbers]
    return [ev.ReplyEnded(text=text, calls=calls), *endings]


def make_panes(*events, **options):
    return Panes(Transcript(events), Limits(calls=5, turn_chars=9000), "Hello", **options)


def find_marked(host):
    """List the calls that have the cursor, in both panes."""
    return [piece.split()[0] for piece in host.text.split("▸")[1:]]


async def click_on(host, text, *, times=1):
    y, row = next((y, row) for y, row in enumerate(host.rows) if text in row)
    await host.pilot.click(offset=(row.index(text), y), times=times)
    await host.pilot.pause()


async def focus_calls(host, panes):
    panes.focus_calls()
    await host.pilot.pause()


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


# The panel


async def test_the_panel_appears_with_the_first_call():
    panes = make_panes()
    async with hosting(panes, size=SIZE) as host:
        assert "Hello" in host.text
        assert not panes.calls.display

        panes.apply(ev.CallStarted(1, 0, "a.b"))

        await host.see("Turn 1 · 1 call")


async def test_the_panel_has_its_call_in_its_first_frame():
    panes = make_panes()
    frames = []
    async with hosting(panes, size=SIZE) as host:
        host.app.post_display_hook = lambda: frames.append(host.text)

        panes.apply(ev.CallStarted(1, 0, "a.b"))
        await until(lambda: any("of 5 calls" in frame for frame in frames))

    first = next(frame for frame in frames if "of 5 calls" in frame)
    assert first.count("a.b") == 2


@pytest.mark.parametrize(
    ("count", "budget"),
    [(1, "1 of 5 calls · 1.2k of 9k characters"), (8, "5 of 5 calls · 9k of 9k characters")],
)
async def test_the_budget_has_units_and_never_passes_its_limit(count, budget):
    reply, *_ = make_calls(range(count))
    endings = [ev.CallEnded(number, "done", "x" * 1200) for number in range(count)]
    async with hosting(make_panes(reply, *endings), size=SIZE) as host:
        await host.see(budget)


async def test_a_small_screen_has_both_panes_one_above_the_other():
    async with hosting(make_panes(*make_calls([1], text="Words.")), size=SMALL_SIZE) as host:
        await host.see("Turn 1")

        assert "Words." in host.rows[1]
        assert host.rows[15].startswith(" Turn 1")


@pytest.mark.parametrize(("state", "rows"), [("done", 3), ("failed", 10)])
async def test_a_stacked_panel_leaves_its_room_to_the_answer_unless_a_call_failed(state, rows):
    panes = make_panes(*make_calls([1], state=state), ev.TurnEnded("done"))
    async with hosting(panes, size=SMALL_SIZE) as host:
        await host.see("Turn 1")
        assert panes.calls.outer_size.height == rows

        await focus_calls(host, panes)

        await host.see("result1.")


@pytest.mark.parametrize(("key", "width"), [("left", 60), ("+", 60), ("right", 48), ("-", 48)])
async def test_a_key_resizes_the_panel(key, width):
    panes = make_panes(*make_calls([1]))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press(key)

        assert panes.calls.outer_size.width == width


async def test_the_panels_border_can_be_dragged():
    panes = make_panes(*make_calls([1]))
    async with hosting(panes, size=SIZE) as host:
        await host.see("Turn 1")

        await host.pilot.mouse_down(offset=(panes.calls.region.x, 9))
        host.app.post_message(MouseMove(None, 30, 9, 0, 0, 1, False, False, False))
        await host.pilot.pause()
        await host.pilot.mouse_up(offset=(30, 9))

        assert panes.calls.region.x == 30


async def test_z_zooms_the_pane_with_the_focus_and_back():
    panes = make_panes(*make_calls([1], text="Words."))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press("z")
        assert "Words." not in host.text
        await host.press("z")
        assert "Words." in host.text
        await host.press("tab", "z")
        assert "Turn 1" not in host.text


async def test_another_session_is_not_zoomed():
    panes = make_panes(*make_calls([1]))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)
        await host.press("z")

        panes.show(Transcript(make_calls([1], text="Other words.")))
        await host.pilot.pause()

        assert "Other words." in host.text


async def test_a_drag_whose_end_was_missed_does_not_go_on():
    panes = make_panes(*make_calls([1]))
    async with hosting(panes, size=SIZE) as host:
        border = panes.calls.region.x
        await host.pilot.mouse_down(offset=(border, 9))

        await host.pilot.hover(offset=(30, 9))

        assert panes.calls.region.x == border


# Selecting


async def test_the_selected_call_stays_in_view_while_more_arrive():
    panes = make_panes(*make_calls([1]))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        for event in make_calls(range(2, 90)):
            panes.apply(event)
        await host.see("arg89.")

        assert "result1." in host.text


async def test_a_search_in_the_panel_selects_the_call_that_it_finds():
    panes = make_panes(*make_calls(range(1, 90)))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press(*"/arg7", "enter")
        assert panes.selected_call == 79
        await host.press("n")
        assert panes.selected_call == 78


async def test_a_double_click_on_words_opens_no_call():
    panes = make_panes(*make_calls([1], text="Words."))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await click_on(host, "Words.", times=2)

        assert panes.screen.is_active


async def test_no_mark_covers_the_outcome_of_a_card():
    panes = make_panes(*make_calls(range(1, 90)))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press("home")

        assert host.rows[-1].endswith("2 lines")


async def test_no_mark_covers_the_line_of_the_selected_call():
    panes = make_panes(*make_calls(range(1, 90)))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)
        await host.press("home")

        panes.focus_calls(panes.calls.blocks[60])
        await host.pilot.pause()

        assert host.rows[-2].startswith(" ▸60")


@pytest.mark.parametrize(
    ("keys", "number"),
    [
        ([], "3"),
        (["up"], "2"),
        (["k", "k", "j"], "2"),
        (["home", "up"], "1"),
        (["home", "down"], "2"),
        (["home", "end", "down"], "3"),
    ],
)
async def test_keys_select_a_call_in_both_panes(keys, number):
    panes = make_panes(*make_calls([1, 2, 3]))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press(*keys)

        assert find_marked(host) == [number, number]
        assert host.text.count("result") == 1
        assert f"result{number}." in host.text


async def test_f_goes_up_through_the_failures_and_round():
    failed = [*make_calls([1], state="failed"), *make_calls([2], state="invalid")]
    panes = make_panes(*failed, *make_calls([3]))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)
        visited = []
        for _ in range(3):
            await host.press("f")
            visited.append(panes.selected_call)

        assert visited == [2, 1, 2]


@pytest.mark.parametrize("text", ["a.b arg1.", "a.b       arg1."], ids=["line", "card"])
async def test_a_click_selects_a_call_in_both_panes(text):
    async with hosting(make_panes(*make_calls([1, 2])), size=SIZE) as host:
        await host.see(text)

        await click_on(host, text)

        assert find_marked(host) == ["1", "1"]


@pytest.mark.parametrize("size", [SIZE, SMALL_SIZE])
async def test_both_panes_scroll_to_the_selected_call(size):
    panes = make_panes(*make_calls([1], text="First."), *make_calls(range(2, 90)))
    async with hosting(panes, size=size) as host:
        await focus_calls(host, panes)

        await host.press("home")

        assert find_marked(host) == ["1", "1"]
        assert "Turn 1" in host.text


async def test_escape_returns_to_the_end_and_gives_up_the_focus():
    panes = make_panes(*make_calls(range(1, 90)))
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        await host.press("home", "z", "escape")

        assert find_marked(host) == []
        assert host.text.count("arg89.") == 2
        assert len(host.posted(Panes.Left)) == 1


@pytest.mark.parametrize(("is_live", "is_offered"), [(True, True), (False, False)])
async def test_only_a_live_session_offers_to_run_a_call_again(is_live, is_offered):
    panes = make_panes(*make_calls([1]), is_live=is_live)
    async with hosting(panes, size=SIZE) as host:
        await focus_calls(host, panes)

        assert ("run again" in [hint.label for hint in panes.hints]) is is_offered


@pytest.mark.parametrize("number", [1, 12])
async def test_a_question_keeps_the_explanation_in_view_above_a_long_batch(number):
    reply, *_ = make_calls(range(1, 13), text="Words.\n\n" * 20 + "So here is why.")
    panes = make_panes(reply)
    async with hosting(panes, size=(80, 7)) as host:
        panes.show_question(number)
        await host.pilot.pause()

        assert "So here is why." in host.text
        assert f"arg{number}." in host.rows[-1]


# Frames


async def test_a_burst_of_events_is_painted_in_one_frame(monkeypatch):
    panes = make_panes()
    async with hosting(panes) as host:
        frames = []
        paint = panes.conversation.paint
        monkeypatch.setattr(panes.conversation, "paint", lambda: frames.append(paint()))
        for letter in "burst":
            panes.apply(ev.TextDelta(letter))

        await host.see("burst")

        assert len(frames) == 1


@pytest.mark.parametrize(("is_on_calls", "column"), [(True, slice(66, None)), (False, slice(66))])
async def test_a_page_turns_in_the_pane_with_the_focus(is_on_calls, column):
    panes = make_panes(*make_calls(range(1, 90)))
    async with hosting(panes, size=SIZE) as host:
        await host.see("arg89.")
        panes.query_one("#calls" if is_on_calls else "#conversation").focus()
        await host.pilot.pause()

        panes.turn_page(-1)
        await host.pilot.pause()

        assert host.text.count("arg89.") == 1
        assert not any("arg89." in row[column] for row in host.rows)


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
    panes = make_panes()
    async with hosting(panes, size=SIZE):
        for delta in (text, "more"):
            laid_out.clear()
            panes.apply(ev.TextDelta(delta))
            panes.paint()
            assert 0 < len(laid_out) < 200


async def test_opening_and_resizing_a_long_session_lay_out_one_screen(laid_out):
    past = []
    for n in range(5000):
        past += [ev.TurnStarted(f"q{n}"), *make_calls([n], text=f"a{n}")]
    panes = make_panes()
    async with hosting(panes, size=SIZE) as host:
        panes.show(Transcript(past))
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
    heavy = {"jiter", "pydantic", "toolchat.ui.render.inline", "toolchat.ui.render.highlight"}
    assert "textual" in loaded
    assert loaded & heavy == set()
