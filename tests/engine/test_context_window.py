"""A long session is trimmed to fit the model's context."""

import pytest

from tests.engine.support import NO_TOOLS, notices, of_type, say, stored_events, user_messages
from tests.support.server import asking, refusal, usage
from toolchat.core import events as ev

TOO_LONG = "maximum context length exceeded"


@pytest.fixture
async def filled(world):
    """This conversation has had three results, which together overflow its model's window."""
    world.configure("[profiles.small]\ncontext_window = 3000")
    conversation = await world.conversation(profile="small")
    for _ in range(3):
        await world.turn(conversation, ("lab.echo", {"text": "x", "times": 3000}))
    return conversation


async def test_a_full_context_loses_old_results_first(world, filled):
    assert len(world.server.results[0]) < 300
    assert len(world.server.results[-1]) == 3000


async def test_a_full_context_loses_old_turns_next(world, filled):
    await say(world, filled, "y" * 7000)

    assert world.server.results == []
    assert "oldest 3 turns" in notices(world)[-1]


async def test_trimming_takes_nothing_from_the_record(world, filled):
    await say(world, filled, "y" * 7000)

    results = of_type(await stored_events(world, filled), ev.CallEnded)
    assert [len(ended.result) for ended in results] == [3000] * 3


async def test_a_message_that_alone_is_too_long_is_still_sent(world):
    world.configure("[profiles.small]\ncontext_window = 100")
    conversation = await world.conversation(profile="small", **NO_TOOLS)

    ended = await say(world, conversation, "y" * 7000)

    assert ended.outcome == "done"
    assert notices(world) == []


@pytest.mark.parametrize(
    "overflow",
    [refusal(400, TOO_LONG), [{"error": {"message": TOO_LONG}}]],
    ids=["as a refusal", "in the stream"],
)
async def test_an_overflow_that_the_server_reports_is_trimmed_and_sent_again(world, overflow):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation, "x" * 7000)
    world.server.play(overflow)

    ended = await say(world, conversation, "second")

    assert ended.outcome == "done"
    assert user_messages(world.server) == ["second"]


async def test_an_overflow_with_nothing_to_trim_fails_the_turn(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(400, TOO_LONG))

    ended = await conversation.send("go")

    assert "latest turn alone is too long" in ended.message
    assert len(world.server.bodies) == 1


@pytest.mark.parametrize(("counted", "factor"), [(1, 1), (1_000_000, 3)])
async def test_the_estimate_learns_from_the_server_within_bounds(world, counted, factor):
    conversation = await world.conversation(**NO_TOOLS)
    estimates = []

    def note_estimate(event):
        if isinstance(event, ev.RequestSent):
            estimates.append(conversation.status.context_tokens)

    conversation.subscribe(note_estimate)
    unknown_call = asking(("no.such", {}))
    world.server.play([*unknown_call, usage(counted, 1)])

    await say(world, conversation, "x" * 40_000)

    assert estimates[1] / estimates[0] == pytest.approx(factor, rel=0.05)
