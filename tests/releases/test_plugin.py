"""The plugin of release 0.1.0 must be described to the model, and answer it, as it was then."""

import json

import pytest

from tests.releases.shop import read_json
from tests.support.server import answer, items, message_item

DEFINITIONS = read_json("definitions.json")


@pytest.mark.parametrize(
    ("name", "reply"),
    [("chat", answer("ok")), ("strict", answer("ok")), ("responses", items(message_item("ok")))],
)
def test_the_same_definitions_are_sent(shop, world, name, reply):
    world.server.play(reply)

    world.cli("run", "go", "--no-builtin", *DEFINITIONS[name]["options"])

    # The order of the keys counts too, since a provider caches a prompt by its bytes.
    assert json.dumps(world.server.last["tools"]) == json.dumps(DEFINITIONS[name]["tools"])


async def test_the_model_is_told_the_same_results(shop, world):
    conversation = await shop.conversation(allow=("shop.refund",))

    results = await world.turn(
        conversation,
        ("shop.find", {"email": "ada@shop.example"}),
        ("shop.find", {"email": "nobody"}),
        ("shop.article", {"input": "AB-12"}),
        ("shop.total", {"input": "1+22"}),
        ("shop.shout", {"input": "hey"}),
        ("shop.refund", {"order": {"number": 7}, "amount": 5}),
    )

    assert results == [
        '{"email":"ada@shop.example","name":"Zoë 京","status":"active"}',
        "[error] that is not an address",
        "valid AB-12",
        "23",
        "HEY",
        "refunded 5.0 for order 7",
    ]


async def test_its_context_has_the_settings_the_secret_and_the_limit(shop):
    conversation = await shop.conversation()

    ended = await conversation.call("shop.about", "{}")

    context = json.loads(ended.result)
    assert context["region"] == "north"
    assert context["token_length"] == len("a-secret-token")
    assert context["page"] == 600
    assert context["hides_env"]
