"""What a server is sent, and what happens when it refuses."""

import json

import pytest

from tests.engine.support import NO_TOOLS, notices, say
from tests.support.server import Http, answer, asking, delta, refusal
from toolchat.core import events as ev
from toolchat.engine.exchange import MAX_RECORDED_REFUSAL_CHARS


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ('"content":null', "content: field required"),
        ('"image_url"', "image input is not supported"),
        ("parallel_tool", "parallel_tool_calls is unknown"),
    ],
)
async def test_what_the_server_refuses_is_left_out_from_then_on(world, field, complaint):
    script = iter([asking(("lab.picture", {})), answer("ok"), answer("again")])

    def reply(request):
        if field in world.server.bodies[-1]:
            return refusal(400, complaint)
        return next(script)

    world.server.fallback = reply
    conversation = await world.conversation(no_parallel=True)

    outcomes = [(await conversation.send("go")).outcome for _ in range(2)]

    assert outcomes == ["done", "done"]
    assert sum(field in body for body in world.server.bodies) == 1
    assert complaint in notices(world)[0]


async def test_a_refusal_of_the_account_is_not_taken_for_one_of_a_field(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(402, "stream_options needs a paid plan"))

    await conversation.send("go")

    assert len(world.server.bodies) == 1


async def test_only_so_much_of_a_refusal_is_recorded(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(Http(400, "x" * 2 * MAX_RECORDED_REFUSAL_CHARS))

    await conversation.send("go")

    ((_, text),) = world.events_of(ev.StreamReceived)[0].chunks
    assert len(text) == MAX_RECORDED_REFUSAL_CHARS
    assert world.events_of(ev.ReplyEnded)[0].problem.startswith("HTTP 400")


@pytest.mark.parametrize(("api", "offers"), [("chat", ["/api text"]), ("text", [])])
async def test_text_markers_are_offered_unless_they_are_in_use(world, api, offers):
    conversation = await world.conversation(api=api, **NO_TOOLS)
    world.server.play(refusal(400, "mock does not support tools"))

    await conversation.send("go")

    assert [notice.offer for notice in world.events_of(ev.Notice)] == offers


async def test_reasoning_is_echoed_on_every_message_where_it_must_be(world):
    conversation = await world.conversation(profile="deepseek")
    world.server.play([delta(reasoning_content="hm"), *asking(("lab.count", {}))])
    await say(world, conversation)

    await say(world, conversation, "more")

    replies = [each for each in world.server.last["messages"] if each["role"] == "assistant"]
    assert [reply["reasoning_content"] for reply in replies] == ["hm", " "]


async def test_a_routers_link_is_not_taken_for_a_field_that_the_user_set(world):
    link = "To learn more about provider routing, visit: https://example.test/provider-selection"
    world.server.play(refusal(404, f"No endpoints found that can handle the parameters. {link}"))

    ended = await (await world.conversation(profile="openrouter", **NO_TOOLS)).send("go")

    assert "The field provider" not in ended.message


async def test_a_router_is_told_to_keep_the_tools(world):
    await say(world, await world.conversation(profile="openrouter", **NO_TOOLS))

    assert world.server.last["provider"] == {"require_parameters": True}


async def test_a_small_model_gets_few_shipped_tools_and_their_examples(world):
    world.configure('[profiles.tiny]\nexample_turns = true\nshipped_tools = ["weather.current"]')
    world.plugin("own.py", "@tool\ndef job(): ...\n")

    await say(world, await world.conversation(profile="tiny", shipped=True))

    assert world.server.offered() == ["own__job", "weather__current"]
    assert "Lima" in json.dumps(world.server.results)
    assert "todo.txt" not in world.server.bodies[0]


@pytest.mark.parametrize("name", ["lab__count<|channel|>commentary", "default_api:lab__count"])
async def test_a_mended_name_goes_back_as_it_should_have_been_written(world, name):
    world.server.play(asking((name, {})))

    await say(world, await world.conversation())

    (sent,) = world.server.last["messages"][-2]["tool_calls"]
    assert sent["function"]["name"] == "lab__count"
    assert world.events_of(ev.ReplyEnded)[0].calls[0].name == name
