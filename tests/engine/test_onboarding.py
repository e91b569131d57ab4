"""Choosing a first server."""

import tomllib

import pytest

from tests.engine.support import NO_SERVER, NO_TOOLS, conversation_on, say
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.providers.credentials import Keyring

TYPED_KEY = "sk-typed-0123456789abcdef"


@pytest.fixture(autouse=True)
def profiles(world):
    """Every profile that is used points at the scripted server, where only ollama answers."""
    urls = dict.fromkeys(LOCAL_SERVERS, f"{world.server.address}/absent")
    urls["ollama"] = world.server.url
    tables = [f'[profiles.{name}]\nbase_url = "{url}"' for name, url in urls.items()]
    tables.append(f'[profiles.mine]\nbase_url = "{world.server.url}"\nmodel = "usual"')
    world.configure("\n".join(tables))
    del world.variables["TOOLCHAT_API_KEY"]


async def start(world, **options):
    conversation = await world.conversation(**NO_TOOLS | NO_SERVER | options)
    return conversation, world.workspace.start_onboarding(conversation)


def read_config(world):
    return tomllib.loads(world.folders.config_file.read_text())


async def test_running_servers_are_found(world):
    _, onboarding = await start(world)

    assert await onboarding.find_running_servers() == ["ollama"]
    assert len(world.server.fetched) == len(LOCAL_SERVERS)


async def test_a_typed_key_is_stored_for_the_next_start(world):
    _, onboarding = await start(world)

    warning = await onboarding.use_key("mine", f" {TYPED_KEY}\n")
    restarted, _ = await start(world, profile="mine")
    await say(world, restarted)

    assert warning is None
    assert world.server.headers[0]["Authorization"] == f"Bearer {TYPED_KEY}"


async def test_a_key_that_cannot_be_stored_works_for_now(world):
    world.keyring = Keyring(backend=object())
    conversation, onboarding = await start(world)

    warning = await onboarding.use_key("mine", TYPED_KEY)
    await say(world, conversation)

    assert warning.startswith("The key works until you quit")
    assert world.server.headers[0]["Authorization"] == f"Bearer {TYPED_KEY}"


async def test_a_key_that_cannot_be_sent_is_refused(world):
    conversation, onboarding = await start(world)

    with pytest.raises(ConfigError, match="line break"):
        await onboarding.use_key("mine", "two\nlines")

    assert conversation.model.server is None


@pytest.mark.parametrize("model", [None, "special"])
async def test_the_chosen_server_becomes_the_default(world, model):
    conversation, onboarding = await start(world)
    await conversation.model.switch(ServerChoice(profile="mine", model=model))

    assert await onboarding.save_default() == world.folders.config_file

    restarted, _ = await start(world)
    assert restarted.model.server.name == "mine"
    assert restarted.model.profile.model == (model or "usual")


@pytest.mark.parametrize("profile", [None, "mine"])
async def test_nothing_is_saved_if_no_new_server_was_chosen(world, profile):
    _, onboarding = await start(world, profile=profile)

    assert await onboarding.save_default() is None
    assert "profile" not in read_config(world)


async def test_a_server_that_does_not_start_is_not_made_the_default(world):
    async def fail_to_open(*arguments):
        raise ToolchatError("It did not start.")

    conversation = await conversation_on(world, fail_to_open, **NO_SERVER)
    onboarding = world.workspace.start_onboarding(conversation)
    await conversation.model.switch(ServerChoice(profile="mine"))

    assert await onboarding.save_default() is None
    assert "profile" not in read_config(world)
