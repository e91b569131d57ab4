"""How the screen looks around its panes. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.pilot import Driver, make_app
from tests.support.world import World
from toolchat.core import events as ev
from toolchat.engine.workspace import Workspace

SESSION = [ev.TurnStarted("Round the totals."), ev.ReplyEnded(text="They are rounded.")]


async def show_greeting(ui):
    await ui.see("Press Tab")


async def list_commands(ui):
    await ui.press(*"/ins")
    await ui.see("/inspect")


async def list_files(ui):
    await ui.press(*"See @pric")
    await ui.see("src/prices.py")
    await ui.press("down")
    await ui.see("› src/prices.py")


async def edit_with_a_paste_and_a_hint(ui):
    ui.screen.show_session(SESSION)
    await ui.press("alt+up", "space")
    await ui.paste("line\n" * 200)
    ui.screen.show_hint("A turn is running. Wait for it, or stop it with Escape.", "error")
    await ui.see("[pasted 200 lines]")


@pytest.mark.parametrize(
    "act",
    [show_greeting, list_commands, list_files, edit_with_a_paste_and_a_hint],
)
def test_the_input_area(environment, server, snap_compare, monkeypatch, act):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    world.configure(f'[profiles.example]\nbase_url = "{server.url}"')
    for name in ("src/prices.py", "tests/test_prices.py", "shots/app_rich.png"):
        world.write(name, "x" * 1200)

    async def has_sandbox(_workspace):
        return True

    async def prepare(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        await act(ui)

    monkeypatch.setattr(Workspace, "has_sandbox", has_sandbox)
    app = make_app(world, profile="example", effort="high")
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
