"""How the screens look. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.pilot import Driver, make_app
from tests.support.world import World
from tests.ui.screens.stored import SHOP, store
from toolchat.sessions.info import SessionInfo

INSPECT = "/inspect 5e551"

# Each has a theme, a size, a command, the keys pressed after it, and words that then appear.
SCENES = {
    "inspector call": ("dark", (80, 24), INSPECT, [], "FAILED"),
    "inspector edit": ("dark", (160, 30), INSPECT, ["up"], "waited"),
    "inspector request": ("light", (100, 30), INSPECT, ["home", "down", "/", *"please"], "1 of 1"),
    "inspector keys": ("dark", (80, 24), INSPECT, ["f1"], "Help"),
    "sessions": ("dark", (80, 24), "/sessions test_total", [], "▾ Result"),
    "replay": ("dark", (100, 24), "/sessions", ["f5", "end", "tab"], "enter open"),
    "tools": ("dark", (80, 24), "/tools", [], "lab.echo"),
    "rules": ("light", (80, 24), "/rules", [], "Source"),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_screen(environment, server, snap_compare, monkeypatch, scene):
    theme, size, command, keys, last_words = SCENES[scene]
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    world.configure(f'theme = "{theme}"')
    world.plugin("lab.py", '"""A lab."""\n@tool(effect="read")\ndef echo(text: str): return text')
    monkeypatch.setattr(SessionInfo, "date", "2026-01-02 03:04")

    async def open_screen(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        store(ui, SHOP)
        await ui.say(command)
        await ui.wait_for_actions()
        await ui.press(*keys)
        await ui.see(last_words)
        for box in ui.app.screen.query("Input"):
            box.cursor_blink = False

    app = make_app(world, tools=(), deny=("lab.echo(secret)",) if scene == "rules" else ())
    assert snap_compare(app, terminal_size=size, run_before=open_screen)
