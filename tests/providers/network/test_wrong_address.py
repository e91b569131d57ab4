import pytest

from tests.support.network import MODELS, OK, REMOTE_HOST
from tests.support.server import Http, refusal
from toolchat.core.errors import ToolchatError

CHAT = "/v1/chat/completions"
EXPRESS = "<!DOCTYPE html><title>Error</title><pre>Cannot POST /chat/completions</pre>"
WRONG_PAGES = [
    Http(404),
    Http(404, "404 page not found"),
    Http(404, {"detail": "Not Found"}),
    Http(404, EXPRESS),
    Http(405, {"detail": "Method Not Allowed"}),
    refusal(404, "File Not Found"),
    refusal(404, "Nothing here"),
    refusal(404, "Invalid URL (POST /chat/completions)"),
    refusal(404, "Unknown request URL: POST /chat/completions. Please check the URL for typos"),
    Http(200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}),
    Http(200, "\n<!doctype html><html><title>Open WebUI</title>"),
]


def redirect(status, location):
    return Http(status, headers={"Location": location})


@pytest.mark.parametrize("page", WRONG_PAGES)
async def test_a_missing_v1_leads_to_the_right_base_url(client, site, page):
    site.fallback = page

    assert f"the API is at {site.url}." in await client.fail(site.address)
    assert client.notices == []


@pytest.mark.parametrize("path", ["/v1/v1", "/v1/chat/completions", "/api", "/api/chat"])
async def test_a_doubled_or_foreign_path_leads_to_the_right_base_url(client, site, path):
    assert f"the API is at {site.url}." in await client.fail(site.address + path)


async def test_a_list_without_v1_does_not_hide_that_v1_is_missing(client, site):
    site.pages["/models"] = MODELS

    assert f"the API is at {site.url}." in await client.fail(site.address, "/messages")


async def test_a_server_with_no_list_still_gets_a_guess(client, site):
    site.pages = {}

    assert f"It may be {site.url}." in await client.fail(site.address)


async def test_an_api_that_the_server_lacks_leads_to_the_option(client, site):
    assert "has no /responses. Choose another API" in await client.fail(site.url, "/responses")


async def test_azure_without_its_version_is_told_so(client, site):
    site.fallback = refusal(404, "Resource not found")

    assert "?api-version=" in await client.fail(f"{site.address}/openai/deployments/team")


@pytest.mark.parametrize("message", ["model 'mock' not found", "Not found: model mock", "model: m"])
async def test_a_missing_model_is_not_blamed_on_the_base_url(client, site, message):
    site.pages[CHAT] = refusal(404, message)

    assert "Check that the model 'mock' is served" in await client.fail(site.url)
    assert site.paths == [CHAT]


async def test_another_error_after_a_200_is_left_to_the_dialect(client, site):
    site.pages[CHAT] = Http(200, {"error": "The model has crashed"})

    assert await client.send(site.url) == '{"error": "The model has crashed"}'


@pytest.mark.parametrize("page", [Http(404), Http(200, "<html>")])
async def test_a_list_of_models_leads_to_the_right_base_url_too(client, site, page):
    site.fallback = page

    with pytest.raises(ToolchatError, match=f"the API is at {site.url}"):
        await client.list_names(site.address)


async def test_a_gateway_that_wants_tls_leads_to_https(client, site):
    site.pages[CHAT] = Http(400, "Client sent an HTTP request to an HTTPS server.")

    assert f"the base URL is https://{site.host}/v1." in await client.fail(site.url)


async def test_an_unknown_name_is_not_retried(client):
    told = await client.fail(f"https://{REMOTE_HOST}/v1")

    assert told.startswith(f"The name {REMOTE_HOST} is not found")
    assert client.notices == []


@pytest.mark.parametrize("status", [301, 302])
async def test_a_redirect_that_would_drop_the_body_names_the_new_base_url(client, site, status):
    site.pages["/old/chat/completions"] = redirect(status, CHAT)

    assert f"redirects to {site.url}." in await client.fail(f"{site.address}/old")


@pytest.mark.parametrize("status", [302, 303, 307])
async def test_a_redirect_to_a_sign_in_page_is_named(client, site, status):
    site.pages[CHAT] = redirect(status, "/login?state=secret")
    site.pages["/login"] = Http(200, "<html>Sign in")

    assert f"redirected to {site.address}/login, which is not" in await client.fail(site.url)


async def test_a_redirect_that_keeps_the_body_is_followed(client, site):
    site.pages = {CHAT: redirect(307, "/new"), "/new": OK}

    assert "ok" in await client.send(site.url)


async def test_a_key_that_a_redirect_has_cost_is_not_blamed(client, site, make_site):
    other = make_site()
    site.pages[CHAT] = redirect(308, other.address + CHAT)
    other.pages[CHAT] = refusal(401, "No key")

    assert f"redirects to {other.url}." in await client.fail(site.url)


async def test_a_redirect_to_an_impossible_port_is_named(client, site):
    site.pages[CHAT] = redirect(307, "http://127.0.0.1:99999/v1")

    assert "port 99999" in await client.fail(site.url)


async def test_a_circle_of_redirects_is_not_retried(client, site):
    site.pages[CHAT] = redirect(307, CHAT)

    assert "redirects in a circle" in await client.fail(site.url)
    assert client.notices == []
