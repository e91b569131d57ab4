"""How the panes look in each state. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.pilot import Driver, make_app
from tests.support.world import World
from toolchat.core import events as ev

EFFECTS = ["read", "irreversible", "write", "read"]
CALLS = [
    ev.Call(number=number, index=number, id=f"c{number}", name="crm__find", arguments='{"id": 7}')
    for number in range(len(EFFECTS))
]
SESSION = [
    ev.TurnStarted("Find 東京 [/b]"),
    ev.ReplyEnded(
        text="## Plan\n\n- **look** it `up`\n\n```python\nprint(1)\n```",
        reasoning="hm",
        calls=CALLS,
    ),
    *(ev.CallReady(number, "crm.find", effect, {"id": 7}) for number, effect in enumerate(EFFECTS)),
    ev.CallEnded(0, "done", "Ada", seconds=0.012),
    ev.CallEnded(1, "denied", "[error] denied by the user"),
    ev.CallEnded(2, "failed", "[error] no such customer", seconds=1.5),
    ev.CallEnded(3, "skipped", "[error] not run again"),
    ev.CallStarted(4, 0, "fs.write"),
    ev.ArgumentsDelta(4, '{"path": "a.md", "content": "one\\ntw'),
]


@pytest.mark.parametrize(
    ("theme", "size"),
    [("dark", (120, 32)), ("light", (80, 24))],
    ids=["dark", "light"],
)
def test_the_main_screen(environment, server, snap_compare, theme, size):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    world.configure(f'theme = "{theme}"\n[profiles.example]\nbase_url = "{server.url}"')

    async def show_session(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        ui.screen.show_session(SESSION)
        await ui.see("fs.write")

    app = make_app(world, profile="example", tools=())
    assert snap_compare(app, terminal_size=size, run_before=show_session)
