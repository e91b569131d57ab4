import pytest

from tests.engine.setup.support import notices, record, resume, say, stored_bytes
from tests.support.environment import KEY
from toolchat.config.set_fields import SetField
from toolchat.core.errors import ConfigError

FROM_VARIABLE = frozenset({"base_url"})
ELSEWHERE = "http://127.0.0.1:1/v1"


async def test_a_launch_that_chose_no_server_sends_its_key_to_none(world):
    await say(world, await resume(world, await record(world)))

    assert KEY not in str(world.server.headers[-1])
    assert "TOOLCHAT_API_KEY is not sent to this session's server" in notices(world)


async def test_the_key_of_a_variables_server_does_not_go_to_the_sessions(world):
    info = await record(world)

    await say(world, await resume(world, info, base_url=ELSEWHERE, from_variables=FROM_VARIABLE))

    assert len(world.server.headers) == 2
    assert KEY not in str(world.server.headers[-1])


async def test_the_key_goes_to_a_remembered_server_that_the_launch_would_choose(world):
    info = await record(world)
    launch = {"base_url": world.server.url, "from_variables": FROM_VARIABLE}

    await say(world, await resume(world, info, **launch))

    assert world.server.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert world.server.last["model"] == "mock"
    assert "is not sent" not in notices(world)


async def test_openais_key_does_not_follow_a_session_to_where_a_variable_once_led(world):
    del world.variables["TOOLCHAT_API_KEY"]
    world.variables |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": world.server.url}
    info = await record(world, base_url=None)
    del world.variables["OPENAI_BASE_URL"]

    await say(world, await resume(world, info))

    assert KEY in str(world.server.headers[0])
    assert KEY not in str(world.server.headers[1])


async def test_a_key_in_a_prompt_or_field_is_not_stored_and_its_mask_is_not_sent(world):
    fields = (SetField("user", KEY), SetField("seed", "1"))
    info = await record(world, system=f"Use {KEY}.", set_fields=fields)

    await say(world, await resume(world, info))

    assert KEY.encode() not in stored_bytes(world)
    assert "masked" not in world.server.bodies[-1]
    assert world.server.last["seed"] == 1
    assert "Not restored, since no key is stored: --set 'user=[masked key]'" in notices(world)
    assert "Not restored, since no key is stored: --system" in notices(world)


async def test_a_session_does_not_open_without_a_deny_rule_that_held_a_key(world):
    info = await record(world, deny=("lab.send", f"lab.echo(*{KEY}*)"))

    with pytest.raises(ConfigError) as refusal:
        await resume(world, info)

    assert "--forget deny --deny lab.send --deny 'lab.echo(*[masked key]*)'`" in str(refusal.value)


async def test_a_session_does_not_open_with_a_tool_on_whose_name_was_masked(world):
    conversation = await world.conversation()
    world.workspace.tools.set_enabled(KEY, False)
    await say(world, conversation)
    info = conversation.status.info

    with pytest.raises(ConfigError, match="--forget switched-off"):
        await resume(world, info)
    await resume(world, info, forget=("switched-off",))


@pytest.mark.parametrize("key", ["q7z9", "a-long-key-in-the-query"])
async def test_an_address_with_a_key_is_neither_stored_nor_used_without_it(world, key):
    info = await record(world, base_url=f"{world.server.url}?key={key}")

    with pytest.raises(ConfigError, match=r"held a key.*--base-url URL"):
        await resume(world, info)

    assert key.encode() not in stored_bytes(world)


async def test_a_variable_supplies_the_key_in_an_address(world):
    address = f"{world.server.url}?key=q7z9"
    info = await record(world, base_url=address)

    conversation = await resume(world, info, base_url=address, from_variables=FROM_VARIABLE)

    assert (conversation.model.profile.base_url, conversation.model.profile.model) == (
        address,
        "mock",
    )
    assert "q7z9" not in notices(world)


async def test_a_key_in_a_profiles_address_stays_in_the_config(world):
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}?key=q7z9"')
    info = await record(world, profile="mine", base_url=None)

    conversation = await resume(world, info)

    assert conversation.model.profile.base_url.endswith("?key=q7z9")
    assert b"q7z9" not in stored_bytes(world)


async def test_no_prompt_is_stored_while_a_locked_keyring_may_hold_its_key(world, monkeypatch):
    monkeypatch.setattr("toolchat.engine.model.Model.awaits_key", True)
    conversation = await world.conversation(
        system="Use k3y-of-the-ring.", set_fields=(SetField("user", "k3y-of-the-ring"),)
    )

    await conversation.call("nothing", "{}")

    assert b"setup_saved" in stored_bytes(world)
    assert b"k3y-of-the-ring" not in stored_bytes(world)
