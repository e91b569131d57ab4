"""Only the tests that name the scripted server fetch anything. The others judge a text."""

import pytest

from tests.gate.harness import judge, make_call
from tests.support.server import Http
from toolchat.gate.rules import url

DOUBTFUL = [
    "https://a.test@b.test",
    "https://a.te\nst",
    "https://[a",
    "https://a.test\\b",
    "a.test",
]


@pytest.mark.parametrize(
    ("pattern", "address", "action"),
    [
        ("a.test", "https://a.test/x", "run"),
        ("a.test", "https://A.TEST.:8443/x", "run"),
        ("A.test:80", "http://a.test:80", "run"),
        ("a.test:80", "http://a.test:81", "ask"),
        ("a.test", "https://a.test.b.test", "ask"),
        ("a.test", "https://a.test@b.test", "ask"),
        ("a.test", "https://b.test/a.test", "ask"),
        ("*.a.test", "https://b.test/.a.test", "ask"),
        ("a.test/docs/*", "https://a.test/docs/x", "run"),
        ("a.test/docs/*", "https://a.test/other", "ask"),
        ("https://a.test/*", "https://a.test/x", "run"),
        ("https://a.test/*", "http://a.test/x", "ask"),
    ],
)
def test_an_allow_rule_covers_only_its_own_addresses(world, pattern, address, action):
    call = make_call("net.fetch", urls=[address])

    assert judge(world, call, allow=(f"net.fetch({pattern})",)).action == action


@pytest.mark.parametrize("address", DOUBTFUL)
def test_no_pattern_allows_an_address_whose_host_is_in_doubt(address):
    assert not url.allows("*", address)


@pytest.mark.parametrize("address", DOUBTFUL)
def test_every_pattern_denies_an_address_whose_host_is_in_doubt(world, address):
    call = make_call("net.fetch", urls=[address])

    assert judge(world, call, allow=("net.fetch",), deny=("net.fetch(c.test)",)).action == "deny"


async def fetch(world, path, denied):
    rules = {"allow": ("net.fetch",), "deny": (f"net.fetch({denied})",)}
    conversation = await world.conversation(shipped=True, **rules)
    [result] = await world.turn(conversation, ("net.fetch", {"url": world.server.address + path}))
    return result


@pytest.mark.parametrize("pattern", ["127.0.0.1", "127.0.0.*", "127.0.0.1:*/private/*"])
async def test_a_deny_rule_keeps_an_allowed_fetch_from_the_server(world, pattern):
    result = await fetch(world, "/private/a", denied=pattern)

    assert result.startswith("[error] denied")
    assert world.server.fetched == []


async def test_a_deny_rule_leaves_other_addresses_alone(world):
    world.server.pages["/public"] = Http(200, "open to all")

    assert await fetch(world, "/public", denied="*/private/*") == "open to all"
