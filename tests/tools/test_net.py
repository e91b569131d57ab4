from contextlib import closing

import httpx2
import pytest

from tests.providers.support import refusing_url
from tests.support.server import Http, Server
from toolchat import File, Image, ToolError
from tools import net


def fetch(server, page):
    server.pages["/page"] = page
    return net.fetch(f"{server.address}/page")


def page_of(media_type, body):
    return Http(200, body, {"Content-Type": media_type})


def redirect_to(location):
    return Http(302, headers={"Location": location})


def test_html_becomes_markdown_without_its_scripts(server):
    page = page_of("text/html; charset=utf-8", "<h1>Привет</h1><script>x()</script><b>hi</b>")

    assert fetch(server, page) == "# Привет\n\n**hi**"


@pytest.mark.parametrize(
    ("media_type", "result"),
    [
        ("text/plain", "<b>"),
        ("Image/PNG", Image(b"<b>", "image/png")),
        ("application/pdf", File(b"<b>", "application/pdf", "page.pdf")),
    ],
)
def test_other_content_comes_as_it_is(server, media_type, result):
    assert fetch(server, page_of(media_type, "<b>")) == result


def test_a_redirect_on_the_same_host_is_followed(server):
    server.pages["/moved"] = Http(200, "here")

    assert fetch(server, redirect_to("/moved")) == "here"


def test_a_redirect_to_another_host_is_handed_back_to_the_gate(server):
    with closing(Server()) as other:
        with pytest.raises(ToolError, match=f"to follow, fetch {other.address}/page"):
            fetch(server, redirect_to(f"{other.address}/page"))

        assert other.fetched == []


@pytest.mark.parametrize(
    ("scheme", "target_scheme", "is_followed"),
    [("http", "https", True), ("https", "https", True), ("https", "http", False)],
)
def test_a_redirect_may_gain_tls_but_not_lose_it(scheme, target_scheme, is_followed):
    address = httpx2.URL(f"{scheme}://shop.test/a")
    target = httpx2.URL(f"{target_scheme}://shop.test/b")

    assert net._is_same_site(address, target) == is_followed


@pytest.mark.parametrize(
    ("page", "told"),
    [
        (redirect_to("/page"), "it redirects more than 5 times"),
        (Http(404), "the server answered 404 Not Found"),
        (Http(200, "x" * 5_100_000), "the page is past the limit of 5 MB"),
        (page_of("application/zip", "PK\0"), "it is application/zip, not text"),
    ],
)
def test_what_cannot_be_fetched_says_why(server, page, told):
    with pytest.raises(ToolError, match=told):
        fetch(server, page)


@pytest.mark.parametrize("url", ["file:///nowhere", "http:///no-host", "no-scheme"])
def test_only_web_addresses_are_fetched(url):
    with pytest.raises(ToolError, match="give an http:// or https:// address"):
        net.fetch(url)


def test_an_address_with_a_user_name_is_refused(server):
    with pytest.raises(ToolError, match="with no user name in it"):
        net.fetch(server.address.replace("//", "//shop.test@"))


def test_a_server_that_is_not_running_is_an_error():
    with refusing_url() as url, pytest.raises(ToolError, match="it could not be fetched"):
        net.fetch(url)


def test_a_site_is_told_who_asks_even_after_a_redirect(server, user_agents):
    server.pages["/moved"] = Http(200, "here")

    fetch(server, redirect_to("/moved"))

    assert [agent.split("/")[0] for agent in user_agents] == ["toolchat", "toolchat"]


def test_a_page_on_this_machine_is_fetched_past_the_proxy(server, monkeypatch):
    with refusing_url() as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")

        assert fetch(server, Http(200, "here")) == "here"
