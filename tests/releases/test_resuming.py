"""A session of release 0.1.0 must go on with the history that the release would have sent."""

import pytest

from tests.releases.shop import read_json
from tests.support.server import answer, items, message_item

RESUMED = read_json("resumed.json")


def as_keywords(words):
    names = [word.removeprefix("--") for word in words[::2]]
    return dict(zip(names, words[1::2], strict=True))


async def resume(shop, session):
    shop.copy_store()
    conversation = await shop.conversation(**as_keywords(session["options"]))
    await conversation.open_session(await shop.world.workspace.sessions.find(session["id"]))
    await conversation.send("Still there?")


@pytest.mark.parametrize("name", ["chat", "trimmed", "text", "undo", "fork", "killed"])
async def test_the_same_messages_are_sent(shop, server, name):
    server.play(answer("Yes."))

    await resume(shop, RESUMED[name])

    system, *history = server.last["messages"]
    assert system["role"] == "system"
    assert history == RESUMED[name]["history"]


async def test_the_same_items_are_sent_to_responses(shop, server):
    server.play(items(message_item("Yes.")))

    await resume(shop, RESUMED["responses"])

    assert server.last["input"] == RESUMED["responses"]["history"]


async def test_a_tool_that_was_searched_for_is_still_loaded(shop, server):
    server.play(answer("Yes."))

    await resume(shop, RESUMED["chat"])

    assert "shop__invoice" in server.offered()


async def test_another_model_gets_what_the_release_trimmed(shop, server):
    server.play(answer("Yes."))

    await resume(shop, RESUMED["trimmed"] | {"options": ["--model", "larger"]})

    assert server.last["messages"][1]["content"] == "List the goods."
