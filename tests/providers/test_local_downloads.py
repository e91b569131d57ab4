"""The server's process and the hub's real client, with a loopback server in the hub's place."""

from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.environment import make_environment
from toolchat.config.local_profile import LOCAL_PROFILE
from toolchat.core.errors import ToolchatError
from toolchat.providers.local.process import LocalServer

pytest.importorskip("xllamacpp", reason="needs the local extra")


class Forbidding(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)

    do_GET = do_HEAD


@pytest.fixture
def hub_address():
    with HTTPServer(("127.0.0.1", 0), Forbidding) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{hub.server_port}"
        hub.shutdown()


async def download(home, **variables):
    local_server = LocalServer(make_environment(home, HF_HUB_CACHE=str(home), **variables))
    try:
        await local_server.start(replace(LOCAL_PROFILE, model="a/b/c.gguf"), print)
    finally:
        await local_server.close()


async def test_a_refused_download_names_the_hubs_answer(tmp_path, hub_address):
    with pytest.raises(ToolchatError, match=r"could not be downloaded \(403 Forbidden"):
        await download(tmp_path, HF_ENDPOINT=hub_address)


async def test_a_mirror_on_loopback_is_reached_past_any_proxy(tmp_path, hub_address, server):
    proxy = server.address.replace("http", "socks")

    with pytest.raises(ToolchatError, match="403 Forbidden"):
        await download(tmp_path, HF_ENDPOINT=hub_address, ALL_PROXY=proxy)


async def test_offline_mode_is_kept(tmp_path, hub_address):
    with pytest.raises(ToolchatError, match="HF_HUB_OFFLINE"):
        await download(tmp_path, HF_ENDPOINT=hub_address, HF_HUB_OFFLINE="1")
