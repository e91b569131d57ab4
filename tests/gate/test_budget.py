"""A turn's limits of calls and of characters."""

import pytest

from tests.gate.harness import READ, SEND
from tests.support.server import answer, asking
from tests.support.world import approve
from toolchat.core.errors import CallError

LONG_READ = ("stub.read", {"text": "x" * 2000})
LONG_ECHO = ("lab.echo", {"text": "x", "times": 2000})
LAB_SEND = ("lab.send", {"to": "ada"})


@pytest.fixture(autouse=True)
def limits(world):
    world.configure("[limits]\nturn_chars = 500\ncalls = 4")


def polls(count, text="ok"):
    return [("stub.poll", {"text": text})] * count


async def test_calls_past_the_count_do_not_run(open_gate):
    results = await open_gate().reply(*polls(5))

    assert results[:4] == ["ok"] * 4
    assert "its limit of 4 tool calls" in results[4]


async def test_the_count_spans_the_replies_of_a_turn(open_gate):
    harness = open_gate()
    await harness.reply(*polls(3))

    await harness.reply(*polls(3))

    assert len(harness.stub.runs) == 4


async def test_a_spent_character_budget_stops_the_rest_of_the_same_reply(open_gate):
    harness = open_gate(approve)

    results = await harness.reply(("stub.read", {"text": "x" * 500}), SEND)

    assert harness.stub.runs == ["stub.read"]
    assert "its limit of 500 characters of results" in results[1]


async def test_a_spent_character_budget_stops_the_calls_of_the_next_reply(world):
    world.server.play(asking(LONG_ECHO), asking(LAB_SEND), answer("never asked for"))
    conversation = await world.conversation(approve)

    ended = await conversation.send("go")

    assert world.runs == ["echo x"]
    assert ended.outcome == "limit"
    assert len(world.server.bodies) == 2


async def test_no_later_reply_runs_a_call_though_some_characters_are_left(open_gate):
    harness = open_gate()
    await harness.reply(("stub.read", {"text": "x" * 350}))
    await harness.reply(LONG_READ)

    [result] = await harness.reply(READ)

    assert "500 characters of results" in result


async def test_the_next_turn_has_a_fresh_character_budget(world):
    conversation = await world.conversation(approve)
    await world.turn(conversation, LONG_ECHO)

    await world.turn(conversation, LAB_SEND)

    assert world.runs == ["echo x", "send ada"]


async def test_reads_that_start_together_all_run_however_quick_the_first_is(open_gate):
    results = await open_gate().reply(LONG_READ, *polls(3))

    assert results[1:] == ["ok"] * 3


async def test_reads_that_follow_an_approved_change_still_start_together(open_gate):
    results = await open_gate(approve).reply(SEND, LONG_READ, *polls(2))

    assert results[2:] == ["ok"] * 2


async def test_the_user_is_not_asked_about_more_reads_once_the_budget_is_spent(open_gate):
    results = await open_gate(approve, ask="all").reply(LONG_READ, *polls(3))

    assert "500 characters of results" in results[2]
    assert "500 characters of results" in results[3]


async def test_a_result_is_cut_to_what_the_turn_can_afford(open_gate):
    [result] = await open_gate().reply(LONG_READ)

    assert len(result) <= 500
    assert "this turn has reached its limit" in result


async def test_a_result_with_no_room_left_is_withheld(open_gate):
    results = await open_gate().reply(LONG_READ, *polls(1, "y" * 300))

    assert "the call succeeded, but its result is withheld" in results[1]


async def test_the_first_limit_that_is_reached_is_the_one_named(open_gate):
    harness = open_gate()

    await harness.reply(*polls(5, "x" * 2000))

    assert harness.budget.reached_limit.name == "calls"


async def test_a_typed_call_has_no_budget(open_gate):
    harness = open_gate()
    harness.budget = None

    assert await harness.reply(LONG_READ) == ["x" * 2000]


async def test_a_page_that_the_limit_cuts_loses_its_word_on_where_to_go_on(open_gate):
    page = "a line\n" * 300 + "[go on with start_line=301]"

    [result] = await open_gate().reply(("stub.read", {"text": page}))

    assert "start_line" not in result
    assert result.endswith(f"end={len(page)})]")


async def test_a_failure_that_the_limit_cuts_keeps_its_last_line(open_gate):
    async def fail(on_progress):
        raise CallError("a line\n" * 300 + "ValueError")

    harness = open_gate()
    harness.stub.actions["stub.read"] = fail

    [result] = await harness.reply(READ)

    assert result.endswith("\nValueError")
