"""The loop of one turn: results, repeats, limits and endings."""

import pytest

from tests.engine.support import ECHO, NO_TOOLS, SEND, notices, say
from tests.support.server import answer, asking, delta, fragment, refusal, usage
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.approval import Deny
from toolchat.core.status import StatusEvent


async def test_the_events_of_a_turn_come_in_order(world):
    conversation = await world.conversation()

    await world.turn(conversation, ECHO)

    unordered = (StatusEvent, ev.StreamReceived, *ev.DELTAS)
    assert [event.kind for event in world.events if not isinstance(event, unordered)] == [
        "turn_started",
        "request_sent",
        "call_started",
        "reply_ended",
        "call_ready",
        "call_decided",
        "call_running",
        "call_ended",
        "request_sent",
        "reply_ended",
        "turn_ended",
    ]


async def test_reads_overlap_and_a_change_waits_for_them(world):
    first = ("lab.wait", {"name": "one", "until": "two"})
    second = ("lab.wait", {"name": "two", "until": "one"})

    results = await world.turn(await world.conversation(approve), first, second, SEND, ECHO)

    assert results == ["one", "two", "success", "a"]
    assert world.runs[2:] == ["send ada", "echo a"]


async def test_an_invalid_call_stops_its_batch(world):
    misspelt = ("lab.echo", {"txt": "a"})

    valid, invalid = await world.turn(await world.conversation(), ECHO, misspelt)

    assert world.runs == []
    assert "not run" in valid
    assert "txt: no such parameter" in invalid


async def test_a_denied_call_does_not_stop_its_batch(world):
    results = await world.turn(await world.conversation(deny), SEND, ECHO)

    assert results == ["[error] denied by the user", "a"]


async def test_a_denial_can_stop_the_turn(world):
    async def stop(request):
        return Deny(stop_turn=True)

    conversation = await world.conversation(stop)
    world.server.play(asking(SEND))

    ended = await conversation.send("go")

    assert ended == ev.TurnEnded("cancelled", "You denied the calls and stopped the turn.")
    assert len(world.server.bodies) == 1


async def test_with_no_approver_a_call_that_would_ask_does_not_run(world):
    (result,) = await world.turn(await world.conversation(), SEND)

    assert result.startswith("[error]")
    assert world.runs == []


async def test_defaults_do_not_disguise_a_repeat(world):
    repeat = ("lab.echo", {"times": 1, "text": "a"})

    await world.turn(await world.conversation(), ECHO, repeat)

    assert world.runs == ["echo a"]
    assert sorted(ended.state for ended in world.events_of(ev.CallEnded)) == ["done", "skipped"]


async def test_a_repeatable_tool_runs_again(world):
    count = ("lab.count", {})

    results = await world.turn(await world.conversation(), count, count)

    assert sorted(results) == ["1", "2"]


async def test_an_irreversible_repeat_asks_whatever_the_rules(world):
    conversation = await world.conversation(deny, allow=("lab.*",))

    await world.turn(conversation, SEND, ("lab.send", {"to": "grace"}), SEND)

    assert world.runs == ["send ada", "send grace"]
    assert "repeats" in world.approval_requests[0].verdict.reason


@pytest.fixture
async def at_the_limit(world):
    """This conversation's model has gone on calling past a limit of one call."""
    world.configure("[limits]\ncalls = 1")
    world.server.play(*(asking(("lab.echo", {"text": text})) for text in "abcd"), answer("ok"))
    conversation = await world.conversation()
    await conversation.send("go")
    return conversation


async def test_the_model_gets_one_reply_after_it_is_told_of_the_limit(world, at_the_limit):
    message = "The turn reached its limit of 1 tool call."
    assert world.events_of(ev.TurnEnded) == [ev.TurnEnded("limit", message, "calls")]
    assert world.runs == ["echo a"]
    assert len(world.server.bodies) == 3


async def test_a_turn_can_go_on_after_its_limit(world, at_the_limit):
    ended = await at_the_limit.send(None)

    assert ended.outcome == "done"
    assert world.runs == ["echo a", "echo d"]


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (refusal(401, "bad key"), "auth set"),
        (refusal(404, "no such model"), "--model"),
        (answer("Half")[:-1], "Nothing ran."),
        (answer(" "), "reply was empty"),
    ],
)
async def test_a_failure_names_its_remedy_and_a_retry_sends_the_same(world, reply, remedy):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(reply, answer("ok"))

    failed = await conversation.send("go")
    retried = await conversation.retry()

    assert failed.outcome == "failed"
    assert remedy in failed.message
    assert retried.outcome == "done"
    assert world.server.bodies[0] == world.server.bodies[1]


async def test_no_call_of_a_failed_reply_runs(world):
    conversation = await world.conversation()
    world.server.play([*asking(ECHO)[:-1], {"error": {"message": "overloaded"}}])

    ended = await conversation.send("go")

    assert ended.outcome == "failed"
    assert world.runs == []
    assert [call.state for call in world.events_of(ev.CallEnded)] == ["cancelled"]


@pytest.mark.parametrize("finish", ["length", "content_filter"])
async def test_a_reply_that_is_cut_or_refused_fails_the_turn(world, finish):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play([delta(content="Half"), delta(finish)])

    ended = await conversation.send("go")

    assert ended == ev.TurnEnded("failed", world.events_of(ev.ReplyEnded)[0].problem)


@pytest.mark.parametrize(("finish", "cause"), [("length", "limit"), ("content_filter", "filter")])
async def test_a_cut_or_a_filter_beside_a_call_is_named(world, finish, cause):
    conversation = await world.conversation()
    world.server.play([*asking(ECHO)[:-1], delta(finish)], answer("ok"))

    ended = await conversation.send("go")

    [notice] = notices(world)
    assert cause in notice
    assert ended.outcome == "done"


async def test_a_reply_without_a_reason_for_its_end_brings_a_warning(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play([delta(content="Hi"), b"data: [DONE]\n\n"])

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert notices(world) == ["The server did not say why the reply ended, so it may be cut."]


async def test_a_rate_limit_is_waited_out_visibly(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(429, "slow", Retry_After="0.05"))

    ended = await say(world, conversation)

    assert ended.outcome == "done"
    assert "Rate limited" in notices(world)[0]


async def test_broken_calls_are_harmless_in_the_history(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play([fragment(0, "{oops", "no such/tool"), delta("tool_calls")])

    await say(world, conversation)

    (call,) = world.server.last["messages"][2]["tool_calls"]
    assert call["function"] == {"name": "no_such_tool", "arguments": "{}"}


async def test_cost_comes_from_the_server_or_from_published_prices(world):
    options = {"profile": "openai", "model": "gpt-4o-mini", "api": "chat"}
    conversation = await world.conversation(**NO_TOOLS, **options)
    world.server.play([*answer("a"), usage(1000, 10, 400, cost=0.5)])
    world.server.play([*answer("b"), usage(1_000_000, 0)])

    await conversation.send("go")
    await conversation.send("go")

    assert conversation.status.turn_usage.cost == pytest.approx(0.15)
    assert conversation.status.session_usage == ev.Usage(1_001_000, 10, 400, pytest.approx(0.65))
