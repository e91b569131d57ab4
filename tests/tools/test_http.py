import os
from contextlib import closing

import httpx2
import pytest

from tests.support.network import REMOTE_HOST, Proxy, Site, resolve_only_loopback
from tools import _http


@pytest.fixture
def proxy(monkeypatch):
    resolve_only_loopback(monkeypatch)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with closing(Site()) as site, closing(Proxy(site)) as made:
        yield made


def get_status(base_url):
    with _http.get(f"{base_url}/models") as response:
        return response.status_code


def test_loopback_is_reached_directly(proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.host)

    assert get_status(proxy.site.url) == 200
    assert proxy.asked == []


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_another_host_is_reached_through_socks(proxy, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.host}/")

    assert get_status(f"http://{REMOTE_HOST}/v1") == 200


def test_a_mistyped_proxy_is_named(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://{proxy.host}")

    with pytest.raises(httpx2.ProxyError, match="ALL_PROXY holds no usable proxy"):
        get_status(f"http://{REMOTE_HOST}/v1")
