"""Signing in and out."""

import asyncio
import socket
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import trustme

from tests.support.environment import KEY
from tests.support.network import REMOTE_HOST, Proxy, resolve_only_loopback
from tests.support.oauth_server import OAuthServer, approve
from tests.support.signing_in import agree_in_browser
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.support.world import MemoryKeyring
from toolchat.core.errors import ToolchatError
from toolchat.providers.credentials import Keyring
from toolchat.toolsets.mcp.oauth import login
from toolchat.util.masking import MASK

CLIENT = {"client_id": "mine", "client_secret": "secret-of-mine"}


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def use_own_client(user, crm, **oauth):
    crm.registers_clients = False
    crm.clients["mine"] = CLIENT["client_secret"]
    user.describe(oauth=CLIENT | oauth)


@pytest.mark.parametrize(
    "copy",
    [
        str,
        lambda address: f' "{address}"\r\n',
        lambda address: f"{address[:60]}\n  {address[60:]}",
        lambda address: address.removeprefix("http://"),
    ],
    ids=["whole", "quoted", "wrapped", "with no scheme"],
)
async def test_a_pasted_address_finishes_the_sign_in(user, copy):
    async def paste(pending):
        await pending.paste(copy(await asyncio.to_thread(approve, pending.address)))

    await user.log_in(paste)

    assert (await user.load()).state == "ready"


async def test_a_pasted_host_is_not_visited(user, crm):
    async def paste(pending):
        callback = urlsplit(await asyncio.to_thread(approve, pending.address))
        await pending.paste(f"{crm.origin}{callback.path}?{callback.query}")

    await asyncio.wait_for(user.log_in(paste), PATIENCE_SECONDS)

    assert len(crm.access_tokens) == 1


@pytest.mark.parametrize(
    ("pasted", "told"),
    [
        ("", "has no code"),
        ("{address}", "has no code"),
        ("{callback:.100}", "cut short"),
        ("{callback}x", "from another attempt"),
        ("{callback}&x=é", "not an address"),
        ("http://[/?code=1", "not an address"),
    ],
)
async def test_a_wrong_paste_leaves_the_sign_in_open(user, crm, pasted, told):
    async def paste_and_then_agree(pending):
        callback = await asyncio.to_thread(approve, pending.address)
        with pytest.raises(ToolchatError, match=told):
            await pending.paste(pasted.format(address=pending.address, callback=callback))
        await agree_in_browser(pending)

    await user.log_in(paste_and_then_agree)

    assert len(crm.access_tokens) == 1


async def test_the_browser_gets_neither_a_key_nor_a_terminal(user, world, tmp_path):
    seen = tmp_path / "seen"
    world.variables["TERM"] = "xterm"
    world.variables["BROWSER"] = f"sh -c 'env > {seen}.part; mv {seen}.part {seen}' %s"

    await user.log_in()

    await until(seen.exists)
    assert KEY not in seen.read_text()
    assert "TERM=xterm" not in seen.read_text()


async def test_a_denial_leaves_the_earlier_sign_in(user, crm):
    await user.log_in()
    crm.denies = True

    with pytest.raises(ToolchatError, match=r"Not signed in to crm\. Access was denied"):
        await user.log_in()

    assert (await user.load()).state == "ready"


async def test_a_browser_that_never_comes_back_is_given_up(user, monkeypatch):
    monkeypatch.setattr(login, "MAX_BROWSER_SECONDS", 0)

    with pytest.raises(ToolchatError, match="did not come back in time"):
        await user.log_in(lambda _: asyncio.Event().wait())


async def test_the_scopes_of_the_entry_replace_the_servers(user, crm):
    user.describe(oauth={"scopes": ["write", "admin"]})

    await user.log_in()

    assert crm.authorizations[0]["scope"] == "write admin"


async def test_a_client_of_ones_own_comes_back_to_its_port(user, crm, taken_port):
    port = taken_port.getsockname()[1]
    taken_port.close()
    use_own_client(user, crm, callback_port=port)

    await user.log_in()

    assert crm.authorizations[0]["redirect_uri"] == f"http://localhost:{port}/callback"


async def test_a_client_of_ones_own_refreshes_without_storing_its_secret(user, crm):
    use_own_client(user, crm)
    await user.log_in()
    user.expire_token()

    assert (await user.load()).state == "ready"
    assert CLIENT["client_secret"] not in str(user.keyring.passwords)


async def test_a_clients_secret_does_not_follow_the_server_to_another_issuer(user, crm):
    use_own_client(user, crm)
    await user.log_in()
    with closing(OAuthServer()) as other:
        crm.issuer = other.origin

        with pytest.raises(ToolchatError, match="run `toolchat auth logout crm"):
            await user.log_in()

    assert other.token_requests == []


async def test_a_wrong_secret_is_masked_in_the_servers_answer(user, crm):
    use_own_client(user, crm, client_secret="mistyped-secret")

    with pytest.raises(ToolchatError) as raised:
        await user.log_in()

    assert str(raised.value).endswith(f"'invalid_client' ({MASK} is wrong).")


async def test_a_server_that_registers_no_clients_says_what_to_give(user, crm):
    crm.registers_clients = False

    with pytest.raises(ToolchatError, match="give its client_id"):
        await user.log_in()


async def test_a_taken_port_is_named(user, taken_port):
    port = taken_port.getsockname()[1]
    user.describe(oauth={"callback_port": port})

    with pytest.raises(ToolchatError, match=rf":{port}\. End the program"):
        await user.log_in()


async def test_a_keyring_that_keeps_nothing_fails_before_the_browser(user, world, crm):
    forgetful = MemoryKeyring()
    forgetful.set_password = lambda *_: None
    world.keyring = Keyring(forgetful)

    with pytest.raises(ToolchatError, match="The system keyring did not keep it"):
        await user.log_in()

    assert crm.authorizations == []


async def test_a_server_that_is_down_is_named(user, taken_port):
    port = taken_port.getsockname()[1]
    taken_port.close()
    user.describe(url=f"http://127.0.0.1:{port}/mcp")

    with pytest.raises(ToolchatError, match=f"cannot be reached at 127.0.0.1:{port}"):
        await user.log_in()


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ({"url": "", "command": "true"}, "only a server with a url"),
        ({"url": f"http://{REMOTE_HOST}/mcp"}, "only to an https:// address"),
        ({"headers": {"Authorization": "Bearer own"}}, "has an Authorization header"),
        ({"oauth": {"callback_port": 70000}}, "callback_port"),
    ],
)
async def test_an_entry_that_cannot_be_signed_in_to_says_why(user, monkeypatch, entry, told):
    resolve_only_loopback(monkeypatch)
    user.describe(**entry)

    with pytest.raises(ToolchatError, match=told):
        await user.log_in()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".toolchat/config.toml", '[mcp.shop]\nurl = "URL"'),
        (".mcp.json", '{"mcpServers": {"shop": {"url": "URL"}}}'),
    ],
)
async def test_an_untrusted_server_is_not_signed_in_to(user, world, crm, file, text):
    world.write(file, text.replace("URL", crm.url))

    with pytest.raises(ToolchatError, match="off until you run `toolchat trust`"):
        await user.log_in(name="shop")

    assert crm.authorization_headers == []


async def test_every_step_heeds_the_proxy_and_the_certificates(user, world, monkeypatch, tmp_path):
    resolve_only_loopback(monkeypatch)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    remote = OAuthServer(authority.issue_cert(REMOTE_HOST), REMOTE_HOST)
    user.describe(url=remote.url)

    async def paste(pending):
        await pending.paste(remote.authorize(pending.address))

    with closing(remote), closing(Proxy(remote)) as proxy:
        world.variables["HTTPS_PROXY"] = proxy.host
        with pytest.raises(ToolchatError, match="is not trusted"):
            await user.log_in(paste)
        world.variables["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        await user.log_in(paste)
        user.expire_token()

        assert (await user.load()).state == "ready"
        await world.close()


async def test_logout_revokes_and_removes_the_tokens(user, crm):
    await user.log_in()

    assert await user.log_out() == "Signed out of crm, and its tokens are revoked."
    assert crm.revoked == list(crm.refresh_tokens)
    assert user.keyring.passwords == {}


async def test_logout_needs_no_server(user, crm):
    await user.log_in()
    crm.close()

    assert "the server did not revoke them" in await user.log_out()
    assert user.keyring.passwords == {}


async def test_logout_with_no_sign_in_says_so(user):
    assert await user.log_out() == "You were not signed in to crm."


async def test_logout_with_no_keyring_still_stops_the_token(user, world):
    await user.log_in()
    conversation = await user.connect()
    world.keyring = Keyring(SimpleNamespace())

    with pytest.raises(ToolchatError, match="none was removed"):
        await user.log_out()

    assert "needs a sign-in" in (await conversation.call("crm.read", "{}")).result


async def test_a_server_that_has_forgotten_its_clients_can_be_signed_in_to_again(user, crm):
    await user.log_in()
    crm.clients.clear()
    crm.access_tokens.clear()

    await user.log_in()

    assert (await user.load()).state == "ready"
