import pytest

from tests.support.pilot import driven
from tests.support.server import Http
from tests.support.waiting import until


def configure_profile(world, more=""):
    world.configure(f'[profiles.Mine]\nbase_url = "{world.server.url}"\nmodel = "mock"\n{more}')
    return {"profile": "Mine", "base_url": None, "model": None}


async def wait_for_model(ui, name):
    await until(lambda: ui.conversation.model.profile.model == name)


async def test_the_model_picker_starts_on_the_model_in_use(world):
    async with driven(world, model="other") as ui:
        await ui.press("f3")
        await ui.see("› ● other")

        await ui.press("up", "enter")
        await ui.see("The model is now mock.")
        await ui.finish_turn()

    assert world.server.last["model"] == "mock"


async def test_a_model_can_be_typed_where_the_server_has_no_list(world):
    world.server.pages["/v1/models"] = Http(404)
    async with driven(world) as ui:
        await ui.press("f3")
        await ui.see("No list; type a name.")

        await ui.press(*"mine", "enter")

        await wait_for_model(ui, "mine")


async def test_a_named_model_is_taken_on_trust_where_the_server_has_no_list(world):
    world.server.pages["/v1/models"] = Http(404)
    async with driven(world) as ui:
        await ui.say("/model Mine")

        await wait_for_model(ui, "Mine")


async def test_a_named_model_gets_the_servers_spelling(world):
    async with driven(world) as ui:
        await ui.say("/model OTHER")

        await wait_for_model(ui, "other")


async def test_words_after_model_filter_the_list(world):
    async with driven(world) as ui:
        await ui.say("/model ot er")
        await ui.see("› other")

        await ui.press("enter")

        await wait_for_model(ui, "other")


async def test_a_model_that_is_not_listed_is_used_only_once_it_is_confirmed(world):
    async with driven(world) as ui:
        await ui.say("/model banana")
        await ui.see("banana  not in the server's list")
        assert ui.conversation.model.profile.model == "mock"

        await ui.press("enter")

        await wait_for_model(ui, "banana")


async def test_the_default_model_is_the_profiles(world):
    async with driven(world, **configure_profile(world) | {"model": "other"}) as ui:
        await ui.say("/model default")

        await wait_for_model(ui, "mock")


async def test_a_servers_model_that_is_named_default_can_be_picked(world):
    world.server.pages["/v1/models"] = Http(200, {"data": [{"id": "default"}, {"id": "mock"}]})
    async with driven(world) as ui:
        await ui.press("f3")
        await ui.see("● mock")

        await ui.press("up", "enter")

        await wait_for_model(ui, "default")


@pytest.mark.parametrize("path", ["/v1", "", "/v1/chat/completions"])
async def test_an_address_as_the_profile_asks_for_a_model(world, path):
    async with driven(world) as ui:
        await ui.say(f"/profile {world.server.address.removeprefix('http://')}{path}")
        await ui.see("other")

        await ui.press("down", "enter")

        await wait_for_model(ui, "other")
        assert ui.conversation.model.profile.base_url == world.server.url


async def test_a_profile_is_found_in_any_letter_case(world):
    configure_profile(world)
    async with driven(world) as ui:
        await ui.say("/profile mINE")

        await ui.see("The server is now Mine, with mock.")


async def test_the_profile_picker_starts_on_the_server_in_use(world):
    async with driven(world, **configure_profile(world)) as ui:
        await ui.say("/profile")

        await ui.see("› ● Mine")


async def test_the_default_profile_is_the_configs(world):
    world.configure(f'profile = "a"\n[profiles.a]\nbase_url = "{world.server.url}"\nmodel = "m"')
    async with driven(world, profile="generic") as ui:
        await ui.say("/profile default")

        await ui.see("The server is now a, with m.")


async def test_there_may_be_no_default_profile(world):
    async with driven(world) as ui:
        await ui.say("/profile default")

        await ui.see("There is no default server yet.")


async def test_the_local_profile_asks_for_a_model_before_anything_is_downloaded(world):
    async with driven(world) as ui:
        await ui.say("/profile LOCAL")
        await ui.see("a weak demo")

        await ui.press("escape")
        await ui.wait_until_idle()

        assert ui.conversation.model.server.name == "generic"


async def test_the_api_is_picked_from_a_list(world):
    async with driven(world) as ui:
        await ui.say("/api")
        await ui.see("› ● chat")

        await ui.press("down", "enter")

        await ui.see("The API is now responses.")


async def test_the_api_outlasts_a_change_of_model(world):
    async with driven(world) as ui:
        await ui.say("/api TEXT")

        await ui.say("/model other")

        await wait_for_model(ui, "other")
        assert ui.conversation.model.profile.api == "text"


async def test_the_default_api_is_the_profiles(world):
    async with driven(world, **configure_profile(world, 'api = "text"'), api="chat") as ui:
        await ui.say("/api default")

        await ui.see("The API is now text.")


async def test_the_effort_is_sent(world):
    async with driven(world) as ui:
        await ui.say("/effort LOW")
        await ui.see("The reasoning effort is now low.")

        await ui.finish_turn()

    assert world.server.last["reasoning_effort"] == "low"


@pytest.mark.parametrize("option", [None, "low"])
async def test_the_effort_of_an_option_or_a_profile_can_be_unset(world, option):
    launch = configure_profile(world, 'reasoning_effort = "high"')
    async with driven(world, **launch, effort=option) as ui:
        await ui.say("/effort default")

        await ui.finish_turn()

    assert "reasoning_effort" not in world.server.last


@pytest.mark.parametrize(("configured", "resumed"), [("", None), ("high", "")])
async def test_an_unset_effort_is_resumed_only_against_a_profiles_level(world, configured, resumed):
    launch = configure_profile(world, f'reasoning_effort = "{configured}"')
    async with driven(world, **launch) as ui:
        await ui.say("/effort default")
        await ui.see("now unset")
        await ui.finish_turn()

    assert ui.conversation.setup.effort == resumed


async def test_an_unusual_effort_from_the_launch_stays_a_choice(world):
    async with driven(world, effort="Ultra") as ui:
        await ui.say("/effort low")
        await ui.say("/effort ultra")

        await ui.finish_turn()

    assert world.server.last["reasoning_effort"] == "Ultra"


async def test_the_effort_picker_starts_on_the_level_in_use(world):
    async with driven(world, effort="high") as ui:
        await ui.say("/effort")

        await ui.see("› ● high")


async def test_a_change_of_effort_keeps_the_servers_only_model(world):
    world.server.pages["/v1/models"] = Http(200, {"data": [{"id": "only"}]})
    async with driven(world, model=None) as ui:
        await ui.finish_turn()

        await ui.say("/effort low")
        await ui.see("The reasoning effort is now low.")

        assert ui.conversation.model.profile.model == "only"
