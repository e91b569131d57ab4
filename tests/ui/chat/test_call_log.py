from tests.ui.render.drawing import draw
from toolchat.core import events as ev
from toolchat.ui.chat.transcript import Transcript


def make_call(number, name="a__one"):
    return ev.Call(number=number, id=f"c{number}", name=name, arguments="{}")


def finish(number, state="done"):
    return [ev.ReplyEnded(calls=[make_call(number)]), ev.CallEnded(number, state, "ok")]


def list_dividers(events):
    rows = draw(Transcript(events).calls.blocks)
    return [row.rstrip(" ╌") for row in rows if "╌" in row]


def test_a_call_has_one_number_in_both_panes_across_replies():
    transcript = Transcript([*finish(1), *finish(2)])

    for blocks in (transcript.conversation, transcript.calls.blocks[1:]):
        assert [row[:11] for row in draw(blocks)] == ["  1 ✓ a.one", "  2 ✓ a.one"]


def test_each_turn_with_calls_has_a_divider_that_counts_them():
    events = [ev.TurnStarted("a"), *finish(1), *finish(2, "failed")]
    events += [ev.TurnStarted("b"), ev.TurnStarted("c"), *finish(3)]

    assert list_dividers(events) == ["Turn 1 · 2 calls · 1 failed", "Turn 3 · 1 call"]


def test_going_on_after_a_limit_is_the_same_turn():
    events = [ev.TurnStarted("a"), *finish(1), ev.TurnStarted(None), *finish(2)]

    assert list_dividers(events) == ["Turn 1 · 2 calls"]


def test_a_typed_call_belongs_to_no_turn():
    events = [ev.TurnStarted("a"), *finish(1), ev.CallTyped(make_call(2))]

    assert list_dividers(events) == ["Turn 1 · 1 call", "Run by you · 1 call"]


def test_a_divider_that_was_drawn_learns_of_a_failure():
    started, failed = finish(1, "failed")
    transcript = Transcript([started])
    draw(transcript.calls.blocks)

    transcript.apply(failed)

    assert "1 failed" in draw(transcript.calls.blocks)[0]


def test_a_streamed_call_that_the_reply_does_not_have_gives_up_its_number():
    transcript = Transcript([ev.CallStarted(1, 0, "a.lost"), ev.ReplyEnded(), *finish(1)])

    assert draw(transcript.conversation) == ["    – a.lost not run", "  1 ✓ a.one ok"]


def test_a_tool_that_the_provider_ran_has_a_card_with_its_details():
    [card] = Transcript([ev.ReplyEnded(hosted=[("web_search", "teapots")])]).calls.cards

    card.select(3)

    assert draw([card], 50)[1] == "      teapots"


def test_an_edited_call_shows_the_arguments_that_ran():
    edit = ev.CallDecided(1, True, "the user", edited={"to": "grace"})
    transcript = Transcript([ev.ReplyEnded(calls=[make_call(1)]), edit])

    assert "grace" in draw(transcript.conversation)[0]


def test_a_typed_call_after_a_later_turn_has_a_divider_of_its_own():
    events = [ev.CallTyped(make_call(1)), ev.TurnStarted("a"), ev.CallTyped(make_call(2))]

    assert list_dividers(events) == ["Run by you · 1 call"] * 2


def test_an_invalid_call_shows_its_mends():
    reply, _ = finish(1)
    ended = ev.CallEnded(1, "invalid", "[error] no", mends=["n: read"], schema_mends=["n: added"])
    [card] = Transcript([reply, ended]).calls.cards

    card.select(max_rows=5)

    rows = [row.strip() for row in draw([card])]
    assert "mended: n: read" in rows
    assert "schema mended: n: added" in rows


def test_a_mended_call_is_marked_and_its_open_card_says_how():
    ready = ev.CallReady(1, "a.one", "read", {}, mends=["[b]n: read"], schema_mends=["n: added"])
    reply, ended = finish(1)
    [card] = Transcript([reply, ready, ended]).calls.cards
    [closed] = draw([card])

    card.select(max_rows=5)

    assert "mended ·" in closed
    assert [row.strip() for row in draw([card])[1:3]] == [
        "mended: [b]n: read",
        "schema mended: n: added",
    ]
