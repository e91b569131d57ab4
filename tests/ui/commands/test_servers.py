import tomllib

import pytest
from keyring.backends import fail

from tests.support.pilot import Driver, driven, make_app
from tests.support.server import Http
from toolchat.config.profiles import LOCAL_SERVERS
from toolchat.engine.workspace import Workspace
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


async def type_key(ui, key):
    await ui.see("a weak demo")
    await ui.press(*"paste", "enter")
    await ui.see("Whose key?")
    await ui.press(*"mine", "enter")
    await ui.see("Key for mine")
    await ui.press(*key)


async def paste_key(ui, key):
    await type_key(ui, key)
    await ui.press("enter")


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


async def test_a_key_is_not_shown_as_it_is_typed(world, first_start):
    async with driven(world, **first_start) as ui:
        await type_key(ui, "k1k2")

        await ui.see("••••")
        assert "k1k2" not in ui.text


async def test_a_pasted_key_does_not_switch_the_server_during_a_turn(world, first_start, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.say("/setup")

        await paste_key(ui, "k1")

        await ui.see("A turn is running.")


async def test_an_early_message_returns_to_the_draft_at_the_welcome(world, first_start, hold_back):
    may_open = hold_back(Workspace, "open")
    async with make_app(world, **first_start).run_test() as pilot:
        ui = Driver(pilot, world)
        await ui.say("early")

        may_open.set()
        await ui.see("Welcome.")

        assert ui.composer.text == "early"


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


async def test_the_api_outlasts_a_change_of_model(world):
    async with driven(world) as ui:
        await ui.say("/api text")

        await ui.say("/model other")

        await ui.see("· other · text")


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
