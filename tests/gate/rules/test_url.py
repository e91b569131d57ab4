"""Only the tests that name the scripted server fetch anything. The others judge a text."""

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gate.harness import judge, make_call
from tests.support.server import Http
from tests.support.world import approve
from toolchat.gate.rules import url
from toolchat.providers.status_pages import STATUS_PAGES

DOUBTFUL = [
    "https://a.test@b.test",
    "https://a.te\nst",
    "https://[a",
    "https://a.test\\b",
    "a.test",
    "//a.test",
    "https://a%2etest",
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
        ("HTTPS://A.test/*", "https://a.test:443", "run"),
        ("a.test/x", "HTTPS://a.test:443/x", "run"),
        ("a.test/x?q=?", "https://a.test/x?q=1", "run"),
        ("a.test:443", "https://a.test", "run"),
        ("*.a.test/docs/*", "https://b.a.test/docs/1?q=1#top", "run"),
        ("*.a.test/docs/*", "https://other.test/x.a.test/docs/1", "ask"),
        ("*.a.test/docs/*", "https://other.test?.a.test/docs/1", "ask"),
        ("a.test/docs/*", "https://a.test:8443/docs/1", "ask"),
        ("a.test:*/docs/*", "https://a.test:8443/docs/1", "run"),
        ("a.test:8443/docs/*", "https://a.test:8443/docs/1", "run"),
        ("*/docs/*", "https://a.test:8443/docs/1", "run"),
        ("/docs/*", "https://a.test/docs/1", "ask"),
        ("a.test/docs/*", "https://a.test/Docs/1", "ask"),
        ("a.test/docs/*", "https://a.test/docs/../admin", "ask"),
        ("a.test/docs/*", "https://a.test/docs/%2E%2e/admin", "ask"),
        ("a.test/docs/*", "https://a.test/docs/..%252fadmin", "ask"),
        ("a.test/docs/*", "https://a.test/docs/..;/admin", "ask"),
        ("a.test/docs/*", "https://a.test/docs/..\\admin", "ask"),
        ("a.test/*", "https://a.test/docs/%2e%2e/admin", "run"),
        ("a.test/*.html", "https://a.test/admin?.html", "ask"),
        ("a.test/page", "https://a.test/page?data=1", "ask"),
        ("a.test/page?q=*", "https://a.test/page?q=1", "run"),
        ("a.test/page?q=*", "https://a.test/page?data=1", "ask"),
        ("a.test/page?q=*", "https://a.test/other?q=1", "ask"),
        ("a.test/v?", "https://a.test/v2", "run"),
        ("a.test/мир/*", "https://a.test/мир/1", "run"),
        ("a.test/a%20b", "https://a.test/a b", "run"),
        ("https://a.test", "https://a.test", "run"),
        ("https://a.test", "https://a.test/x", "ask"),
        ("https://*", "https://a.test:8443/x", "run"),
        ("bücher.test", "https://xn--bcher-kva.test", "run"),
        ("[::1]:81", "http://[0::1]:81", "run"),
        ("[[]::1]", "http://[::1]:81", "run"),
        ("192.0.*", "http://192.0.2.1", "run"),
        ("192.0.*", "http://192.0.other.test", "ask"),
        ("[::1]", "http://[::2]", "ask"),
        ("domain:a.test", "https://a.test", "ask"),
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


@pytest.mark.parametrize(
    ("pattern", "address", "is_denied"),
    [
        ("a.test/admin*", "https://a.test/docs/../admin", True),
        ("/admin*", "https://a.test/docs/../admin", True),
        ("a.test/Admin", "https://A.test.:8443/ADMIN/users?x", True),
        ("a.test/admin", "https://a.test/admin?x", True),
        ("a.test/admin", "https://a.test//admin", True),
        ("a.test/admin", "https://a.test/%61dmin;x", True),
        ("a.test/admin", "https://a.test/docs/%2e%2e/admin", True),
        ("a.test/admin/**", "https://a.test/admin", True),
        ("a.test/admin/", "https://a.test/admin/%2e%2e/docs", True),
        ("a.test/admin", "https://a.test/administrator", False),
        ("a.test/admin", "https://a.test/docs/admin", False),
        ("a.test/admin", "https://b.test/admin", False),
        ("a.test/a%20b", "https://a.test/a b", True),
        ("a.test/x?drop=*", "https://a.test/x?%64rop=1", True),
        ("a.test/x?a=%20", "https://a.test/x?a=%20", True),
        ("*token=*", "https://a.test/x?token=1", True),
        ("*/private/*", "https://a.test/x/private/1", True),
        ("*/a.pdf", "https://a.test/x/a.pdf", True),
        ("http://*/a.pdf", "http://a.test/x/a.pdf", True),
        ("*.a.test", "https://b.test/x.a.test", False),
        ("https://a.test", "https://a.test/x", True),
        ("http://*", "https://a.test", False),
        ("a.test:80", "http://a.test", True),
        ("a.test:80", "https://a.test", False),
        ("192.0.2.1", "http://3221225985", True),
        ("192.0.2.1", "http://1.2.3.4.5", False),
        ("[:::]", "http://a.test", False),
        ("192.0.2.*", "http://0xc0.0.513", True),
        ("192.0.2.1", "http://[::ffff:192.0.2.1]", True),
        ("bücher.test", "https://BÜCHER.test", True),
        ("domain:a.test", "https://a.test", False),
    ],
)
def test_a_deny_pattern_covers_every_spelling_of_its_addresses(pattern, address, is_denied):
    assert url.denies(pattern, address) == is_denied


pieces = ["x.a.test", "b.test", "/", "/docs/", "/admin", "/..", "/.", "?", "#", "@", ":81", "."]
addresses = st.builds(
    lambda start, rest: "https://" + start + "".join(rest),
    st.sampled_from(["x.a.test", "x.a.test/docs/", "b.test"]),
    st.lists(st.sampled_from(pieces), max_size=5),
)


@given(addresses)
def test_what_a_rule_allows_is_sent_where_the_rule_says(address):
    if url.allows("*.a.test/docs/*", address):
        request = httpx2.Request("GET", address)
        assert request.headers["host"].rstrip(".").endswith(".a.test")
        assert request.url.raw_path.startswith(b"/docs/")


@given(addresses)
def test_what_a_rule_does_not_deny_is_sent_elsewhere(address):
    if not url.denies("x.a.test/admin*", address):
        sent = httpx2.Request("GET", address).url
        assert sent.host.rstrip(".") != "x.a.test" or not sent.raw_path.startswith(b"/admin")


@given(addresses, st.sampled_from(["*.a.test", "x.a.test/docs/*", "https://b.test/*", "*:81"]))
def test_a_pattern_denies_all_that_it_would_allow(address, pattern):
    assert url.denies(pattern, address) or not url.allows(pattern, address)


def fetched_by_tools(world):
    """The same server plays the model, and is asked for its status."""
    return [path for path in world.server.fetched if path not in STATUS_PAGES]


async def fetch(world, path, denied):
    rules = {"allow": ("net.fetch",), "deny": (f"net.fetch({denied})",)}
    conversation = await world.conversation(shipped=True, **rules)
    [result] = await world.turn(conversation, ("net.fetch", {"url": world.server.address + path}))
    return result


@pytest.mark.parametrize("pattern", ["127.0.0.1", "127.0.0.*", "127.0.0.1:*/private/*"])
async def test_a_deny_rule_keeps_an_allowed_fetch_from_the_server(world, pattern):
    result = await fetch(world, "/private/a", denied=pattern)

    assert result.startswith("[error] denied")
    assert fetched_by_tools(world) == []


async def test_a_deny_rule_leaves_other_addresses_alone(world):
    world.server.pages["/public"] = Http(200, "open to all")

    assert await fetch(world, "/public", denied="*/private/*") == "open to all"


async def follow(world, location, approver=None, **rules):
    """Fetch a page that redirects twice, the second time to the location."""
    world.server.pages["/docs/a"] = Http(302, headers={"Location": "/docs/b"})
    world.server.pages["/docs/b"] = Http(302, headers={"Location": location})
    world.server.pages["/docs/c"] = Http(200, "the manual")
    world.server.pages["/admin"] = Http(200, "the controls")
    conversation = await world.conversation(approver, shipped=True, **rules)
    call = ("net.fetch", {"url": f"{world.server.address}/docs/a"})
    [result] = await world.turn(conversation, call)
    return result


@pytest.mark.parametrize("approver", [None, approve])
async def test_a_deny_rule_holds_for_every_redirect(world, approver):
    allow = () if approver else ("net.fetch",)

    result = await follow(world, "../admin", approver, allow=allow, deny=("net.fetch(/admin*)",))

    assert "which was not fetched: denied: rule net.fetch(/admin*)" in result
    assert fetched_by_tools(world) == ["/docs/a", "/docs/b"]


@pytest.mark.parametrize(("location", "told"), [("c", "the manual"), ("/admin", "needs approval")])
async def test_a_redirect_is_followed_unasked_only_within_the_allow_rules(world, location, told):
    assert told in await follow(world, location, allow=("net.fetch(127.0.0.1:*/docs/*)",))


async def test_an_approval_holds_for_redirects_on_its_host(world):
    assert await follow(world, "/admin", approve) == "the controls"


CRAWLER = """
@tool(preview=lambda context: context.check_url("https://a.test"))
def look(url: WebUrl, context: Context): ...

@tool
def crawl(url: WebUrl, onward: str, context: Context):
    context.check_url(onward)
"""


@pytest.mark.parametrize("onward", ["https://b.test", "https://a.test:81", "no address"])
async def test_an_approval_holds_for_no_other_host(world, onward):
    world.plugin("web.py", CRAWLER)
    call = ("web.crawl", {"url": "https://a.test", "onward": onward})

    [result] = await world.turn(await world.conversation(approve), call)

    assert "needs approval" in result


async def test_a_preview_is_permitted_no_address(world):
    world.plugin("web.py", CRAWLER)

    results = await world.turn(await world.conversation(approve), ("web.look", {"url": "a"}))

    assert results == ["[error] a preview may not go to an address"]
