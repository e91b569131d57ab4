"""How the commands' dialogs look. After a deliberate change: pytest --snapshot-update."""

from functools import partial

import pytest
from textual.widgets import Input

from tests.support.pilot import Driver, make_app
from tests.support.server import asking
from tests.support.world import World
from toolchat.config.profiles import LOCAL_SERVERS


async def show_after(line, text, ui):
    await ui.say(line)
    await ui.see(text)


async def show_failed_address(ui):
    await ui.say("/setup box:port")
    await ui.see("not a server's address")


async def show_reached_limit(ui):
    await ui.finish_turn(asking(("lab.echo", {"text": "one"}), ("lab.echo", {"text": "two"})))
    ui.screen.show_session([])  # A call's time would differ from run to run.
    await show_after("/limits", "Raise for good", ui)


async def show_palette(ui):
    await ui.press("ctrl+p")
    await ui.see("/sessions")


SCENES = {
    "help": partial(show_after, "/help", "Stop the turn"),
    "help_on_a_command": partial(show_after, "/help ask", "Choices"),
    "picker": partial(show_after, "/effort", "xhigh"),
    "welcome": partial(show_after, "/setup", "for two cores"),
    "failed_address": show_failed_address,
    "reached_limit": show_reached_limit,
    "palette": show_palette,
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_dialog(environment, server, snap_compare, scene):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    tables = [f'[profiles.{name}]\nbase_url = "{server.address}/absent"' for name in LOCAL_SERVERS]
    tables += [f'[profiles.example]\nbase_url = "{server.url}"', "[limits]\ncalls = 1"]
    world.configure("\n".join(tables))

    async def show_scene(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        await SCENES[scene](ui)
        for line in ui.app.screen.query(Input):
            line.cursor_blink = False

    assert snap_compare(
        make_app(world, profile="example"), terminal_size=(80, 24), run_before=show_scene
    )
