"""A key reaches no request body, event or file."""

import pytest

from tests.engine.support import NO_TOOLS, say
from tests.sessions.scripts import stored_text
from tests.support.environment import KEY
from tests.support.server import answer, refusal
from toolchat.core import events as ev
from toolchat.providers.credentials import Slot
from toolchat.util.masking import MASK


@pytest.mark.parametrize("api", ["chat", "responses", "text"])
async def test_a_key_in_the_workspaces_instructions_is_masked_in_the_request(world, api):
    # The system prompt is masked nowhere but in the body.
    world.write("AGENTS.md", f"Deploy with {KEY}.")
    conversation = await world.conversation(api=api, **NO_TOOLS)

    await conversation.send("go")

    assert "Deploy with [masked key]." in world.server.bodies[0]


@pytest.mark.parametrize("table", ["events", "words"])
async def test_a_key_that_the_model_says_is_masked_in_the_store(world, table):
    # A reply is the one text that nothing masks on its way to the store.
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(answer(f"It is {KEY}.", size=1000))

    await conversation.send("go")

    stored = stored_text(world.workspace.sessions, table)
    assert KEY not in stored
    assert "is [masked key]." in stored


async def test_a_key_from_the_keyring_is_masked_in_the_first_message_and_its_files(world):
    del world.variables["TOOLCHAT_API_KEY"]
    world.keyring.write(Slot(f"generic@{world.server.address}", ""), KEY)
    conversation = await world.conversation(**NO_TOOLS)

    attachment = ev.NoteAdded(f"It has {KEY}", [ev.Media("image/png", "ZG90", KEY)], KEY)
    await conversation.send(f"Use {KEY}", [attachment])

    assert world.events[:2] == [
        ev.NoteAdded(f"It has {MASK}", [ev.Media("image/png", "ZG90", MASK)], MASK),
        ev.TurnStarted("Use [masked key]"),
    ]


async def test_a_key_that_a_refusal_repeats_is_masked(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(401, f"{KEY} is wrong"))

    ended = await conversation.send("go")

    assert "[masked key] is wrong" in ended.message
    assert "[masked key] is wrong" in world.events_of(ev.ReplyEnded)[0].problem


async def test_a_key_in_a_typed_call_is_masked(world):
    conversation = await world.conversation(**NO_TOOLS)

    await conversation.call("no.such", f'{{"text": "{KEY}"}}')
    conversation.share_last_call()

    assert KEY not in repr(world.events)


async def test_half_a_surrogate_pair_in_a_message_is_replaced(world):
    await say(world, await world.conversation(**NO_TOOLS), "caf\udce9")

    assert world.events_of(ev.TurnStarted) == [ev.TurnStarted("caf\ufffd")]


async def test_a_front_end_can_mask_its_own_text(world):
    workspace = await world.open(**NO_TOOLS)

    assert workspace.mask(f"a {KEY}") == "a [masked key]"
