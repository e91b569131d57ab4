"""A key is kept until there is a reason to take another, and is masked from the first message."""

import asyncio
import threading
from dataclasses import replace

import pytest

from tests.engine.support import NO_TOOLS, say
from tests.support.server import Server, answer, refusal
from tests.support.waiting import until
from tests.support.world import MemoryKeyring
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS
from toolchat.providers.credentials import Keyring, Slot

CHAT = DIALECTS["chat"]
STORED = "stored-key-0123456789"
PASTED = "pasted-key-0123456789"


@pytest.fixture
def backend(world):
    del world.variables["TOOLCHAT_API_KEY"]
    memory = MemoryKeyring()
    world.keyring = Keyring(memory)
    world.keyring.write(Slot(f"generic@{world.server.address}", ""), STORED)
    return memory


@pytest.fixture
async def conversation(world, backend):
    return await world.conversation(**NO_TOOLS)


async def key_after(world, conversation, reply):
    world.server.play(reply)
    await conversation.send("go")
    await say(world, conversation)
    return world.server.headers[-1]["Authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize(
    ("reply", "key"),
    [(refusal(403, "Your input was flagged"), PASTED), (refusal(401, "no"), STORED)],
)
async def test_a_pasted_key_gives_way_only_if_it_is_refused(world, conversation, reply, key):
    await conversation.model.switch(conversation.model.choice, PASTED)

    assert await key_after(world, conversation, reply) == key


@pytest.mark.parametrize("status", [401, 403])
async def test_a_stored_key_outlasts_a_keyring_that_locks(world, backend, conversation, status):
    await conversation.model.connect()
    backend.get_password = lambda *_: 1 / 0

    assert await key_after(world, conversation, refusal(status, "no")) == STORED


async def test_a_pasted_key_outlasts_a_visit_to_another_server_and_stays_home(world, conversation):
    model = conversation.model
    home = model.choice
    await model.switch(home, PASTED)
    other = Server()
    await model.switch(replace(home, base_url=other.url))
    await conversation.send("go")
    other.close()

    await model.switch(home)
    await say(world, conversation)

    assert other.headers[0]["Authorization"] is None
    assert world.server.headers[-1]["Authorization"] == f"Bearer {PASTED}"


async def test_a_stop_during_the_look_up_leaves_no_key_in_the_message(world, backend, conversation):
    asked = threading.Event()
    may_answer = threading.Event()

    def answer_slowly(*_):
        asked.set()
        may_answer.wait()
        return STORED

    backend.get_password = answer_slowly
    attachment = ev.NoteAdded(f"a file with {STORED}")
    turn = asyncio.create_task(conversation.send(f"use {STORED}", [attachment]))
    await until(asked.is_set)

    turn.cancel()
    await asyncio.sleep(0)
    may_answer.set()
    await asyncio.wait([turn])

    assert world.events_of(ev.TurnStarted) == [ev.TurnStarted("use [masked key]")]
    assert STORED not in repr(world.events)


async def test_a_stored_key_is_masked_in_a_call_typed_before_any_turn(world, conversation):
    await conversation.call("no.such", f'{{"text": "{STORED}"}}')

    assert STORED not in repr(world.events)


async def test_a_trial_whose_key_is_refused_spares_the_others(world, conversation):
    sender = conversation.model.open_trials()
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    was_refused = threading.Event()

    def reply(sent):
        if sent["model"] == "refused":
            return refusal(401, "no")
        was_refused.wait(10)
        return answer("Hello")

    world.server.fallback = reply
    slow = asyncio.create_task(sender.send(CHAT, body))
    await until(lambda: world.server.headers)
    world.keyring.write(Slot(f"generic@{world.server.address}", ""), PASTED)
    await sender.send(CHAT, body | {"model": "refused"})
    was_refused.set()

    assert (await slow).reply.text == "Hello"
    await sender.send(CHAT, body)
    await sender.close()
    assert world.server.headers[-1]["Authorization"] == f"Bearer {PASTED}"
