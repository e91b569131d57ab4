"""A keyring that asks for its password is waited for, unless the server may need no key."""

import asyncio

import pytest

from tests.engine.support import NO_TOOLS, notices, say
from tests.support.keyrings import LockedKeyring
from tests.support.server import answer, refusal
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS
from toolchat.providers import system_keyring
from toolchat.providers.credentials import Keyring

STORED = "stored-key-0123456789"


@pytest.fixture
def backend(world, monkeypatch):
    monkeypatch.setattr(system_keyring, "READ_SECONDS", 0.01)
    del world.variables["TOOLCHAT_API_KEY"]
    locked = LockedKeyring(STORED)
    world.keyring = Keyring(locked)
    yield locked
    locked.unlock()


async def start_waiting_turn(world, conversation, text="go"):
    turn = asyncio.create_task(conversation.send(text))
    await until(lambda: any("for the system keyring" in each for each in notices(world)))
    return turn


async def conversation_with_provider(world):
    world.configure(
        f'[profiles.shop]\nbase_url = "{world.server.url}"\nmodel = "m"\nkey_env = "SHOP_KEY"'
    )
    return await world.conversation(profile="shop", **NO_TOOLS)


async def test_a_providers_key_is_used_and_masked_once_the_keyring_is_unlocked(world, backend):
    conversation = await conversation_with_provider(world)
    world.server.play(answer("ok"))
    turn = await start_waiting_turn(world, conversation, f"use {STORED}")

    backend.unlock()
    await turn

    assert [each["Authorization"] for each in world.server.headers] == [f"Bearer {STORED}"]
    assert STORED not in repr(world.events)


async def test_a_stop_does_not_wait_for_the_prompt_and_the_next_turn_shares_it(world, backend):
    conversation = await conversation_with_provider(world)
    turn = await start_waiting_turn(world, conversation)

    turn.cancel()
    await until(turn.done)
    backend.unlock()
    await say(world, conversation)

    assert world.server.headers[-1]["Authorization"] == f"Bearer {STORED}"
    assert backend.reads == 1


async def test_a_stop_during_the_prompt_keeps_nothing_that_could_hold_the_key(world, backend):
    conversation = await conversation_with_provider(world)
    turn = asyncio.create_task(conversation.send(f"use {STORED}", [ev.NoteAdded(STORED)]))
    await until(lambda: notices(world))

    turn.cancel()
    await until(turn.done)

    assert STORED not in repr(world.events)
    assert "not kept" in world.events_of(ev.TurnStarted)[0].text


async def test_a_local_server_without_a_key_does_not_wait(world, backend):
    conversation = await world.conversation(**NO_TOOLS)

    ended = await say(world, conversation)

    assert ended.outcome == "done"
    assert notices(world) == []


async def test_a_local_server_that_wants_a_key_gets_it_in_the_same_turn(world, backend):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(401, "no key"), answer("ok"))
    turn = await start_waiting_turn(world, conversation)

    backend.unlock()

    assert await turn == ev.TurnEnded("done")
    assert world.server.headers[-1]["Authorization"] == f"Bearer {STORED}"


async def test_a_late_key_that_is_refused_too_ends_the_turn(world, backend):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(401, "no key"), refusal(401, "wrong key"))
    turn = await start_waiting_turn(world, conversation)

    backend.unlock()

    assert "Key used: the keyring" in (await turn).message


async def test_a_trial_after_a_refusal_has_the_key_of_a_keyring_unlocked_since(world, backend):
    sender = (await world.conversation(**NO_TOOLS)).model.open_trials()
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    world.server.play(refusal(401, "no key"), refusal(401, "no key"), answer("ok"))
    refused = await asyncio.gather(*(sender.send(DIALECTS["chat"], body) for _ in range(2)))

    backend.unlock()
    await until(lambda: world.workspace.mask(STORED) != STORED)
    await sender.send(DIALECTS["chat"], body)
    await sender.close()

    assert all("keyring has not answered" in trial.advice for trial in refused)
    assert world.server.headers[-1].get("Authorization") == f"Bearer {STORED}"
    assert backend.reads == 1  # The user is asked for the password once.
