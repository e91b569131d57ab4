"""Turns with --no-stream, and what the user is told of an odd ending."""

import json

import pytest

from tests.engine.support import notices
from tests.support.server import Http, answer, delta, message_item, usage
from toolchat.config.server import ServerChoice
from toolchat.config.set_fields import SetField
from toolchat.core import events as ev
from toolchat.sessions.replay import timed_events

ARGUMENTS = '{"text": "hi"}'
MARKER = f'<tool_call>{{"name": "lab.echo", "arguments": {ARGUMENTS}}}</tool_call>'


def completion(**message):
    counts = {"prompt_tokens": 30, "completion_tokens": 4}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": counts}


def response(*output):
    counts = {"input_tokens": 30, "output_tokens": 4}
    return {"status": "completed", "error": None, "output": list(output), "usage": counts}


FUNCTION = {"name": "lab__echo", "arguments": ARGUMENTS}
BODIES = {
    "chat": (
        completion(reasoning="Hmm.", tool_calls=[{"id": "a", "function": FUNCTION}]),
        completion(content="Done."),
    ),
    "text": (completion(content=f"<think>Hmm.</think>{MARKER}"), completion(content="Done.")),
    "responses": (
        response(
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]},
            {"type": "function_call", "call_id": "a", **FUNCTION},
        ),
        response(message_item("Done.")),
    ),
}


async def run_whole_turn(world, api, indent=None):
    conversation = await world.conversation(api=api, no_stream=True)
    world.server.play(*(Http(200, json.dumps(body, indent=indent)) for body in BODIES[api]))
    await conversation.send("go")
    return conversation


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("api", BODIES)
async def test_a_turn_of_whole_replies(world, api, indent):
    conversation = await run_whole_turn(world, api, indent)

    first, last = world.events_of(ev.ReplyEnded)
    assert world.server.last["stream"] is False
    assert "stream_options" not in world.server.last
    assert (first.reasoning, last.text) == ("Hmm.", "Done.")
    assert [ended.shown for ended in world.events_of(ev.CallEnded)] == ["hi"]
    assert conversation.status.turn_usage == ev.Usage(60, 8)


@pytest.mark.parametrize("api", BODIES)
async def test_whole_replies_are_replayed(world, api):
    conversation = await run_whole_turn(world, api, indent=2)

    trace = await world.workspace.sessions.read_trace(conversation.status.info.id)

    events = [timed.event for timed in timed_events(trace.records)]
    assert "".join(each.text for each in events if isinstance(each, ev.TextDelta)) == "Done."


@pytest.mark.parametrize("api", BODIES)
@pytest.mark.parametrize(
    ("body", "told"),
    [('{\n  "error": {"message": "busy"}\n}', "busy"), ('{"choices": [{"mess', "not whole JSON")],
)
async def test_a_whole_reply_that_is_no_reply_fails_the_turn(world, api, body, told):
    conversation = await world.conversation(api=api, no_stream=True)
    world.server.play(Http(200, body))

    ended = await conversation.send("go")

    assert ended.outcome == "failed"
    assert told in ended.message


async def test_reasoning_goes_back_under_the_key_that_it_came_in(world):
    await run_whole_turn(world, "chat")

    sent = world.server.last["messages"][2]
    assert sent["reasoning"] == "Hmm."
    assert "reasoning_content" not in sent


async def test_no_stream_holds_on_another_server(world):
    conversation = await world.conversation(no_stream=True)

    await conversation.model.switch(ServerChoice(profile="ollama", base_url=world.server.url))

    assert not conversation.model.profile.stream


async def test_a_first_start_keeps_its_fields_for_the_server_that_is_chosen(world):
    fields = (SetField("seed", "7"),)
    conversation = await world.conversation(base_url=None, model=None, set_fields=fields)
    assert conversation.model.server is None

    await conversation.model.switch(ServerChoice(base_url=world.server.url))

    assert conversation.model.profile.extra_body == {"seed": 7}


async def test_an_unknown_finish_reason_is_told(world):
    conversation = await world.conversation()
    world.server.play([delta("moon_phase", content="Half")])

    await conversation.send("go")

    assert "(moon_phase)" in notices(world)[-1]


async def test_cache_writes_are_in_the_trace(world):
    conversation = await world.conversation()
    details = {"cached_tokens": 5, "cache_write_tokens": 20}
    world.server.play([*answer("ok"), usage(30, 4, prompt_tokens_details=details)])
    await conversation.send("go")

    shown = world.cli("sessions", "show", conversation.status.info.id).stdout

    assert "30 in (5 cached, 20 written to the cache)" in shown
