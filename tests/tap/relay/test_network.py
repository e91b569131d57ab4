"""The relay reaches its upstream by the proxies and certificates that toolchat itself uses."""

from contextlib import closing

import pytest
import trustme

from tests.support.network import REMOTE_HOST, Proxy, Site, resolve_only_loopback


@pytest.fixture(autouse=True)
def no_other_hosts(monkeypatch):
    resolve_only_loopback(monkeypatch)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trust(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    return {"SSL_CERT_FILE": str(tmp_path / "authority.pem")}


@pytest.fixture
def site(authority):
    with closing(Site(authority.issue_cert(REMOTE_HOST, "127.0.0.1"))) as made:
        yield made


@pytest.fixture
def proxy(site):
    with closing(Proxy(site)) as made:
        yield made


@pytest.mark.parametrize(
    ("scheme", "asked"),
    [("http", f"CONNECT {REMOTE_HOST}:443"), ("socks5", f"SOCKS {REMOTE_HOST}")],
)
async def test_a_remote_server_is_reached_through_the_proxy(bench, proxy, trust, scheme, asked):
    variables = trust | {"ALL_PROXY": f"{scheme}://{proxy.host}"}
    program = await bench.start(f"https://{REMOTE_HOST}/v1", variables=variables)
    assert (await program.ask()).status == 200
    assert proxy.asked == [asked]


async def test_loopback_goes_round_the_proxy(bench, site, proxy, trust):
    program = await bench.start(site.url, variables=trust | {"ALL_PROXY": proxy.host})
    assert (await program.ask()).status == 200
    assert proxy.asked == []


async def test_a_proxys_refusal_names_it_without_its_password(bench, proxy):
    proxy.refusal = "407 Who are you"
    variables = {"HTTPS_PROXY": f"http://me:hunter2@{proxy.host}"}
    program = await bench.start(f"https://{REMOTE_HOST}/v1", variables=variables)
    error = (await program.ask()).error
    assert f"the proxy {proxy.host} in HTTPS_PROXY (407 Who are you)" in error
    assert "hunter2" not in error


async def test_a_mistyped_proxy_is_not_gone_round(bench):
    program = await bench.start(f"https://{REMOTE_HOST}/v1", variables={"ALL_PROXY": "ftp://x"})
    assert "ALL_PROXY holds no proxy" in (await program.ask()).error


async def test_a_certificate_that_is_not_trusted_is_refused(bench, site):
    program = await bench.start(site.url)
    assert f"The certificate of {site.host} is not trusted" in (await program.ask()).error
    assert site.visits == []


async def test_a_server_without_tls_is_told_apart(bench):
    with closing(Site()) as plain:
        program = await bench.start(f"https://{plain.host}/v1")
        assert "TLS" in (await program.ask()).error


async def test_an_unknown_name_is_told_apart(bench):
    program = await bench.start(f"https://{REMOTE_HOST}/v1")
    assert f"The name {REMOTE_HOST} is not found" in (await program.ask()).error


async def test_an_answer_that_is_not_http_is_a_502(bench, upstream):
    program = await bench.start()
    upstream.answer(b"SSH-2.0\r\n\r\n")
    assert "gave no HTTP answer" in (await program.ask()).error
