import subprocess
import sys

from tests.support.pilot import driven
from tests.support.server import asking, refusal
from tests.ui.screens.stored import read_footer, store
from tests.ui.why.troubled import TROUBLED
from toolchat.ui.inspector.screen import Inspector


def test_a_launch_loads_neither_why_nor_experiments():
    script = "import sys, toolchat.ui.startup, toolchat.ui.tap.startup; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert [name for name in loaded if {"why", "experiments"} & set(name.split("."))] == []


async def test_a_failed_turn_names_the_key_that_says_why(world):
    async with driven(world, size=(80, 24), tools=()) as ui:
        world.server.play(refusal(400, "Unreadable."))
        await ui.say("go")
        await ui.see("F12 says why.")
        await ui.see("f12 why")

        await ui.press("f12")

        await ui.see("Unreadable.")
        assert ui.rows[0].startswith(" Why")
        assert len(world.server.bodies) == 1


async def test_w_on_a_call_opens_its_finding_and_enter_the_call_on_a_cyrillic_layout(world):
    async with driven(world, tools=()) as ui:
        await ui.finish_turn(asking(("first_invention", {}), ("second_invention", {})))
        await ui.press("tab", "up")
        await ui.see("w why")

        await ui.press("ц")
        await ui.see("The model's fault")
        await ui.press("enter")

        assert isinstance(ui.app.screen, Inspector)
        assert ui.app.screen.rows.current.call.number == 1


async def test_from_the_inspector_enter_comes_back_to_the_marked_bytes(world):
    async with driven(world, size=(50, 14), tools=()) as ui:
        await ui.say(f"/inspect {store(ui, TROUBLED).id}")
        await ui.see("Inspector")
        await ui.press("down", "w")
        await ui.see("The fault of the app")

        await ui.press("enter")

        await ui.see("Inspector")
        await ui.see("▶ ")
        assert len(ui.app.screen_stack) == 2
        assert read_footer(ui).startswith(" w why")
