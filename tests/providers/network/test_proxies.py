from contextlib import suppress

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.support import refusing_url
from tests.support.network import REMOTE_HOST
from tests.support.server import Http
from toolchat.util.network.certificates import load_certificates
from toolchat.util.network.proxies import choose_proxy
from toolchat.util.network.routing import RoutedTransport

REMOTE = f"http://{REMOTE_HOST}/v1"
SECURE_REMOTE = f"https://{REMOTE_HOST}/v1"
PIECES = ["socks", "http", "://", ":", "/", "@", "[", "]", "::1", "*", ".", ",", " ", "%", "8", "a"]
ODD_TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)


def choose(url, **variables):
    return choose_proxy(httpx2.URL(url), variables)


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST.", "a.localhost", "127.1.2.3", "[::1]", "0.0.0.0", "[::ffff:7f00:1]"],
)
def test_loopback_has_no_proxy(host):
    assert choose(f"http://{host}:8000", HTTP_PROXY="proxy.test") is None


@pytest.mark.parametrize(
    ("variables", "source"),
    [
        ({"HTTPS_PROXY": "a", "ALL_PROXY": "b"}, "HTTPS_PROXY"),
        ({"HTTPS_PROXY": "a", "https_proxy": "b"}, "https_proxy"),
        ({"HTTP_PROXY": "a", "all_proxy": "b"}, "all_proxy"),
        ({"HTTPS_PROXY": "a", "https_proxy": "", "ALL_PROXY": "b"}, "ALL_PROXY"),
        ({"HTTPS_PROXY": "a", "ALL_PROXY": "socks4://unused"}, "HTTPS_PROXY"),
    ],
)
def test_the_most_specific_variable_wins(variables, source):
    assert choose(SECURE_REMOTE, **variables).source == source


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("llm.test", "*", True),
        ("llm.test", " other.test , LLM.test,", True),
        ("llm.test", "other.test llm.test", True),
        ("llm.test", "*.test", True),
        ("llm.test", ".llm.test", True),
        ("llm.test", "http://llm.test/", True),
        ("llm.test", "llm.test:80", True),
        ("llm.test", "llm.test:8000", False),
        ("llm.test", "m.test", False),
        ("llm.test", ".,[::1,::1/999,<local>", False),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "2.7,2001:db8::/32", False),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1]:81", "[2001:db8::1]:81", True),
        ("localhost.test", "localhost", False),
    ],
)
def test_no_proxy_is_read_as_people_write_it(host, no_proxy, is_direct):
    proxy = choose(f"http://{host}", ALL_PROXY="proxy.test", NO_PROXY=no_proxy)

    assert (proxy is None) == is_direct


@given(ODD_TEXT, ODD_TEXT)
def test_any_variable_gives_a_usable_proxy_or_is_refused(value, no_proxy):
    with suppress(httpx2.ProxyError):
        proxy = choose(REMOTE, ALL_PROXY=value, NO_PROXY=no_proxy)

        assert proxy is None or httpx2.Proxy(proxy.url).url.host


@pytest.mark.parametrize("value", ["http://{}", "socks://{}/", "socks4://{}", "http://[{}"])
async def test_a_local_server_is_reached_directly(client, site, proxy, value):
    client.variables["ALL_PROXY"] = value.format(proxy.host)

    assert "ok" in await client.send(site.url)
    assert proxy.asked == []


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h", "SOCKS5"])
async def test_a_remote_server_is_reached_through_socks(client, proxy, scheme):
    client.variables["all_proxy"] = f"{scheme}://{proxy.host}/"

    assert "ok" in await client.send(REMOTE)
    assert proxy.asked == [f"SOCKS {REMOTE_HOST}"]


async def test_a_proxy_needs_no_scheme(client, proxy):
    client.variables["HTTP_PROXY"] = proxy.host

    assert await client.list_names(REMOTE) == ["mock"]
    assert proxy.asked == [f"GET {REMOTE}/models"]


async def test_tls_goes_through_a_tunnel(client, proxy, make_site, authority, authority_file):
    proxy.site = make_site(authority.issue_cert(REMOTE_HOST))
    client.variables |= {"HTTPS_PROXY": proxy.host, "SSL_CERT_FILE": authority_file}

    assert "ok" in await client.send(SECURE_REMOTE)
    assert proxy.asked == [f"CONNECT {REMOTE_HOST}:443"]


def test_a_blocking_client_takes_the_same_route(proxy):
    transport = RoutedTransport({"ALL_PROXY": f"socks://{proxy.host}"}, load_certificates({}))

    with httpx2.Client(transport=transport) as blocking:
        assert blocking.get(f"{REMOTE}/models").status_code == 200


@pytest.mark.parametrize("value", ["socks4://me:secret@a", "http://me:secret@a:port", "http://"])
async def test_a_mistyped_proxy_is_named_without_being_shown(client, value):
    client.variables["ALL_PROXY"] = value

    told = await client.fail(REMOTE)

    assert told.startswith("ALL_PROXY holds no proxy")
    assert "secret" not in told


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_is_blamed_at_once(client, scheme):
    with refusing_url() as url:
        host = httpx2.URL(url).netloc.decode()
        client.variables["https_proxy"] = f"{scheme}://me:secret@{host}"

        told = await client.fail(SECURE_REMOTE)

    assert told.startswith(f"There is no connection through the proxy {host} in https_proxy")
    assert "secret" not in told
    assert client.notices == []


@pytest.mark.parametrize("url", [REMOTE, SECURE_REMOTE])
@pytest.mark.parametrize("refusal", ["403 Forbidden", "407 Proxy Authentication Required"])
async def test_a_proxy_that_refuses_is_blamed_and_not_the_key(client, proxy, url, refusal):
    client.variables["ALL_PROXY"] = proxy.host
    proxy.refusal = refusal

    told = await client.fail(url)

    assert f"the proxy {proxy.host} in ALL_PROXY" in told
    assert "Give a key" not in told
    assert len(proxy.asked) == 1


async def test_a_proxy_that_refuses_a_given_password_does_not_ask_for_one(client, proxy):
    client.variables["ALL_PROXY"] = f"http://ada:wrong@{proxy.host}"
    proxy.refusal = "407 Proxy Authentication Required"

    assert "refused its name or password" in await client.fail(REMOTE)


async def test_the_servers_own_refusal_is_not_blamed_on_the_proxy(client, site, proxy):
    client.variables["ALL_PROXY"] = proxy.host
    site.pages["/v1/chat/completions"] = Http(403, {"error": "Invalid API key"})

    assert await client.fail(REMOTE) == "The server answered 403: Invalid API key. Give a key."


async def test_a_firewalls_page_is_not_blamed_on_the_key(client, site):
    site.pages["/v1/chat/completions"] = Http(403, "<html><title>Just a moment...</title></html>")

    explanation = await client.fail(site.url)

    assert "a firewall or gateway" in explanation
    assert "key" not in explanation
