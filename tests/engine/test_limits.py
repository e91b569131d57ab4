"""Changing a turn's limits, what counts against them, and going on after one."""

import pytest

from tests.engine.support import ECHO, NO_TOOLS, user_messages
from tests.support.server import answer, asking, items, message_item, refusal
from tests.support.world import approve
from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.core.status import SettingsChanged
from toolchat.engine.conversation import GO_ON_NOTE

ECHOES = [("lab.echo", {"text": text}) for text in "abcd"]
LONG_ECHO = ("lab.echo", {"text": "x", "times": 9000})


@pytest.fixture
async def stopped(world):
    """This conversation's model has passed a limit of two calls, and then answered in words."""
    world.configure("[limits]\ncalls = 2")
    conversation = await world.conversation()
    await world.turn(conversation, *ECHOES)
    return conversation


async def test_new_limits_are_announced(world):
    await world.conversation(**NO_TOOLS)

    world.workspace.set_limits(Limits(calls=3))

    assert world.workspace.limits == Limits(calls=3)
    assert world.events_of(SettingsChanged)


@pytest.mark.parametrize("name", ["calls", "turn_chars", "result_chars"])
async def test_a_limit_below_one_is_refused(world, name):
    workspace = await world.open(**NO_TOOLS)

    with pytest.raises(ConfigError, match=f"limits.{name} must be at least 1"):
        workspace.set_limits(Limits(**{name: 0}))
    assert workspace.limits == Limits()


async def test_a_limit_that_is_raised_during_a_turn_holds_for_its_next_call(world):
    async def raise_and_approve(request):
        world.workspace.set_limits(Limits(calls=9, result_chars=9000))
        return await approve(request)

    world.configure("[limits]\ncalls = 1")
    world.server.play(asking(("lab.send", {"to": "ada"})), asking(LONG_ECHO), answer("ok"))
    conversation = await world.conversation(raise_and_approve)

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert world.server.results[-1] == "x" * 9000


async def test_a_tool_is_told_the_new_size_of_a_result(world):
    source = '@tool(effect="read")\ndef size(context: Context):\n    return context.result_chars'
    world.plugin("page.py", source)
    conversation = await world.conversation(**NO_TOOLS)

    world.workspace.set_limits(Limits(result_chars=7000))

    assert await world.turn(conversation, ("page.size", {})) == ["7000"]


async def test_the_ending_names_the_limit_of_characters(world):
    world.configure("[limits]\nturn_chars = 1000")

    await world.turn(await world.conversation(), LONG_ECHO)

    message = "The turn reached its limit of 1,000 characters of results."
    assert world.events_of(ev.TurnEnded) == [ev.TurnEnded("limit", message, "turn_chars")]


async def test_calls_that_are_refused_past_the_limit_do_not_count(world, stopped):
    world.workspace.set_limits(Limits(calls=9))

    assert stopped.status.turn_calls == 2
    assert stopped.status.turn_result_chars == len("ab")


async def test_the_status_never_reads_above_a_limit(world, stopped):
    world.workspace.set_limits(Limits(calls=1, turn_chars=1))

    assert stopped.status.turn_calls == 1
    assert stopped.status.turn_result_chars == 1


async def test_a_typed_call_is_no_part_of_the_turn(world):
    conversation = await world.conversation()
    await world.turn(conversation, ECHO)

    await conversation.call("lab.echo", '{"text": "typed"}')

    assert conversation.status.turn_calls == 1
    assert conversation.status.turn_result_chars == 1


async def test_a_call_that_the_user_has_typed_meanwhile_is_no_repeat(world, stopped):
    await stopped.call("lab.echo", '{"text": "c"}')
    world.server.play(asking(ECHOES[2]), answer("ok"))

    await stopped.retry()

    assert world.server.results[-1] == "c"


async def test_going_on_tells_the_model_and_stays_in_the_session(world, stopped):
    session_id = stopped.status.info.id
    world.server.play(answer("ok"))

    await stopped.retry()

    assert world.server.last["messages"][-1] == {"role": "user", "content": GO_ON_NOTE}
    assert stopped.status.info.id == session_id
    assert stopped.status.reached_limit is None


async def test_going_on_after_a_resume_tells_the_model(world, stopped):
    await world.close()
    conversation = await world.conversation(api="responses")
    await conversation.open_session(stopped.status.info)
    assert conversation.status.reached_limit == "calls"
    world.server.play(items(message_item("ok")))

    await conversation.retry()

    assert world.server.last["input"][-1] == {"role": "user", "content": GO_ON_NOTE}


@pytest.mark.parametrize("api", ["chat", "text"])
async def test_the_note_follows_refused_calls_in_an_order_that_servers_take(world, api):
    world.configure("[limits]\ncalls = 1")
    world.server.play(asking(*ECHOES), asking(ECHO), answer("ok"))
    conversation = await world.conversation(api=api)
    await conversation.send("go")

    await conversation.retry()

    before, last = world.server.last["messages"][-2:]
    assert before["role"] == "assistant"
    assert last["role"] == "user"
    assert last["content"].endswith(GO_ON_NOTE)


async def test_a_retry_after_a_failure_adds_no_note(world, stopped):
    world.server.play(refusal(400, "no"), answer("ok"))
    await stopped.retry()

    await stopped.retry()

    assert user_messages(world.server) == ["go", GO_ON_NOTE]


async def test_a_new_message_after_a_limit_needs_no_note(world, stopped):
    world.server.play(answer("ok"))

    await stopped.send("Never mind.")

    assert user_messages(world.server) == ["go", "Never mind."]


async def test_a_read_that_the_limit_has_cut_may_be_sent_again(world):
    world.configure("[limits]\nturn_chars = 1000")
    conversation = await world.conversation()
    await world.turn(conversation, LONG_ECHO)
    world.workspace.set_limits(Limits(result_chars=9000))
    world.server.play(asking(LONG_ECHO), answer("ok"))

    await conversation.retry()

    assert world.server.results[-1] == "x" * 9000
