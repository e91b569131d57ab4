"""Bodies that are sent outside any session."""

import asyncio
import json

import pytest

from tests.support.server import Server, answer, asking, blocks, refusal, text_block
from toolchat.config.server import ServerChoice
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.dialects import DIALECTS
from toolchat.sessions.trace import Trace

CHAT = DIALECTS["chat"]
BODY = {"model": "theirs", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
KEY = "sk-a-key-that-is-long-enough"


@pytest.fixture
async def open_sender(world):
    senders = []

    async def open_one(choice=None, **options):
        conversation = await world.conversation(**options)
        senders.append(conversation.model.open_trials(choice))
        return senders[-1]

    yield open_one
    for sender in senders:
        await sender.close()


async def test_the_body_is_sent_as_it_is_and_can_be_rebuilt_from_the_records(world, open_sender):
    world.server.play(answer("Hello"))
    trial = await (await open_sender()).send(CHAT, BODY)
    trace = Trace(trial.records)
    assert world.server.last == BODY
    assert json.loads(trace.body(trace.requests[0])) == BODY
    assert trial.reply.text == "Hello"


async def test_a_call_in_a_trial_does_not_run_and_no_session_is_stored(world, open_sender):
    world.server.play(asking(("lab__note", {"text": "a"})))
    trial = await (await open_sender()).send(CHAT, BODY, first_call=7, is_literal=False)
    assert [(call.number, call.tool) for call in trial.reply.calls] == [(7, "lab.note")]
    assert world.runs == []
    assert await world.workspace.sessions.list_sessions() == []


async def test_a_trial_leaves_out_the_tools_that_the_provider_would_run(world, open_sender):
    own = {"type": "function", "name": "get", "parameters": {"type": "object"}}
    remote = {"type": "mcp", "server_label": "crm", "server_url": "https://crm.example/mcp"}
    body = {"model": "m", "input": "Hi", "tools": [remote, own]}
    await (await open_sender()).send(DIALECTS["responses"], body)
    assert world.server.last["tools"] == [own]


async def test_without_retries_an_outage_costs_one_request(world, open_sender):
    world.server.fallback = refusal(503, "busy")
    trial = await (await open_sender()).send(CHAT, BODY, retries=False)
    assert trial.refusal.status == 503
    assert len(world.server.bodies) == 1


async def test_an_error_before_the_model_begins_is_a_refusal(world, open_sender):
    world.server.play([{"error": {"message": "bad grammar", "code": 400}}])
    trial = await (await open_sender()).send(CHAT, BODY)
    assert trial.refusal.message == "bad grammar"


async def test_a_key_that_a_refusal_repeats_is_masked(world, open_sender):
    world.variables["TOOLCHAT_API_KEY"] = KEY
    world.server.play(refusal(400, f"no luck with {KEY}"))
    trial = await (await open_sender()).send(CHAT, BODY)
    assert KEY not in f"{trial.refusal} {trial.refusal.body} {trial.records}"


async def test_the_launchs_key_does_not_go_to_another_server(world, open_sender):
    world.variables["TOOLCHAT_API_KEY"] = KEY
    other = Server()
    try:
        await (await open_sender(ServerChoice(base_url=other.url))).send(CHAT, BODY)
    finally:
        other.close()
    assert KEY not in str(other.headers[0])


async def test_a_body_of_another_api_gets_that_apis_headers(world, open_sender):
    world.server.play(blocks(text_block("Hello")))
    trial = await (await open_sender()).send(DIALECTS["messages"], BODY | {"max_tokens": 9})
    assert trial.reply.text == "Hello"
    assert "anthropic-version" in world.server.headers[0]


async def test_nothing_goes_to_a_provider_that_lacks_the_api(open_sender):
    sender = await open_sender(ServerChoice(profile="openai"))
    sender._connect = None  # Were the check missing, nothing could leave the machine.
    with pytest.raises(ConfigError, match="Nothing was sent"):
        await sender.send(DIALECTS["messages"], BODY)


async def test_trials_at_once_keep_their_events_apart(world, open_sender):
    world.server.fallback = lambda body: answer(body["model"])
    sender = await open_sender()
    heard = {name: [] for name in "abc"}
    await asyncio.gather(*(sender.send(CHAT, BODY | {"model": n}, heard[n].append) for n in heard))
    for name, events in heard.items():
        assert [event.text for event in events if isinstance(event, ev.TextDelta)] == [name]


@pytest.mark.parametrize(("chosen", "sent"), [(None, "theirs"), ("mine", "mine")])
async def test_a_body_keeps_its_model_unless_one_is_chosen(open_sender, chosen, sent):
    assert (await open_sender(model=chosen)).prepare(CHAT, BODY)["model"] == sent


async def test_a_picture_is_not_priced_as_text(open_sender):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 10**6}}
    body = BODY | {"messages": [{"role": "user", "content": [picture]}]}
    assert (await open_sender()).estimate_cost(body, 0).input < 2000
