"""A plugin's secret outlasts an unlock prompt, and its card says what it waits for."""

import asyncio

from tests.support.keyrings import LockedKeyring
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.providers import system_keyring
from toolchat.providers.credentials import Keyring

PLUGIN = '''
@tool(effect="read")
def measure(context: Context) -> int:
    """Measure the token."""
    return len(context.secret("token"))
'''


async def test_a_tool_gets_its_secret_once_the_keyring_is_unlocked(world, monkeypatch):
    monkeypatch.setattr(system_keyring, "READ_SECONDS", 0.01)
    backend = LockedKeyring("12345")
    world.keyring = Keyring(backend)
    world.plugin("vault.py", PLUGIN)
    conversation = await world.conversation()
    call = asyncio.create_task(conversation.call("vault.measure", "{}"))
    await until(lambda: world.events_of(ev.CallProgress))

    backend.unlock()

    assert (await call).shown == "5"
    assert "TOOLCHAT_SECRET_VAULT_TOKEN" in world.events_of(ev.CallProgress)[0].text
