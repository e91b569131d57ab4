import tomllib

import pytest
from keyring.backends import fail

from tests.support.pilot import driven
from tests.support.server import Http
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.providers.credentials import Keyring


@pytest.fixture
def first_start(world):
    """Return the options of a launch that names no server. Only the mock is ever looked at."""
    del world.variables["TOOLCHAT_API_KEY"]
    urls = dict.fromkeys(LOCAL_SERVERS, f"{world.server.address}/absent")
    urls["ollama"] = world.server.url
    tables = [f'[profiles.{name}]\nbase_url = "{url}"\n' for name, url in urls.items()]
    mine = f'[profiles.mine]\nbase_url = "{world.server.url}"\nmodel = "m"\nkey_env = "MY_KEY"\n'
    world.configure("".join([*tables, mine]))
    return {"base_url": None, "model": None}


def read_default_profile(world):
    return tomllib.loads(world.folders.config_file.read_text()).get("profile")


async def paste_key(ui, key):
    await ui.see("a weak demo")
    await ui.press(*"paste", "enter")
    await ui.see("Whose key?")
    await ui.press(*"mine", "enter")
    await ui.see("Key for mine")
    await ui.press(*key, "enter")


async def test_a_first_start_offers_a_server_that_is_running(world, first_start):
    async with driven(world, **first_start) as ui:
        await ui.see("Use ollama")
        await ui.press("enter")
        await ui.see("other")
        await ui.press("enter")
        await ui.see("This is now the default")
        await ui.finish_turn()

    assert read_default_profile(world) == "ollama"
    assert world.server.headers[0]["Authorization"] is None


async def test_a_first_start_takes_a_pasted_key(world, first_start):
    async with driven(world, **first_start) as ui:
        await paste_key(ui, "k1")
        await ui.see("This is now the default")
        await ui.finish_turn()

    assert read_default_profile(world) == "mine"
    assert world.server.headers[0]["Authorization"] == "Bearer k1"


async def test_a_pasted_key_that_cannot_be_stored_works_with_a_warning(world, first_start):
    world.keyring = Keyring(fail.Keyring())
    async with driven(world, **first_start) as ui:
        await paste_key(ui, "k1")

        await ui.see("MY_KEY")
        await ui.finish_turn()


async def test_leaving_the_welcome_saves_nothing(world, first_start):
    async with driven(world, **first_start) as ui:
        await ui.see("Welcome.")

        await ui.press("escape")
        await ui.see("No model is chosen yet")
        await ui.press("f3")
        await ui.see("Choose a server first")

    assert read_default_profile(world) is None


async def test_a_profile_whose_key_is_missing_is_pointed_out(world, first_start):
    async with driven(world, **first_start, profile="mine") as ui:
        await ui.see("mine needs a key.")


async def test_the_model_picker_lists_the_servers_models(world):
    async with driven(world) as ui:
        await ui.press("f3")
        await ui.see("other")

        await ui.press("down", "enter")
        await ui.see("· other · chat")
        await ui.finish_turn()

    assert world.server.last["model"] == "other"


async def test_a_model_can_be_typed_where_the_server_has_no_list(world):
    world.server.pages["/v1/models"] = Http(404)
    async with driven(world) as ui:
        await ui.press("f3")
        await ui.see("No list; type a name.")

        await ui.press(*"mine", "enter")

        await ui.see("· mine · chat")


async def test_a_base_url_as_the_profile_asks_for_a_model(world):
    async with driven(world) as ui:
        await ui.say(f"/profile {world.server.url}")
        await ui.see("other")

        await ui.press("down", "enter")

        await ui.see("· other · chat")


async def test_the_local_profile_asks_for_a_model_before_anything_is_downloaded(world):
    async with driven(world) as ui:
        await ui.say("/profile local")
        await ui.see("a weak demo")

        await ui.press("escape")

        await ui.see("· mock · chat")


async def test_the_api_is_picked_from_a_list(world):
    async with driven(world) as ui:
        await ui.say("/api")
        await ui.see("the Responses API")

        await ui.press("down", "enter")

        await ui.see("· mock · responses")


async def test_an_unknown_api_is_refused(world):
    async with driven(world, (200, 30)) as ui:
        await ui.say("/api soap")

        await ui.see("There is no API 'soap'. Choose from: chat, responses, text.")


async def test_the_effort_is_sent(world):
    async with driven(world) as ui:
        await ui.say("/effort low")
        await ui.see("The reasoning effort is now low.")

        await ui.finish_turn()

    assert world.server.last["reasoning_effort"] == "low"
