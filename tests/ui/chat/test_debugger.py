"""A plugin's live output and its breakpoints in the chat."""

import pytest

from tests.support.pilot import Driver, driven, make_app
from tests.support.server import answer, asking
from tests.support.waiting import until
from tests.support.world import World
from toolchat.core.debugger import Pause
from toolchat.engine.workspace import Workspace
from toolchat.ui.dialogs import pdb
from toolchat.ui.dialogs.pdb import PdbDialog

PLUGIN = """
    import atexit, time
    from pathlib import Path

    atexit.register(print, "pool closed")

    @tool(effect="read")
    def total(price: int = 20):
        while Path("hold").exists():
            time.sleep(0.01)
        breakpoint()
        print("adding", "tax")
        return price + 1

    @tool(effect="read")
    def chatter(context: Context):
        context.progress("halfway")
        print("10%\\r90%\\nfor the", "user \\x1b[2J")
        time.sleep(600)
"""
SOURCE = """\
def total(order: Order) -> int:
    cents = sum(line.price for line in order.lines)
    breakpoint()
    return round(cents * RATES["[bold]"])
"""


@pytest.fixture
def plugin(world):
    world.plugin("shop.py", PLUGIN)
    world.server.play(asking(("shop.total", {})), answer("Finished"))


async def enter(ui, command):
    await until(lambda: ui.app.screen.focused is not None)
    ui.press_at_once(*command, "enter")


async def reach_breakpoint(ui):
    await ui.say("go")
    await ui.see("pdb · shop.total")


async def test_a_card_shows_output_beside_progress_and_the_model_gets_neither(world):
    world.plugin("shop.py", PLUGIN)
    world.server.play(asking(("shop.chatter", {})))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("for the user ␛[2J")
        await ui.see("halfway")
        assert "10%" not in ui.text
        await ui.press("escape")
        await ui.wait_until_idle()
        await ui.finish_turn()
        assert "for the user" in ui.screen.transcript.calls.cards[0].call.ended.debug
    assert "for the user" not in str(world.server.last)


async def test_stepping_shows_values_and_output_and_continue_closes_the_dialog(world, plugin):
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        for command in ["price*=111", "price", "r"]:
            await enter(ui, command)
        await ui.see("2220")
        await ui.see("adding tax")
        await enter(ui, "c")
        await ui.see("Finished")
    assert world.server.results == ["2221"]


async def test_up_recalls_a_command(world, plugin):
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        await enter(ui, "price+=100")
        await ui.see("(Pdb) price+=100")
        await ui.press("up", "enter")
        await enter(ui, "c")
        await ui.see("Finished")
    assert world.server.results == ["221"]


async def test_escape_hides_it_and_f9_brings_it_back(world, plugin):
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        await ui.press("escape")
        await ui.see("shop.total waits at a breakpoint. F9 opens pdb.")
        await ui.press("f9")
        await ui.see("pdb · shop.total")
        await enter(ui, "c")
        await ui.see("Finished")


async def test_ctrl_c_stops_the_turn(world, plugin):
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        await ui.press("ctrl+c")
        await ui.see("Stopped.")
        await until(lambda: "breakpoint" not in ui.text)
    assert len(world.server.bodies) == 1


async def test_it_does_not_open_over_a_draft(world, plugin):
    hold = world.write("hold", "")
    async with driven(world) as ui:
        await ui.say("go")
        await ui.press("q")
        hold.unlink()
        await ui.see("F9 opens pdb")
        await ui.press(*"uite")
        assert ui.composer.text == "quite"
        assert not isinstance(ui.app.screen, PdbDialog)


async def test_keys_that_were_on_their_way_go_to_the_draft(world, plugin, monkeypatch):
    monkeypatch.setattr(pdb, "GUARD_SECONDS", 600)
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        await ui.press("q", "enter", "u")
        ui.app.screen._end_guard()
        await ui.see("F9 opens pdb")
        assert ui.composer.text == "qu"
        assert ui.app.chat.turns.is_busy


async def test_quitting_at_a_breakpoint_runs_the_exit_handlers(world, plugin):
    async with driven(world) as ui:
        await reach_breakpoint(ui)
        notices = []
        ui.app.workspace.subscribe(notices.append)
    assert "pool closed" in notices[-1].text


def test_snapshots_of_pdb(environment, server, snap_compare, monkeypatch):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    world.configure(f'[profiles.example]\nbase_url = "{server.url}"')
    place = {"file": "/shop/tools/shop.py", "line": 14, "function": "total", "first_line": 11}
    pause = {"subject": "shop.total", "prompt": "(Pdb) ", "source": SOURCE, **place}

    async def has_sandbox(_workspace):
        return True

    async def debug(debugger):
        await debugger.ask(Pause(output="> /shop/tools/shop.py(14)total()\n", **pause))
        await debugger.ask(Pause(output="1999\n", **pause))

    async def prepare(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        ui.app.run_worker(debug(ui.app._debugger))
        await ui.see("pdb · shop.total")
        await enter(ui, "cents")
        await ui.see("1999")
        ui.app.screen.focused.cursor_blink = False

    monkeypatch.setattr(Workspace, "has_sandbox", has_sandbox)
    app = make_app(world, profile="example")
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
