"""Choosing a default server."""

import tomllib

import pytest

from tests.engine.support import NO_SERVER, NO_TOOLS, conversation_on, say
from tests.support.server import Http, Server, refusal
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.engine.onboarding import KeyWantedError
from toolchat.providers.credentials import Keyring

TYPED_KEY = "sk-typed-0123456789abcdef"
MINE = [ServerChoice(profile="mine")]


@pytest.fixture(autouse=True)
def profiles(world):
    """Every profile that is used points at the scripted server, where only ollama answers."""
    urls = dict.fromkeys(LOCAL_SERVERS, f"{world.server.address}/absent")
    urls["ollama"] = world.server.url
    tables = [f'[profiles.{name}]\nbase_url = "{url}"' for name, url in urls.items()]
    tables.append(f'[profiles.mine]\nbase_url = "{world.server.url}"\nmodel = "usual"')
    world.configure("\n".join(tables))
    del world.variables["TOOLCHAT_API_KEY"]


@pytest.fixture
def stranger():
    """This is a server that no profile knows."""
    server = Server()
    yield server
    server.close()


async def start(world, **options):
    conversation = await world.conversation(**NO_TOOLS | NO_SERVER | options)
    return conversation, world.workspace.start_onboarding(conversation)


async def set_up(onboarding, choices, key=None, model="mock"):
    warning = await onboarding.use(await onboarding.try_server(choices, key), model)
    await onboarding.save_default()
    return warning


def read_config(world):
    return tomllib.loads(world.folders.config_file.read_text())


async def test_running_servers_are_found(world):
    _, onboarding = await start(world)

    assert await onboarding.find_running_servers() == ["ollama"]
    assert len(world.server.fetched) == len(LOCAL_SERVERS)


async def test_a_typed_key_and_the_model_serve_the_next_start(world):
    _, onboarding = await start(world)

    warning = await set_up(onboarding, MINE, f" {TYPED_KEY}\n", "special")
    restarted, _ = await start(world)
    await say(world, restarted)

    assert warning is None
    assert world.server.headers[-1]["Authorization"] == f"Bearer {TYPED_KEY}"
    assert world.server.last["model"] == "special"


async def test_a_refused_key_does_not_replace_the_stored_one(world):
    conversation, onboarding = await start(world)
    await set_up(onboarding, MINE, TYPED_KEY)
    world.server.play(refusal(401, "Incorrect API key"))

    with pytest.raises(KeyWantedError):
        await set_up(onboarding, MINE, "sk-mistyped")

    restarted, _ = await start(world)
    for each in (conversation, restarted):
        await say(world, each)
        assert world.server.headers[-1]["Authorization"] == f"Bearer {TYPED_KEY}"


async def test_a_refusal_that_repeats_the_key_is_masked(world):
    world.server.pages["/v1/models"] = refusal(401, f"Incorrect API key {TYPED_KEY}")
    _, onboarding = await start(world)

    with pytest.raises(KeyWantedError) as raised:
        await onboarding.try_server(MINE, TYPED_KEY)

    assert TYPED_KEY not in str(raised.value)


async def test_a_key_that_cannot_be_stored_works_for_now(world):
    world.keyring = Keyring(backend=object())
    conversation, onboarding = await start(world)

    warning = await set_up(onboarding, MINE, TYPED_KEY)
    await say(world, conversation)

    assert warning.startswith("The key works until you quit")
    assert world.server.headers[-1]["Authorization"] == f"Bearer {TYPED_KEY}"


async def test_a_key_that_cannot_be_sent_is_refused(world):
    _, onboarding = await start(world)

    with pytest.raises(ConfigError, match="line break"):
        await onboarding.try_server(MINE, "two\nlines")


async def test_an_address_gets_a_profile_of_its_own_with_its_key(world, stranger):
    _, onboarding = await start(world)

    await set_up(onboarding, onboarding.read_address(stranger.address), TYPED_KEY)
    restarted, _ = await start(world)
    await restarted.model.connect()

    assert restarted.model.profile.base_url == stranger.url
    assert restarted.model.connection.key.value == TYPED_KEY
    assert "generic" not in read_config(world)["profiles"]


async def test_a_new_profile_does_not_take_the_name_of_another(world, stranger):
    name = stranger.address.removeprefix("http://").replace(".", "-").replace(":", "-")
    world.configure(f'[profiles.{name}]\nbase_url = "{stranger.address}/other"')
    _, onboarding = await start(world)

    await set_up(onboarding, onboarding.read_address(stranger.url))

    assert read_config(world)["profile"] == f"{name}-2"


async def test_the_address_of_a_profile_means_that_profile(world):
    _, onboarding = await start(world)

    await set_up(onboarding, onboarding.read_address(world.server.address))

    assert read_config(world)["profile"] == "ollama"


async def test_an_address_that_is_tried_does_not_get_the_launchs_key(world, stranger):
    world.variables["TOOLCHAT_API_KEY"] = TYPED_KEY
    _, onboarding = await start(world, profile="mine")

    await onboarding.try_server(onboarding.read_address(stranger.url))

    assert stranger.headers[0]["Authorization"] is None


async def test_a_server_without_v1_is_found(world, stranger):
    stranger.pages["/models"] = stranger.pages.pop("/v1/models")
    stranger.play(Http(404))
    _, onboarding = await start(world)

    working = await onboarding.try_server(onboarding.read_address(stranger.address))

    assert working.choice.base_url == stranger.address


@pytest.mark.parametrize(
    ("page", "told"),
    [
        (Http(404), "/v1/models gave no list. The server answered 404"),
        (refusal(400, "API key not valid"), "API key not valid"),
        (Http(200, "<html>"), "is not a list of models"),
        (Http(200, {"data": []}), "lists no model"),
    ],
)
async def test_a_server_that_does_not_work_is_explained(world, page, told):
    world.server.pages["/v1/models"] = page
    world.server.fallback = Http(404)
    conversation, onboarding = await start(world)

    with pytest.raises(ToolchatError, match=told):
        await onboarding.try_server(MINE)

    assert conversation.model.server is None


async def test_a_server_that_does_not_start_is_not_made_the_default(world):
    async def fail_to_open(*arguments):
        raise ToolchatError("It did not start.")

    conversation = await conversation_on(world, fail_to_open, **NO_SERVER)
    onboarding = world.workspace.start_onboarding(conversation)
    await conversation.model.switch(ServerChoice(profile="mine"))

    with pytest.raises(ToolchatError, match="did not start"):
        await onboarding.save_default()
    assert "profile" not in read_config(world)
