import pytest

from tests.support.environment import KEY
from tests.support.server import Server, answer, asking
from tests.support.waiting import until
from tests.ui.tap.driving import exchange, request, tapped

FIRST = request("Where is it?")
SECOND = request("Where is it?", *exchange("get_order", {"id": "A1"}, "left the depot"))


async def play_two_requests(world, ui):
    world.server.play(asking(("get_order", {"id": "A1"})), answer("Shipped."), answer("In a fork."))
    await ui.post(FIRST)
    await ui.post(SECOND)
    await ui.see("Shipped.")
    await until(lambda: not ui.shown.is_busy)


async def test_one_key_asks_the_latest_request_again_with_toolchats_key(world):
    async with tapped(world) as ui:
        await play_two_requests(world, ui)
        await ui.press("ctrl+r")
        await ui.see("In a fork.")

        assert ui.is_in_chat
        assert world.server.last == SECOND
        assert world.server.headers[-1]["Authorization"] == f"Bearer {KEY}"

        await ui.press("ctrl+s")
        await ui.see("Shipped.")
        assert "In a fork." not in ui.text
        await ui.press("ctrl+s")
        await ui.see("In a fork.")


async def test_a_selected_call_carries_on_from_its_own_request(world):
    async with tapped(world) as ui:
        await play_two_requests(world, ui)
        await ui.press("tab", "ctrl+r")
        await ui.see("In a fork.")

        assert world.server.last == FIRST


async def test_the_inspector_carries_on_from_the_step_under_its_cursor(world):
    async with tapped(world) as ui:
        await play_two_requests(world, ui)
        await ui.press("f2")
        await ui.see("^r retry in a fork")
        await ui.press("ctrl+r")
        await ui.see("In a fork.")

        assert world.server.last == FIRST


async def test_a_typed_message_is_sent_in_a_fork(world):
    async with tapped(world) as ui:
        await play_two_requests(world, ui)
        await ui.say("By which carrier?")
        await ui.see("In a fork.")

        *earlier, said, asked = world.server.last["messages"]
        assert earlier == SECOND["messages"]
        assert (said["content"], asked["content"]) == ("Shipped.", "By which carrier?")


async def test_a_message_with_no_conversation_stays_in_the_draft(world):
    async with tapped(world) as ui:
        await ui.say("hello")
        await ui.see("No conversation has arrived yet.")

        assert ui.composer.text == "hello"


async def test_with_no_server_the_upstream_is_only_offered(world, monkeypatch):
    async def find_none(_onboarding):
        return []

    monkeypatch.setattr("toolchat.engine.onboarding.Onboarding.find_running_servers", find_none)
    async with tapped(world, base_url=None) as ui:
        await play_two_requests(world, ui)
        await ui.say("By which carrier?")
        await ui.see("Use the program's server")
        await ui.press("escape")
        await ui.see("No model is chosen yet")

        assert (len(world.server.bodies), world.server.fetched) == (2, [])
        assert ui.app.chat_screen.composer.text == "By which carrier?"


async def test_the_taps_allow_rules_do_not_reach_the_chat(world):
    world.plugin("shop.py", "@tool(effect='write')\ndef erase() -> str:\n    'Erase.'\n")
    async with tapped(world, ask="all", allow=("*",)) as ui:
        await play_two_requests(world, ui)
        await ui.press("ctrl+r")
        await ui.see("In a fork.")
        await until(lambda: not ui.app.chat.turns.is_busy)
        ui.app.chat.dispatcher.run_command("new")
        await ui.see("This is a new session.")
        ui.app.chat.dispatcher.run_command("model", "mock")
        await ui.see("The model is now mock.")
        world.server.play(asking(("shop.erase", {})))
        ui.app.chat_screen.composer.insert("Erase it.")
        await ui.press("enter")
        await ui.see("Approve shop.erase?")


@pytest.fixture
def default_server(world):
    """Toolchat's default is not the program's server, and the launch does not name it."""
    server = Server()
    server.fallback = answer("From the default.")
    world.variables["OPENAI_BASE_URL"] = server.url
    yield server
    server.close()


async def test_a_fork_goes_to_another_server_only_once_that_is_chosen(world, default_server):
    async with tapped(world, base_url=None) as ui:
        await play_two_requests(world, ui)
        await ui.press("ctrl+r")
        await ui.see("Where should the fork go?")
        assert default_server.bodies == []

        await ui.press("down", "enter")
        await ui.see("From the default.")
        await until(lambda: not ui.app.chat.turns.is_busy)
        await ui.press("ctrl+s", "ctrl+r")
        await until(lambda: len(default_server.bodies) == 2)


async def test_a_fork_can_go_to_the_programs_server_with_its_model(world, default_server):
    async with tapped(world, base_url=None) as ui:
        await play_two_requests(world, ui)
        await ui.press("ctrl+r")
        await ui.see("Where should the fork go?")
        world.server.fallback = answer("In a fork.")  # The server is tried first.
        await ui.press("enter")
        await ui.see("In a fork.")

    assert world.server.last == SECOND
    assert "Authorization" not in world.server.headers[-1]
    assert default_server.bodies == []
    assert not world.folders.config_file.exists()
