import json

import pytest

from tests.support.pilot import driven
from tests.support.server import Http, Server, answer, refusal
from tests.support.waiting import until
from tests.ui.screens.stored import store
from tests.ui.tap import driving
from tests.ui.why.troubled import TOOLS, USER, refused, request
from toolchat.core import events as ev

CURSED = {"type": "function", "function": {"name": "cursed"}}
REFUSED = [(0, ev.TurnStarted("Go")), *refused(request(USER, tools=[*TOOLS, CURSED]))]


def refuse_the_cursed(body):
    if "cursed" in json.dumps(body):
        return refusal(400, "Bad request.")
    whole = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}
    return answer("ok") if body.get("stream") else Http(200, whole)


async def ask_to_shrink(ui):
    await ui.say(f"/why {store(ui, REFUSED).id}")
    await ui.see("s shrink")
    await ui.press("s")
    await ui.see("60")


async def test_the_result_can_be_copied_and_saved_and_outlasts_the_screen(world):
    world.server.fallback = refuse_the_cursed
    async with driven(world, tools=()) as ui:
        await ask_to_shrink(ui)
        await ui.see("but the request went to")
        await ui.confirm()
        await ui.see("The smallest request that failed")

        await ui.press("escape")
        await ui.say("/why 5e551")
        await ui.see("◆ shrink")
        await ui.press("end", "c", "x", "enter")

        assert "cursed" in ui.app.clipboard
        assert "get_order" not in ui.app.clipboard
        assert ui.app.clipboard in (world.folder / "why-5e5510000001.md").read_text()


async def test_only_a_deliberate_key_sends_and_the_typed_budget_holds(world):
    world.server.fallback = refuse_the_cursed
    async with driven(world, tools=()) as ui:
        await ask_to_shrink(ui)
        dialog = ui.app.screen
        await ui.wait_out_guard()

        dialog._guard.reset()  # It is as if the dialog had only just opened.
        await ui.press("ctrl+y")
        assert ui.app.screen is dialog

        dialog._guard.start()
        await ui.wait_out_guard()
        await ui.press("y", "enter", "0", "ctrl+y")
        assert ui.app.screen is dialog
        assert world.server.bodies == []

        await ui.press("backspace", "2")
        await until(lambda: dialog._shown_budget == 2)
        await ui.press("ctrl+y")
        await ui.see("copy report")
        assert len(world.server.bodies) == 2


async def test_escape_stops_with_the_best_so_far(world, release):
    world.server.play(refusal(400, "Bad request."), [release.wait])
    async with driven(world, tools=()) as ui:
        await ask_to_shrink(ui)
        await ui.confirm()
        await until(lambda: len(world.server.bodies) == 2)
        await ui.see("esc stop")

        await ui.press("escape")

        await ui.see("The smallest request that failed")
        assert len(world.server.bodies) == 2


async def test_a_request_keeps_its_model_though_another_has_been_chosen_since(world):
    world.server.fallback = refusal(400, "Bad request.")
    async with driven(world, tools=()) as ui:
        await ui.say("go")
        await ui.see("f12 why")
        await ui.say("/model other")
        await ui.see("The model is now other.")

        await ui.press("f12", "s")

        await ui.see("requests for mock")
        assert "but the request went to" not in ui.text


@pytest.fixture
def default_server(world):
    server = Server()
    world.variables["OPENAI_BASE_URL"] = server.url
    yield server
    server.close()


async def test_the_tap_asks_for_the_server_and_keeps_the_programs_model(world, default_server):
    world.server.fallback = refuse_the_cursed
    async with driving.tapped(world, base_url=None, model="mine") as ui:
        await ui.post(driving.request("Go") | {"tools": [*TOOLS, CURSED]})
        await ui.see("F12 says why.")
        await ui.press("f12", "s")
        await ui.see("Where should the requests go?")
        await ui.press("enter")
        await ui.see("Shrink request 1?")
        await ui.see("their-model")

        await ui.confirm()

        await ui.see("The smallest request that failed")
        assert world.server.last["model"] == "their-model"
        assert driving.PROGRAM_KEY not in str(world.server.headers[-1])
        assert default_server.bodies == []
