"""Every key of the config that release 0.1.0 read must keep its meaning."""

import tomllib
from dataclasses import asdict

import pytest

from tests.releases.shop import SHOP_KEY, read_text
from tests.support.server import answer, items, message_item


def leaves(table, path=()):
    """Give each value in nested tables with the keys that lead to it."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value


def test_every_key_is_read_as_it_was_written(shop, world):
    written = dict(leaves(tomllib.loads(shop.relocate(read_text("config.toml")))))

    read = dict(leaves(asdict(world.settings().config)))

    assert {path: read.get(path) for path in written} == written


async def test_the_default_profile_gives_the_server_the_model_and_the_key(shop, server):
    server.play(answer("ok"))
    conversation = await shop.conversation()

    await conversation.send("go")

    assert server.last["model"] == "clerk"
    assert server.headers[-1]["Authorization"] == f"Bearer {SHOP_KEY}"


async def test_a_profiles_keys_shape_the_request(shop, server):
    server.play(items(message_item("ok")))
    conversation = await shop.conversation(profile="full")

    await conversation.send("go")

    assert server.last["model"] == "clerk-large"
    assert server.last["reasoning"]["effort"] == "low"
    assert server.last["parallel_tool_calls"] is False
    assert server.last["temperature"] == 0.5


def test_a_models_override_applies_to_the_models_that_match(shop, world):
    settings = world.settings(profile="full", model="tiny-1")

    assert settings.server.profile.api == "text"


@pytest.mark.parametrize(
    ("tool", "arguments", "state"),
    [
        ("shop.plan", '{"command": "git status -s"}', "done"),
        ("shop.plan", '{"command": "git push"}', "denied"),
        ("shop.bookmark", '{"url": "https://www.shop.example/a"}', "done"),
        ("shop.bookmark", '{"url": "https://rival.example/a"}', "denied"),
    ],
)
async def test_an_allow_rule_covers_what_it_did(shop, tool, arguments, state):
    conversation = await shop.conversation()

    ended = await conversation.call(tool, arguments)

    assert ended.state == state


async def test_the_deny_rule_wins(shop):
    conversation = await shop.conversation(allow=("shop.write",))

    ended = await conversation.call("shop.write", '{"path": "ledger/2026/a", "text": ""}')

    assert ended.state == "denied"
    assert "shop.write(ledger/**)" in ended.shown


async def test_disabled_servers_are_not_started(shop, world):
    await shop.conversation()

    await world.workspace.tools.load_all()

    assert {namespace.name for namespace in world.workspace.tools.namespaces} == {"shop", "stock"}
