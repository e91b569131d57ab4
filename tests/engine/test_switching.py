"""The model of a conversation, and a history that goes on at another server or API."""

import re
from dataclasses import replace

import pytest

from tests.engine.support import NO_SERVER, NO_TOOLS, FakeTransport, conversation_on, say
from tests.support.environment import KEY
from tests.support.server import Server, answer, asking, delta, items, message_item, refusal
from tests.support.world import approve
from toolchat.config.schema import Profile
from toolchat.config.server import ServerChoice
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.core.status import SettingsChanged
from toolchat.providers.credentials import Slot
from toolchat.providers.transport import ModelInfo

THOUGHT = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SEALED"}
UNKNOWN_ITEM = {"type": "future_item"}
NAMESPACED_CALL = {
    "type": "function_call",
    "call_id": "long-" * 12,
    "namespace": "lab",
    "name": "echo",
    "arguments": '{"text":"a"}',
}


@pytest.fixture
def second():
    server = Server()
    yield server
    server.close()


@pytest.fixture
async def on_responses(world):
    """This conversation has had a turn with opaque items, over the Responses API."""
    world.server.play(items(THOUGHT, UNKNOWN_ITEM, NAMESPACED_CALL), items(message_item("one")))
    conversation = await world.conversation(profile="openai", model="gpt-5.4")
    await conversation.send("go")
    return conversation


async def test_opaque_items_go_back_to_where_they_came_from(world, on_responses):
    assert world.server.last["input"][1:4] == [THOUGHT, UNKNOWN_ITEM, NAMESPACED_CALL]


async def test_another_profile_gets_the_history_in_its_own_form(world, on_responses):
    await on_responses.model.switch(ServerChoice(profile="mistral", base_url=world.server.url))

    await say(world, on_responses)

    assert "SEALED" not in world.server.bodies[-1]
    assert world.server.results == ["a"]
    assert re.fullmatch("[a-z0-9]{9}", world.server.last["messages"][2]["tool_calls"][0]["id"])


async def test_text_markers_get_the_history_as_markers(world, on_responses):
    await on_responses.model.switch(replace(on_responses.model.choice, api="text"))

    await say(world, on_responses)

    assert world.server.last["messages"][2]["content"] == '<tool>lab.echo({"text":"a"})</tool>'


async def test_opaque_items_do_not_go_to_another_server_of_the_same_api(on_responses, second):
    second.play(items(message_item("two")))
    await on_responses.model.switch(replace(on_responses.model.choice, base_url=second.url))

    await on_responses.send("again")

    assert "SEALED" not in second.bodies[0]


async def resume_on_responses(world, conversation):
    """End toolchat, go on with the session over Responses, and return the input as sent."""
    info = conversation.status.info
    await world.close()
    resumed = await world.conversation(api="responses", **NO_TOOLS)
    await resumed.open_session(info)
    world.server.play(items(message_item("Yes")))
    await resumed.send("second message")
    return world.server.last["input"]


async def test_a_resumed_chat_is_rebuilt_as_items_in_order(world):
    conversation = await world.conversation()
    world.server.play([delta(content="Let me see."), *asking(("lab.echo", {"text": "hi"}))])
    await say(world, conversation, "first message", reply="It said hi.")

    sent = await resume_on_responses(world, conversation)

    call = {"call_id": "c0", "name": "lab__echo", "arguments": '{"text": "hi"}'}
    assert sent == [
        {"role": "user", "content": "first message"},
        {"type": "message", "role": "assistant", "content": "Let me see."},
        {"type": "function_call", **call},
        {"type": "function_call_output", "call_id": "c0", "output": "hi"},
        {"type": "message", "role": "assistant", "content": "It said hi."},
        {"role": "user", "content": "second message"},
    ]


async def test_a_resumed_marker_becomes_a_function_call(world):
    conversation = await world.conversation(api="text")
    world.server.play(answer('<tool>lab.echo({"text": "hi"})</tool>'))
    await say(world, conversation)

    sent = await resume_on_responses(world, conversation)

    assert sent[1]["name"] == "lab__echo"
    assert sent[1]["arguments"] == '{"text": "hi"}'
    assert sent[2]["call_id"] == sent[1]["call_id"]


async def test_a_resumed_image_goes_inside_its_calls_output(world):
    conversation = await world.conversation()
    await world.turn(conversation, ("lab.picture", {}))

    sent = await resume_on_responses(world, conversation)

    assert sent[2]["output"] == [
        {"type": "input_text", "text": "a dot\n[image/png, 3 bytes]"},
        {"type": "input_image", "image_url": "data:image/png;base64,ZG90", "detail": "auto"},
    ]


async def test_the_launch_key_does_not_follow_a_switch(world, second):
    conversation = await world.conversation(**NO_TOOLS)
    second.play(answer("ok"))

    await conversation.model.switch(ServerChoice(base_url=second.url, model="other"))
    await conversation.send("go")

    assert "Authorization" not in second.headers[0]


async def test_the_launch_key_serves_its_own_server_again_after_a_switch_back(world, second):
    conversation = await world.conversation(**NO_TOOLS)
    first_choice = conversation.model.choice
    await conversation.model.switch(ServerChoice(base_url=second.url, model="other"))

    await conversation.model.switch(first_choice)
    await say(world, conversation)

    assert world.server.headers[0]["Authorization"] == f"Bearer {KEY}"


async def test_a_refused_key_gives_way_to_one_that_was_stored_meanwhile(world):
    del world.variables["TOOLCHAT_API_KEY"]
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(401, "no key"), answer("ok"))
    await conversation.send("go")

    world.keyring.write(Slot(f"generic@{world.server.address}", ""), "stored-meanwhile")
    await conversation.retry()

    assert world.server.headers[1]["Authorization"] == "Bearer stored-meanwhile"


async def test_another_model_on_the_same_server_keeps_the_transport(world):
    transport = FakeTransport()
    model = (await conversation_on(world, transport.open)).model
    await model.connect()

    await model.switch(replace(model.choice, model="other"))

    assert model.profile.model == "other"
    assert not transport.is_closed
    assert world.events == [SettingsChanged()]


async def test_another_server_closes_the_transport(world, second):
    transport = FakeTransport()
    model = (await conversation_on(world, transport.open)).model
    await model.connect()

    await model.switch(ServerChoice(base_url=second.url))

    assert transport.is_closed


async def test_a_typed_key_takes_effect_on_the_same_server(world):
    transport = FakeTransport()
    model = (await conversation_on(world, transport.open)).model
    await model.connect()

    await model.switch(model.choice, key="typed-just-now")
    await model.connect()

    assert transport.keys == [KEY, "typed-just-now"]


@pytest.mark.parametrize("choice", [ServerChoice(), ServerChoice(profile="absent")])
async def test_a_choice_that_leads_nowhere_changes_nothing(world, choice):
    model = (await world.conversation(**NO_TOOLS)).model
    before = model.choice

    with pytest.raises(ConfigError):
        await model.switch(choice)

    assert model.choice == before
    assert model.server.profile.base_url == world.server.url


async def test_a_router_lists_the_models_that_can_call_tools_with_their_prices(world):
    prices = {"prompt": "0.000002", "completion": "0.00001"}
    able = {"id": "a", "supported_parameters": ["tools"], "pricing": prices}
    unable = {"id": "b", "supported_parameters": ["top_p"]}
    world.server.pages["/v1/models"].body = {"data": [able, unable]}
    conversation = await world.conversation(profile="openrouter", **NO_TOOLS)

    assert await conversation.model.list_models() == [ModelInfo("a", "$2.00 in, $10.00 out per 1M")]


async def test_a_servers_only_model_is_taken(world):
    world.server.pages["/v1/models"].body = {"data": [{"id": "only"}]}

    await say(world, await world.conversation(model=None, **NO_TOOLS))

    assert world.server.last["model"] == "only"


async def test_the_context_window_is_the_profiles(world):
    world.configure("[profiles.small]\ncontext_window = 3000")
    conversation = await world.conversation(profile="small", **NO_TOOLS)

    assert await conversation.model.read_context_window() == 3000


async def test_a_provider_without_its_key_brings_a_warning(world):
    del world.variables["TOOLCHAT_API_KEY"]
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}"\nkey_env = "MY_KEY"')
    model = (await world.conversation(profile="mine", **NO_TOOLS)).model

    await model.connect()

    assert model.missing_key_warning.startswith("mine needs a key.")


async def test_a_conversation_may_have_no_server(world):
    model = (await world.conversation(**NO_SERVER)).model

    assert model.server is None
    assert model.profile == Profile()
    assert model.missing_key_warning is None


async def test_a_turn_without_a_server_says_how_to_choose_one(world):
    conversation = await world.conversation(approve, **NO_SERVER)

    ended = await conversation.send("go")

    assert ended.message.startswith("No server is chosen.")
    assert world.events_of(ev.TurnStarted) == [ev.TurnStarted("go")]
