"""Asking again, forking and resuming, in a session that began in another program."""

import pytest

from tests.engine.own_requests.support import (
    CALL,
    GET,
    MESSAGES,
    REQUEST,
    bodies,
    first_call,
    load,
    read_trace,
    request_with,
    resume,
    store_tapped,
    user,
    user_steps,
)
from tests.engine.support import notices, say
from tests.support.server import answer, asking, refusal
from toolchat.config.set_fields import SetField
from toolchat.core.approval import Deny
from toolchat.core.errors import ToolchatError
from toolchat.sessions.recovery import NO_RESULT_SEEN

FIRST = request_with(MESSAGES[:2])
SECOND = request_with(MESSAGES[:4]) | {"model": "later", "seed": 2}


async def retry(world, conversation):
    world.server.play(answer("again"))
    await conversation.retry()


async def fork_with_result(world, conversation, result):
    trace = await read_trace(world, conversation)
    library = world.workspace.sessions
    info = conversation.status.info
    fork = await library.fork_with_result(info, trace, first_call(trace), result)
    await conversation.open_session(fork)
    await say(world, conversation, None)


async def edit_message(world, conversation, index, text):
    trace = await read_trace(world, conversation)
    step = user_steps(trace)[index]
    fork = await world.workspace.sessions.fork_before_message(conversation.status.info, trace, step)
    await conversation.open_session(fork)
    await say(world, conversation, text)


async def test_a_retry_takes_back_the_calls_too_and_has_the_new_description(world):
    conversation = await load(world, REQUEST | {"tool_choice": "required"})
    world.server.play(asking(GET))
    await say(world, conversation, None)
    await conversation.describe_tool("get_order", "New.")

    await retry(world, conversation)

    assert world.server.last["messages"] == MESSAGES
    assert world.server.last["tool_choice"] == "required"
    assert world.server.last["tools"][0]["function"]["description"] == "New."


async def test_a_retry_takes_back_a_call_at_which_the_user_stopped(world):
    async def stop(request):
        return Deny(stop_turn=True)

    conversation = await load(world, approver=stop, stubs=None)
    world.server.play(asking(GET))
    await conversation.send(None)

    await retry(world, conversation)

    assert bodies(world) == [REQUEST, REQUEST]


async def test_a_retry_keeps_the_turns_before_the_latest_message(world):
    conversation = await load(world)
    await say(world, conversation, None)
    await world.turn(conversation, GET)

    await retry(world, conversation)

    assert world.server.last == bodies(world)[1]


async def test_a_retry_after_a_failure_goes_on_from_the_results(world):
    conversation = await load(world)
    world.server.play(asking(GET), refusal(400, "no"))
    await conversation.send(None)

    await retry(world, conversation)

    assert world.server.last == bodies(world)[1]


async def test_a_retry_asks_again_for_the_answer_that_the_file_ends_with(world):
    await retry(world, await load(world, request_with(MESSAGES[:5])))

    assert bodies(world) == [request_with(MESSAGES[:4])]


@pytest.mark.parametrize(("index", "kept"), [(0, 1), (1, 5)])
async def test_a_message_of_the_file_can_be_edited(world, index, kept):
    conversation = await load(world)
    await say(world, conversation, None)

    await edit_message(world, conversation, index, "Edited.")

    assert world.server.last == request_with([*MESSAGES[:kept], user("Edited.")])


async def test_a_result_of_the_file_can_be_edited_twice(world):
    conversation = await load(world)
    await fork_with_result(world, conversation, "found")

    await fork_with_result(world, conversation, "sold")

    assert world.server.last == request_with([*MESSAGES[:3], MESSAGES[3] | {"content": "sold"}])


async def test_a_fork_gives_a_call_the_result_that_the_file_lacks(world):
    conversation = await load(world, request_with([*MESSAGES[:3], user("Well?")]))

    await fork_with_result(world, conversation, "lost")

    assert world.server.last == request_with(MESSAGES[:4])


async def test_a_tapped_session_goes_on_from_its_last_request(world):
    conversation = await resume(world, await store_tapped(world, FIRST, SECOND))

    await say(world, conversation, None)
    await say(world, conversation)

    first, second = bodies(world)
    assert first | {"messages": first["messages"][:4]} == SECOND
    assert first["messages"][4]["tool_calls"][0]["function"]["name"] == "shop__refund"
    result = {"role": "tool", "tool_call_id": "x9", "content": NO_RESULT_SEEN}
    assert first["messages"][5:] == [result]
    assert sum("sent no result" in text for text in notices(world)) == 1
    assert second["messages"][:-2] == first["messages"]


@pytest.mark.parametrize(("index", "body"), [(0, FIRST), (1, SECOND)])
async def test_carrying_on_sends_that_request_without_the_chats_own_choices(world, index, body):
    session_id = await store_tapped(world, FIRST, SECOND)
    fields = (SetField("top_p", "1"),)
    conversation = await world.conversation(tools=(), system="Ours.", set_fields=fields)

    library = world.workspace.sessions
    trace = await library.read_trace(session_id)
    fork = await library.fork_at(await library.find(session_id), trace, trace.requests[index])
    await world.workspace.resume(conversation, fork)
    await say(world, conversation, None)

    assert bodies(world) == [body]


@pytest.mark.parametrize("from_variables", [frozenset(), frozenset({"model"})])
async def test_the_chats_model_comes_back_in_a_new_session(world, from_variables):
    session_id = await store_tapped(world, FIRST)
    conversation = await world.conversation(tools=(), from_variables=from_variables)
    await world.workspace.resume(conversation, await world.workspace.sessions.find(session_id))

    await conversation.open_session(None)
    await say(world, conversation)

    assert world.server.last["model"] == "mock"


async def test_an_edited_result_goes_into_the_programs_next_request(world):
    conversation = await resume(world, await store_tapped(world, FIRST, SECOND))

    await fork_with_result(world, conversation, "found")

    edited = [*MESSAGES[:3], MESSAGES[3] | {"content": "found"}]
    assert bodies(world) == [SECOND | {"messages": edited}]


async def test_a_tapped_sessions_first_message_can_be_edited(world):
    conversation = await resume(world, await store_tapped(world, FIRST, SECOND))

    await edit_message(world, conversation, 0, "Edited.")

    assert bodies(world) == [request_with([MESSAGES[0], user("Edited.")])]


async def test_a_request_for_an_unknown_api_leaves_the_chat_as_it_was(world):
    session_id = await store_tapped(world, FIRST, api="soap")
    conversation = await world.conversation(tools=())
    info = await world.workspace.sessions.find(session_id)

    with pytest.raises(ToolchatError, match="unknown API"):
        await world.workspace.resume(conversation, info)

    assert conversation.status.info.id != session_id
    assert not await world.workspace.sessions.is_open(session_id)


async def test_a_request_cannot_choose_the_file_that_the_local_model_loads(world):
    body = REQUEST | {"model": "someone/their-repository/theirs.gguf"}

    conversation = await load(world, body, profile="local", base_url=None)

    assert conversation.model.profile.model != body["model"]


async def reword(world, body, index, text):
    conversation = await load(world, body)
    trace = await read_trace(world, conversation)
    step = user_steps(trace)[index]
    library = world.workspace.sessions
    fork = await library.fork_with_message(conversation.status.info, trace, step, text)
    await conversation.open_session(fork)
    await say(world, conversation, None)


PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
LINK = {"type": "image_url", "image_url": {"url": "https://x.test/a.png"}}


def words(text):
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("content", "text", "edited"),
    [
        ("Old.", "New.", "New."),
        ([PICTURE, words("Old.")], "New.", [PICTURE, words("New.")]),
        ([words("A"), words("B")], "C\n\nB", [words("C"), words("B")]),
        ([LINK, words("A")], "[image_url: https://x.test/a.png]\n\nB", [LINK, words("B")]),
    ],
)
async def test_an_edit_changes_only_the_words_of_a_message(world, content, text, edited):
    message = {"role": "user", "name": "ada"}
    body = request_with([message | {"content": content}, *MESSAGES[2:]])

    await reword(world, body, 0, text)

    assert bodies(world) == [request_with([message | {"content": edited}])]


async def test_an_edit_across_blocks_is_refused(world):
    with pytest.raises(ToolchatError, match="one block at a time"):
        await reword(world, request_with([user([words("A"), words("B")])]), 0, "C")


async def test_an_edited_result_makes_up_none_for_the_call_beside_it(world):
    reply = MESSAGES[2] | {"tool_calls": [CALL, CALL | {"id": "x2"}]}
    conversation = await load(world, request_with([MESSAGES[1], reply, MESSAGES[3]]))
    trace = await read_trace(world, conversation)
    info = conversation.status.info

    fork = await world.workspace.sessions.fork_with_result(info, trace, first_call(trace), "found")
    await conversation.open_session(fork)
    await say(world, conversation, None)

    assert world.server.results == ["found"]
