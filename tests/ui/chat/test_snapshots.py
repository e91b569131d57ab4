"""How the panes look in each state. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.pilot import Driver, make_app
from tests.support.world import World
from toolchat.core import events as ev

READY_CALLS = [
    ev.CallReady(1, "fs.read", "read", {"path": "prices.py"}),
    ev.CallReady(2, "fs.edit", "write", {"path": "prices.py", "old": "1", "new": "2"}),
    ev.CallReady(3, "shell.run", "irreversible", {"command": "pytest -q"}),
    ev.CallReady(4, "crm.erase", "irreversible", {"id": 7}),
    ev.CallReady(5, "fs.list", "read", {}),
]
CALLS = [ev.Call(number=ready.call, id="c", name=ready.tool, arguments="") for ready in READY_CALLS]
SESSION = [
    ev.TurnStarted("Find 東京 [/b]"),
    ev.ReplyEnded(
        text="## Plan\n\n- **look** it `up`\n\n```python\nprint(1)\n```",
        reasoning="hm",
        calls=CALLS,
    ),
    *READY_CALLS,
    ev.CallEnded(1, "done", "x = 1", outcome="lines 1–129 of 3,825"),
    ev.CallRunning(2, "write", "", diff="@@ -1 +1 @@\n-x = 1\n+x = 2"),
    ev.CallEnded(2, "done", "Edited.", seconds=0.012, outcome="+1 −1"),
    ev.CallEnded(3, "failed", ".\n" * 9 + "\x1b[31mFAILED\x1b[0m", seconds=1.5, outcome="exit 1"),
    ev.CallEnded(4, "denied", "[error] denied by the user"),
    ev.CallEnded(5, "skipped", "[error] not run again"),
    ev.CallStarted(6, 0, "fs.write"),
    ev.ArgumentsDelta(6, '{"path": "a.md", "content": "one\\ntw'),
]


@pytest.mark.parametrize(
    ("theme", "size", "keys"),
    [
        ("dark", (120, 32), []),
        ("light", (80, 24), []),
        ("dark", (120, 32), ["tab", "home", "down"]),
    ],
    ids=["dark", "light", "selected"],
)
def test_the_main_screen(environment, server, snap_compare, theme, size, keys):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    world.configure(f'theme = "{theme}"\n[profiles.example]\nbase_url = "{server.url}"')

    async def show_session(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        await ui.see("0 tools")
        ui.screen.show_session(SESSION)
        await ui.see("fs.write")
        await ui.press(*keys)

    app = make_app(world, profile="example", tools=())
    assert snap_compare(app, terminal_size=size, run_before=show_session)
