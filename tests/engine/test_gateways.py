"""A profile's headers, timeout and query, from the config to the wire and the record."""

import tomllib
from contextlib import closing

import pytest

from tests.engine.support import NO_SERVER, NO_TOOLS, say, stored_events
from tests.support.environment import KEY
from tests.support.network import Site
from tests.support.server import Http, answer, refusal
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.engine.onboarding import KeyWantedError

SECRET = "team-0123456789"


@pytest.fixture(autouse=True)
def team(world):
    world.variables["TEAM"] = SECRET
    world.configure(f"""
        [profiles.team]
        base_url = "{world.server.url}"
        headers = {{ api-key = "$TEAM" }}
        models.other.headers = {{ api-key = "another" }}
    """)


@pytest.fixture
def site():
    with closing(Site()) as made:
        yield made


async def start_onboarding(world):
    conversation = await world.conversation(**NO_TOOLS | NO_SERVER)
    return world.workspace.start_onboarding(conversation)


async def test_a_header_is_sent_with_its_variable_filled_in(world):
    await say(world, await world.conversation(profile="team", **NO_TOOLS))

    assert world.server.headers[0]["api-key"] == SECRET


async def test_headers_follow_a_change_of_model(world):
    conversation = await world.conversation(profile="team", **NO_TOOLS)
    await say(world, conversation)

    await conversation.model.switch(ServerChoice(profile="team", model="other"))
    await say(world, conversation)

    assert world.server.headers[1]["api-key"] == "another"


async def test_headers_do_not_follow_base_url_to_another_server(world, site):
    conversation = await world.conversation(profile="team", base_url=site.url, **NO_TOOLS)

    await conversation.send("go")

    assert {visit.headers["api-key"] for visit in site.visits} == {None}


async def test_an_unset_variable_stops_the_request(world):
    del world.variables["TEAM"]
    conversation = await world.conversation(profile="team", **NO_TOOLS)

    with pytest.raises(ConfigError, match="header api-key needs the variable TEAM"):
        await say(world, conversation)

    assert world.server.bodies == []


async def test_a_refused_header_is_named_and_its_value_is_not_stored(world):
    conversation = await world.conversation(profile="team", **NO_TOOLS)
    world.server.play(refusal(401, f"{SECRET} is wrong"))

    ending = await conversation.send("go")

    assert "Check the profile's header api-key." in ending.message
    assert SECRET not in str(await stored_events(world, conversation))


@pytest.mark.parametrize("reply", [answer("ok"), refusal(401, "no"), refusal(404, "no"), Http(200)])
async def test_a_short_key_in_the_query_is_not_stored(world, reply):
    conversation = await world.conversation(base_url=f"{world.server.url}?key=hush", **NO_TOOLS)
    world.server.play(reply)

    await conversation.send("go")

    assert "hush" not in str(await stored_events(world, conversation))


async def test_the_messages_api_lists_models_with_its_version_and_key(world, site):
    conversation = await world.conversation(base_url=site.url, api="messages", **NO_TOOLS)

    await conversation.model.list_models()

    assert site.visits[0].headers["anthropic-version"]
    assert site.visits[0].headers["x-api-key"] == KEY


async def test_a_pasted_endpoint_is_saved_with_its_api_and_query(world, site):
    onboarding = await start_onboarding(world)
    choices = onboarding.read_address(f"{site.url}/messages?api-version=1")

    await onboarding.use(await onboarding.try_server(choices), "mock")
    config_file = await onboarding.save_default()

    config = tomllib.loads(config_file.read_text())
    assert config["profiles"][config["profile"]] == {
        "base_url": f"{site.url}?api-version=1",
        "api": "messages",
        "model": "mock",
    }


async def test_geminis_400_asks_for_another_key(world, site):
    site.pages["/v1/models"] = refusal(400, "API key not valid. Please pass a valid API key.")
    onboarding = await start_onboarding(world)

    with pytest.raises(KeyWantedError):
        await onboarding.try_server(onboarding.read_address(site.url))


async def test_a_refused_key_has_its_remedy_before_a_model_is_chosen(world):
    world.server.pages["/v1/models"] = refusal(401, "no")
    conversation = await world.conversation(model=None, **NO_TOOLS)

    with pytest.raises(ToolchatError, match="Key used: TOOLCHAT_API_KEY"):
        await conversation.model.settle()
