"""A server's requests, before and after a sign-in."""

import asyncio
import shlex
from contextlib import closing

import pytest

from tests.support.keyrings import LockedKeyring
from tests.support.oauth_server import OAuthServer
from tests.support.waiting import until
from toolchat.config.mcp.inline import InlineServer
from toolchat.core.events import Notice
from toolchat.providers import system_keyring
from toolchat.providers.credentials import Keyring
from toolchat.util.masking import MASK


async def call(conversation, tool="read"):
    return await conversation.call(f"crm.{tool}", "{}")


class MissingKeyring:
    def get_password(self, service, account):
        raise RuntimeError


async def test_a_401_names_the_whole_command(user, world):
    namespace = await user.load()

    options = shlex.join(["--mcp", str(user.file), "--workspace", str(world.folder)])
    assert f"Run `toolchat auth login crm {options}`, or /login crm" in namespace.error


async def test_the_command_repeats_only_this_server_of_the_command_line(user, world, crm):
    servers = (InlineServer("shop", "true --password=pw"), InlineServer("my crm", crm.url))
    workspace = await world.open(mcp=servers, tools=())

    await workspace.tools.load_all()

    command = f"`toolchat auth login my_crm --mcp 'my crm={crm.url}' --workspace"
    assert command in workspace.tools.namespaces[1].error


async def test_a_401_starts_no_sign_in(user, crm):
    await user.load()

    assert crm.clients == {}


async def test_a_server_with_no_sign_in_never_waits_for_the_keyring(user, world, crm):
    crm.open_methods = {"server/discover", "initialize", "notifications/initialized", "tools/list"}
    locked = LockedKeyring(None)
    world.keyring = Keyring(locked)

    assert (await user.load()).state == "ready"
    assert locked.reads == 0


async def test_a_server_may_want_a_sign_in_only_for_calls(user, crm):
    crm.open_methods = {"initialize", "notifications/initialized", "tools/list"}
    conversation = await user.connect()
    assert "toolchat auth login crm" in (await call(conversation)).result

    await user.log_in()

    assert (await call(conversation)).state == "done"


async def test_a_server_of_the_newer_protocol_alone_asks_for_a_sign_in(user, crm):
    crm.bad_methods = {"initialize"}

    assert "toolchat auth login crm" in (await user.load()).error


@pytest.mark.parametrize("kind", ["sse", ""])
async def test_sse_is_signed_in_to(user, crm, kind):
    user.describe(url=f"{crm.origin}/sse", type=kind)
    assert "toolchat auth login crm" in (await user.load()).error

    await user.log_in()

    assert (await call(await user.connect())).state == "done"


async def test_a_token_is_masked_and_only_in_the_keyring(user, world, crm):
    await user.log_in()

    (told,) = await world.turn(await user.connect(), ("crm.read", {}))
    await world.close()

    assert told == f"done for {MASK}"
    files = [path for path in world.folders.home.rglob("*") if path.is_file()]
    written = b"".join(path.read_bytes() for path in files)
    for secret in (*crm.access_tokens, *crm.refresh_tokens, *crm.clients.values()):
        assert secret.encode() not in written


async def test_every_stored_secret_is_masked(user, world, crm):
    await user.log_in()

    await user.connect()

    for secret in (*crm.access_tokens, *crm.refresh_tokens, *crm.clients.values()):
        assert world.workspace.mask(secret) == MASK


@pytest.mark.parametrize("place", ["another path", "another port"])
async def test_a_token_does_not_follow_a_changed_address(user, crm, place):
    await user.log_in()
    with closing(OAuthServer()) as other:
        user.describe(url=f"{crm.origin}/other" if place == "another path" else other.url)

        assert "needs a sign-in" in (await user.load()).error

    assert set(crm.authorization_headers + other.authorization_headers) == {None}


async def test_the_header_of_an_entry_wins(user, crm):
    await user.log_in()
    crm.access_tokens["own"] = ["read"]
    user.describe(headers={"authorization": "Bearer own"})

    assert (await call(await user.connect())).result == "done for own"


async def test_a_refused_header_is_not_put_down_to_a_sign_in(user):
    user.describe(headers={"Authorization": "Bearer wrong"})

    namespace = await user.load()

    assert "401" in namespace.error
    assert "auth login" not in namespace.error


async def test_a_password_in_the_address_is_sent(user, crm):
    user.describe(url=crm.url.replace("//", "//ann:pw@"))

    await user.load()

    assert set(crm.authorization_headers) == {"Basic YW5uOnB3"}


async def test_a_rejected_token_is_refreshed(user, crm):
    await user.log_in()
    conversation = await user.connect()
    crm.access_tokens.clear()

    assert (await call(conversation)).result == f"done for {MASK}"
    assert len(crm.authorizations) == 1


async def test_two_toolchats_spend_a_refresh_token_once(user, crm):
    await user.log_in()
    conversations = [await user.connect(), await user.connect()]
    user.expire_token()
    user.slow_down_keyring()

    ended = await asyncio.gather(*map(call, conversations))

    assert [each.state for each in ended] == ["done", "done"]
    assert [form["grant_type"] for form in crm.token_requests][1:] == ["refresh_token"]


async def test_a_revoked_sign_in_names_the_command(user, crm):
    await user.log_in()
    crm.access_tokens.clear()
    crm.refresh_tokens.clear()

    assert "or was revoked. Run `toolchat auth login crm" in (await user.load()).error


async def test_an_outage_at_a_refresh_asks_for_no_sign_in(user, crm):
    await user.log_in()
    user.expire_token()
    crm.refresh_error = (503, {})

    namespace = await user.load()

    assert namespace.error == (
        "the sign-in is kept, but cannot be used now. The token request failed with HTTP 503"
    )


async def test_the_next_sign_in_asks_for_all_the_scopes_that_calls_needed(user, crm):
    await user.log_in()
    conversation = await user.connect()
    refused = await call(conversation, "write")
    await call(conversation, "admin")
    assert "(write). Run `toolchat auth login crm" in refused.result

    await user.log_in()

    assert [query["scope"] for query in crm.authorizations] == ["read", "read write admin"]
    assert len(crm.clients) == 1
    assert (await call(conversation, "write")).state == "done"


async def test_a_keyring_that_has_gone_is_named(user, world):
    await user.log_in()
    world.keyring = Keyring(MissingKeyring())

    assert "The system keyring is unavailable (RuntimeError)" in (await user.load()).error


async def test_the_user_gets_time_to_unlock_the_keyring(user, world, monkeypatch):
    await user.log_in()
    locked = LockedKeyring(*user.keyring.passwords.values())
    world.keyring = Keyring(locked)
    monkeypatch.setattr(system_keyring, "READ_SECONDS", 0.01)

    loading = asyncio.create_task(user.load())
    await until(lambda: any("Unlock it" in notice.text for notice in world.events_of(Notice)))
    monkeypatch.undo()
    locked.unlock()

    assert (await loading).state == "ready"


async def test_a_damaged_entry_in_the_keyring_asks_for_a_sign_in(user):
    await user.log_in()
    (key,) = user.keyring.passwords
    user.keyring.passwords[key] = "{"

    assert "toolchat auth login crm" in (await user.load()).error
