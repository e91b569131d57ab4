"""MCP servers over HTTP take the same way as a model's server."""

from contextlib import closing

import pytest

from tests.support.network import REMOTE_HOST, Proxy, Site, resolve_only_loopback
from toolchat.config.schema import McpServer


@pytest.fixture
def proxy(tools, monkeypatch):
    resolve_only_loopback(monkeypatch)
    with closing(Site()) as site, closing(Proxy(site)) as made:
        tools.environment.variables["ALL_PROXY"] = f"socks://{made.host}"
        yield made


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_a_remote_server_is_reached_through_the_proxy(tools, proxy, kind):
    tools.servers = {"web": McpServer(type=kind, url=f"http://{REMOTE_HOST}/mcp")}

    await tools.load()

    assert set(proxy.asked) == {f"SOCKS {REMOTE_HOST}"}


async def test_a_local_server_is_reached_directly(tools, proxy):
    tools.servers = {"web": McpServer(url=f"{proxy.site.address}/mcp")}

    await tools.load()

    assert "/mcp" in proxy.site.paths
    assert proxy.asked == []
