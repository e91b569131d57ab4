import pytest
from keyring.backends import fail

from tests.support.pilot import Driver, driven, make_app
from tests.support.server import Http, answer, refusal
from toolchat.config.files import read_user_config
from toolchat.engine.workspace import Workspace
from toolchat.providers.credentials import Keyring

ABSENT_OLLAMA = '[profiles.ollama]\nbase_url = "{}/absent"'


def read_default_profile(world):
    return read_user_config(world.folders.config_file).profile


def add_provider(world):
    mine = f'[profiles.mine]\nbase_url = "{world.server.url}"\nmodel = "other"\nkey_env = "MY_KEY"'
    world.configure(world.folders.config_file.read_text() + mine)


def demand_key(server, key):
    """The list of models stays open to anyone, as llama.cpp's does."""

    def check_key(_request):
        if server.headers[-1]["Authorization"] == f"Bearer {key}":
            return refusal(400, "messages is required")
        return refusal(401, "Invalid API key")

    server.fallback = check_key


async def type_address(ui, address):
    await ui.see("for two cores")
    ui.press_at_once(*address, "enter")


async def type_providers_key(ui, key):
    await ui.see("for two cores")
    await ui.press(*"paste", "enter")
    await ui.see("Whose key?")
    await ui.press(*"mine", "enter")
    await ui.see("Key for mine")
    await ui.press(*key)


async def take_the_first_model(ui):
    await ui.see("Which model?")
    await ui.press("enter")
    await ui.see("This is now the default")


async def test_a_first_start_offers_a_server_that_is_running(world, first_start):
    config = world.folders.config_file.read_text()
    absent = ABSENT_OLLAMA.format(world.server.address)
    world.configure(config.replace(absent, absent.replace("/absent", "/v1")))
    async with driven(world, **first_start) as ui:
        await ui.see("Use ollama")
        await ui.press("enter")
        await take_the_first_model(ui)
        await ui.finish_turn()

    assert read_default_profile(world) == "ollama"
    assert world.server.headers[-1]["Authorization"] is None


async def test_an_address_typed_into_the_welcome_serves_the_next_start(world, first_start):
    async with driven(world, **first_start) as ui:
        await type_address(ui, world.server.address.removeprefix("http://"))
        await take_the_first_model(ui)

    async with driven(world, **first_start) as ui:
        await ui.finish_turn()

    assert world.server.last["model"] == "mock"


async def test_a_wrong_address_is_explained_and_can_be_corrected(world, first_start):
    world.server.fallback = Http(404)
    async with driven(world, **first_start) as ui:
        await ui.see("for two cores")
        await ui.press(*"connect", "enter")
        await ui.see("The server's address")
        ui.press_at_once(*f"{world.server.address}/v2", "enter")
        await ui.see("/v2/models gave no list. The server answered 404")
        assert read_default_profile(world) == ""

        await ui.press("backspace", "1", "enter")

        await take_the_first_model(ui)


async def test_a_server_that_wants_a_key_is_asked_for_one_until_it_works(world, first_start):
    demand_key(world.server, "right")
    async with driven(world, **first_start) as ui:
        await type_address(ui, world.server.url)
        await ui.see("The server wants a key")
        await ui.press(*"wrong", "enter")
        await ui.see("The server answered 401: Invalid API key.")

        await ui.press(*"right", "enter")
        await take_the_first_model(ui)
        await ui.finish_turn()

    assert world.server.headers[-1]["Authorization"] == "Bearer right"


async def test_resuming_finds_the_key_that_was_typed_for_an_address(world, first_start):
    demand_key(world.server, "right")
    async with driven(world, **first_start) as ui:
        await type_address(ui, world.server.url)
        await ui.see("The server wants a key")
        await ui.press(*"right", "enter")
        await take_the_first_model(ui)
        await ui.finish_turn()

    async with driven(world, **vars(ui.app.resumption.options)) as ui:
        await ui.finish_turn()

    assert world.server.headers[-1]["Authorization"] == "Bearer right"


async def test_a_new_default_that_would_get_the_launchs_key_is_pointed_out(world):
    async with driven(world, base_url=f"{world.server.address}/elsewhere") as ui:
        await ui.say(f"/setup {world.server.url}")
        await take_the_first_model(ui)

        await ui.see("While TOOLCHAT_API_KEY is set, the next start sends its key")


async def test_a_server_with_no_list_is_tried_with_a_models_name(world, first_start):
    world.server.pages["/v1/models"] = Http(404)
    async with driven(world, **first_start) as ui:
        await type_address(ui, world.server.url)
        await ui.see("The server lists no models")
        world.server.play(refusal(404, "no such model"), answer("Hello"))
        await ui.press(*"min", "enter")
        await ui.see("no such model")

        await ui.press("e", "enter")
        await ui.see("This is now the default")

        assert ui.conversation.model.profile.model == "mine"


async def test_leaving_a_step_comes_back_to_the_welcome_with_nothing_chosen(world, first_start):
    async with driven(world, **first_start) as ui:
        await type_address(ui, world.server.url)
        await ui.see("Which model?")

        await ui.press("escape")
        await ui.see("Welcome.")

        assert ui.conversation.model.server is None
    assert read_default_profile(world) == ""


async def test_setup_takes_an_address_and_profile_default_leads_back_there(world, first_start):
    async with driven(world, model="other") as ui:
        await ui.say(f"/setup {world.server.url}/chat/completions")
        await take_the_first_model(ui)
        await ui.say("/model other")

        await ui.say("/profile default")

        await ui.see(", with mock.")


async def test_a_first_start_takes_a_providers_key(world, first_start):
    add_provider(world)
    async with driven(world, **first_start) as ui:
        await type_providers_key(ui, ["k", "1", "enter"])
        await take_the_first_model(ui)
        await ui.finish_turn()

    assert read_default_profile(world) == "mine"
    assert world.server.headers[-1]["Authorization"] == "Bearer k1"
    assert world.server.last["model"] == "other"


async def test_a_key_that_cannot_be_stored_works_with_a_warning(world, first_start):
    add_provider(world)
    world.keyring = Keyring(fail.Keyring())
    async with driven(world, **first_start) as ui:
        await type_providers_key(ui, ["k", "1", "enter"])
        await take_the_first_model(ui)

        await ui.see("MY_KEY")
        await ui.finish_turn()


async def test_a_key_is_not_shown_as_it_is_typed(world, first_start):
    add_provider(world)
    async with driven(world, **first_start) as ui:
        await type_providers_key(ui, "k1k2")

        await ui.see("••••")
        assert "k1k2" not in ui.text


async def test_a_config_that_cannot_be_saved_leaves_the_server_in_use(world, first_start):
    async with driven(world, (200, 24), **first_start) as ui:
        await type_address(ui, world.server.url)
        await ui.see("Which model?")
        world.configure("[broken")

        await ui.press("enter")
        await ui.see("is not valid TOML")

        assert ui.conversation.model.profile.model == "mock"


async def test_setup_waits_for_a_turn(world, first_start, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.say("/setup")

        await ui.see("A turn is running.")


async def test_an_early_message_returns_to_the_draft_at_the_welcome(world, first_start, hold_back):
    may_open = hold_back(Workspace, "open")
    async with make_app(world, **first_start).run_test() as pilot:
        ui = Driver(pilot, world)
        await ui.say("early")

        may_open.set()
        await ui.see("Welcome.")

        assert ui.composer.text == "early"


@pytest.mark.parametrize("line", ["/model", "/effort low", "/api"])
async def test_after_leaving_the_welcome_there_is_no_model_to_change(world, first_start, line):
    async with driven(world, **first_start) as ui:
        await ui.see("Welcome.")
        await ui.press("escape")
        await ui.see("No model is chosen yet")

        await ui.say(line)

        await ui.see("Choose a server first")


async def test_a_profile_whose_key_is_missing_is_pointed_out(world, first_start):
    add_provider(world)
    async with driven(world, **first_start, profile="mine") as ui:
        await ui.see("mine needs a key.")


async def test_a_message_with_no_server_opens_the_welcome_and_stays_in_the_draft(
    world, first_start
):
    async with driven(world, **first_start) as ui:
        await ui.see("Welcome.")
        await ui.press("escape")
        await ui.see("No model is chosen yet")

        await ui.say("hello")

        await type_address(ui, world.server.url)
        await take_the_first_model(ui)
        assert ui.composer.text == "hello"
        assert "hello" not in str(world.server.bodies)


async def test_an_early_key_opens_no_screen_over_the_welcome(world, first_start, hold_back):
    may_open = hold_back(Workspace, "open")
    async with make_app(world, **first_start).run_test(size=(120, 36)) as pilot:
        await pilot.press("f1")

        may_open.set()
        await Driver(pilot, world).see("for two cores")

        assert len(pilot.app.screen_stack) == 2
