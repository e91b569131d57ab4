import pytest

from tests.support.server import Http
from toolchat.core.errors import ToolchatError
from toolchat.providers.model_list import read_models


def page_of(*names, has_more=False):
    entries = [{"id": name} for name in names]
    return {"data": entries, "has_more": has_more, "last_id": names[-1]}


async def test_every_page_is_read(client, site):
    site.pages = {
        "/v1/models?v=1": Http(200, page_of("c", "b/1", has_more=True)),
        "/v1/models?v=1&after_id=b%2F1": Http(200, page_of("a")),
    }

    assert await client.list_names(f"{site.url}?v=1") == ["a", "b/1", "c"]


async def test_a_page_that_comes_again_ends_the_list(client, site):
    site.pages["/v1/models"] = Http(200, page_of("a", has_more=True))

    assert await client.list_names(site.url) == ["a"]


async def test_an_endless_list_is_refused():
    async def get_another_page(path):
        return page_of(str(next(ids)), has_more=True)

    ids = iter(range(1, 100))

    with pytest.raises(ToolchatError, match="over 50 pages"):
        await read_models(get_another_page)


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ({"id": "models/gemini-2.5-flash"}, "gemini-2.5-flash"),
        ({"id": "models/gemma-3-27b-it", "owned_by": "google"}, "gemma-3-27b-it"),
        ({"id": "models/gemma.gguf", "owned_by": "llamacpp"}, "models/gemma.gguf"),
    ],
)
async def test_only_googles_models_lose_their_prefix(client, site, entry, name):
    site.pages["/v1/models"] = Http(200, {"data": [entry]})

    assert await client.list_names(site.url) == [name]


async def test_a_bare_list_is_read(client, site):
    site.pages["/v1/models"] = Http(200, [{"id": "a"}])

    assert await client.list_names(site.url) == ["a"]


@pytest.mark.parametrize("pricing", [{"prompt": None}, {"prompt": "$1"}, [{"input": 1}], "free"])
async def test_a_price_in_another_form_does_not_cost_the_list(client, site, pricing):
    site.pages["/v1/models"] = Http(200, {"data": [{"id": "a", "pricing": pricing}]})

    assert await client.list_names(site.url) == ["a"]
