"""What a front end can do with a conversation, apart from sending it messages."""

import asyncio
import threading
from dataclasses import replace

import pytest

from tests.engine.support import ECHO, NO_TOOLS, SEND, of_type, say, stored_events, user_messages
from tests.support.server import answer, asking, delta
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.core.approval import Approve, Deny, Grant, RuleSource
from toolchat.core.errors import SessionBusyError, ToolchatError
from toolchat.core.status import SessionOpened

SEARCH = ("tool_search", {"query": "invoices"})


async def grant_for_the_session(request):
    return Approve(request, Grant(("lab.send",), RuleSource.SESSION_GRANT))


async def test_two_conversations_run_turns_at_once_and_apart(world):
    def reply(request):
        name = request["model"]
        if request["messages"][-1]["role"] == "tool":
            return answer(f"{name} is done")
        # Neither call can end until the other has started.
        other = "two" if name == "one" else "one"
        return asking(("lab.wait", {"name": name, "until": other}))

    world.server.fallback = reply
    first = await world.conversation(model="one")
    second = world.workspace.new_conversation()
    await second.model.switch(replace(second.model.choice, model="two"))
    second_events = []
    second.subscribe(second_events.append)

    await asyncio.gather(first.send("first"), second.send("second"))

    for name, conversation, live in (("one", first, world.events), ("two", second, second_events)):
        for events in (live, await stored_events(world, conversation)):
            assert [ended.shown for ended in of_type(events, ev.CallEnded)] == [name]
            assert [each.text for each in of_type(events, ev.ReplyEnded)] == ["", f"{name} is done"]


async def test_a_second_turn_waits_for_the_first(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(answer("1"), answer("2"))

    await asyncio.gather(conversation.send("a"), conversation.send("b"))

    sent = [message["content"] for message in world.server.last["messages"][1:]]
    assert sent == ["a", "1", "b"]


@pytest.mark.parametrize(
    "act",
    [
        lambda conversation: conversation.open_session(None),
        lambda conversation: conversation.call("no.such", "{}"),
        lambda conversation: conversation.retry(),
    ],
    ids=["open_session", "call", "retry"],
)
async def test_nothing_else_happens_in_the_middle_of_a_turn(world, act):
    release = threading.Event()
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play([delta(content="So"), release.wait, delta("stop")], answer("again"))
    turn = asyncio.create_task(conversation.send("go"))
    await until(lambda: world.events_of(ev.TextDelta))

    waiting = asyncio.create_task(act(conversation))
    await until(lambda: world.events_of(ev.StreamReceived))
    release.set()
    await asyncio.gather(turn, waiting)

    during_turn = world.events[1 : world.events.index(turn.result())]
    assert of_type(during_turn, (SessionOpened, ev.CallTyped, ev.TurnStarted)) == []


async def test_every_subscriber_gets_every_event(world):
    conversation = await world.conversation(**NO_TOOLS)
    also = []
    conversation.subscribe(also.append)

    await say(world, conversation)

    assert also == world.events


async def test_a_subscriber_can_leave(world):
    conversation = await world.conversation(**NO_TOOLS)
    heard = []
    unsubscribe = conversation.subscribe(heard.append)

    unsubscribe()
    await say(world, conversation)

    assert heard == []


@pytest.mark.internal_error
@pytest.mark.parametrize("kind", [ev.ReplyEnded, ev.CallEnded])
async def test_a_subscriber_that_fails_leaves_no_call_unanswered(world, kind):
    def fail(event):
        if isinstance(event, kind):
            raise RuntimeError("a bug")

    conversation = await world.conversation(**NO_TOOLS)
    unsubscribe = conversation.subscribe(fail)
    world.server.play(asking(ECHO, ECHO, ECHO))

    failed = await conversation.send("go")
    unsubscribe()
    following = await say(world, conversation)

    assert "RuntimeError: a bug" in failed.message
    assert following.outcome == "done"
    assert len(world.server.results) == 3


async def test_a_closed_conversation_hears_nothing_of_its_workspace(world):
    conversation = await world.conversation(**NO_TOOLS)

    await conversation.close()
    world.workspace.set_ask_level("all")

    assert world.events == []


async def test_closing_a_conversation_lets_another_take_its_session(world):
    first = await world.conversation(**NO_TOOLS)
    await say(world, first)

    await first.close()

    assert not await world.workspace.sessions.is_open(first.status.info.id)


# Sessions


async def test_a_resumed_session_is_announced_with_its_past(world):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation)
    info = conversation.status.info
    await conversation.open_session(None)

    await conversation.open_session(info)

    new, resumed = world.events_of(SessionOpened)
    assert new.past == []
    assert resumed.past[0] == ev.TurnStarted("go")


async def test_a_session_that_is_open_elsewhere_is_refused_and_changes_nothing(world):
    first = await world.conversation(**NO_TOOLS)
    await say(world, first)
    second = await world.conversation(**NO_TOOLS)
    await say(world, second, "mine")

    with pytest.raises(SessionBusyError):
        await second.open_session(first.status.info)
    await say(world, second, "still mine")

    assert user_messages(world.server) == ["mine", "still mine"]


async def test_a_sessions_grant_ends_with_it(world):
    conversation = await world.conversation(grant_for_the_session)
    await world.turn(conversation, SEND)

    await conversation.open_session(None)

    assert (await conversation.read_rules()).allow == []


async def test_a_fork_names_the_grants_that_it_ends_once(world):
    conversation = await world.conversation(grant_for_the_session)
    await world.turn(conversation, SEND)
    events = []
    conversation.subscribe(events.append)
    world.server.play(answer("Again"), answer("And again"))

    await conversation.retry()
    await conversation.retry()

    [notice] = [each for each in events if isinstance(each, ev.Notice)]
    assert notice.text.endswith("has ended: lab.send")
    # The chat is drawn anew when a session opens, which would wipe an earlier notice.
    assert any(isinstance(each, SessionOpened) for each in events[: events.index(notice)])


async def test_a_revoked_grant_asks_again(world):
    conversation = await world.conversation(grant_for_the_session)
    await world.turn(conversation, SEND)
    (rule,) = (await conversation.read_rules()).allow

    await conversation.revoke(rule)
    await world.turn(conversation, ("lab.send", {"to": "grace"}))

    assert len(world.approval_requests) == 2


# Retrying


async def test_there_is_nothing_to_retry_in_a_new_session(world):
    conversation = await world.conversation(**NO_TOOLS)

    with pytest.raises(ToolchatError, match="nothing to retry"):
        await conversation.retry()


async def test_a_failed_turn_is_retried_in_its_own_session(world):
    conversation = await world.conversation(**NO_TOOLS)
    await conversation.send("go")
    assert conversation.status.awaits_reply
    world.server.play(answer("ok"))

    await conversation.retry()

    assert world.events_of(SessionOpened) == []


async def test_an_answer_is_asked_for_again_in_a_fork_and_no_call_runs_twice(world):
    conversation = await world.conversation()
    await world.turn(conversation, ECHO)
    original = conversation.status.info
    world.server.play(answer("another"))

    await conversation.retry()

    assert conversation.status.info.parent == original.id
    assert conversation.status.info.title == "go (fork)"
    assert world.server.bodies[2] == world.server.bodies[1]
    assert world.runs == ["echo a"]


# Typed calls


async def test_a_typed_call_needs_no_model_and_is_not_shown_to_it(world):
    conversation = await world.conversation()

    ended = await conversation.call("lab.echo", '{"text": "typed"}')
    await say(world, conversation)

    assert ended.shown == "typed"
    assert "typed" not in world.server.bodies[0]


async def test_a_typed_call_passes_the_gate(world):
    async def stop(request):
        return Deny(stop_turn=True)

    conversation = await world.conversation(stop)

    ended = await conversation.call("lab.send", '{"to": "ada"}')

    assert ended.state == "denied"
    assert world.runs == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("AB-12", "valid AB-12"),
        ('{"input": "AB-12"}', "valid AB-12"),
        ("AB-x", "at character 4"),
    ],
)
async def test_a_custom_tool_takes_its_text_bare_or_as_json(world, text, shown):
    conversation = await world.conversation()

    assert shown in (await conversation.call("lab.code", text)).shown


async def test_a_typed_call_can_be_shared_once(world):
    conversation = await world.conversation()
    await conversation.call("lab.count", "{}")

    conversation.share_last_call()

    note = ev.NoteAdded("The user called lab.count with {}. The result:\n1")
    assert world.events_of(ev.NoteAdded) == [note]
    with pytest.raises(ToolchatError, match="typed no call"):
        conversation.share_last_call()


async def test_a_typed_call_cannot_be_shared_with_another_session(world):
    conversation = await world.conversation(**NO_TOOLS)
    await conversation.call("no.such", "{}")

    await conversation.open_session(None)

    with pytest.raises(ToolchatError, match="typed no call"):
        conversation.share_last_call()


# Proposals
