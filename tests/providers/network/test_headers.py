import httpx2
import pytest

from tests.support.environment import KEY
from tests.support.server import Http
from toolchat.providers.route import Route
from toolchat.providers.transport import RequestSettings

QUERY = "?api-version=2025-01-01&key=a%2Fb"


async def use_every_path(client, base_url):
    await client.send(base_url)
    await client.list_names(base_url)
    async with client.connect(base_url) as transport:
        await transport.look_up("/props")


async def test_the_query_stays_a_query_on_every_path(client, site):
    await use_every_path(client, f"{site.url}/{QUERY}")

    assert site.paths == [f"/v1/chat/completions{QUERY}", f"/v1/models{QUERY}", f"/props{QUERY}"]


async def test_the_address_for_the_record_has_no_secret(client, site):
    async with client.connect(site.url + QUERY) as transport:
        assert transport.url("/a") == f"{site.url}/a?api-version=2025-01-01&key=[masked key]"


async def test_the_apis_and_the_users_headers_reach_every_path(client, site):
    client.settings = RequestSettings(
        api_headers={"version": "1"},
        key_header="x-api-key",
        own_headers={"team": "shop"},
    )

    await use_every_path(client, site.url)

    names = ("version", "x-api-key", "team")
    sent = [[visit.headers[name] for name in names] for visit in site.visits]
    assert sent == [["1", KEY, "shop"]] * 3


@pytest.mark.parametrize("name", ["authorization", "VERSION", "X-Api-Key"])
@pytest.mark.parametrize(("value", "sent"), [("mine", ["mine"]), ("", None)])
async def test_the_users_header_replaces_or_removes_another(client, site, name, value, sent):
    client.settings = RequestSettings(
        api_headers={"version": "1"},
        key_header="x-api-key",
        own_headers={name: value},
    )

    await client.send(site.url)

    assert site.visits[0].headers.get_all(name) == sent


async def test_the_users_betas_join_the_dialects(client, site):
    client.settings = RequestSettings(
        api_headers={"anthropic-beta": "a"},
        own_headers={"Anthropic-Beta": "b"},
    )

    await client.send(site.url)

    assert site.visits[0].headers["anthropic-beta"] == "a,b"


async def test_no_secret_follows_a_redirect_to_another_server(client, site, make_site):
    other = make_site()
    for path in ("/v1/chat/completions", "/v1/models", "/props"):
        site.pages[path] = Http(307, headers={"Location": other.address + path})
    client.settings = RequestSettings(key_header="x-api-key", own_headers={"team": KEY})

    await use_every_path(client, site.url)

    assert [KEY in str(visit.headers) for visit in other.visits] == [False] * 3


@pytest.mark.parametrize(
    ("target", "is_kept"),
    [("https://box.test", True), ("https://box.test:444", False), ("https://other.test", False)],
)
async def test_headers_follow_a_redirect_that_only_adds_tls(target, is_kept):
    route = Route("http://box.test/v1", {}, certificates=None, lists_models=None)
    request = httpx2.Request("POST", target, headers={"team": KEY})

    await route.keep_headers_at_home(request)

    assert ("team" in request.headers) == is_kept


@pytest.mark.parametrize("page", [Http(500), Http(200, "<html>"), Http(200, "[" * 100_000)])
async def test_a_look_up_that_fails_gives_nothing_after_one_try(client, site, page):
    site.pages["/props"] = page

    async with client.connect(site.url) as transport:
        assert await transport.look_up("/props") is None

    assert site.paths == ["/props"]
