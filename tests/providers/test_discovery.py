import pytest

from tests.providers.support import refusing_url
from tests.support.server import Http
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.schema import Config, Profile
from toolchat.providers.discovery import find_running_servers


@pytest.fixture
def config(server, monkeypatch):
    """Only lmstudio is at the scripted server. No profile is left on its usual port."""
    monkeypatch.setattr("toolchat.providers.discovery._TIMEOUT_SECONDS", 30)
    with refusing_url() as nobody:
        profiles = dict.fromkeys(LOCAL_SERVERS, Profile(base_url=nobody))
        yield Config(profiles=profiles | {"lmstudio": Profile(base_url=server.url)})


async def test_only_a_server_that_lists_its_models_is_found(config):
    assert await find_running_servers(config, {}) == ["lmstudio"]


@pytest.mark.parametrize("body", ["<html>", {"status": "ok"}, 5])
async def test_another_program_on_the_port_is_not_a_server(config, server, body):
    server.pages["/v1/models"] = Http(200, body)

    assert await find_running_servers(config, {}) == []
