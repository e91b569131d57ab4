"""How the panes look in each state. After a deliberate change: pytest --snapshot-update."""

from pathlib import Path

import pytest

from tests.support.pilot import Driver
from toolchat import events as ev
from toolchat.config.schema import Config, Profile
from toolchat.config.settings import Options, Server
from toolchat.ui.app import ToolchatApp

CALLS = [ev.Call(number=n, index=n, id=f"c{n}", name="crm__find", arguments='{"id": 7}') for n in range(4)]
SESSION = [
    ev.TurnStarted("Find 東京 [/b]"),
    ev.ReplyEnded(text="## Plan\n\n- **look** it `up`\n\n```python\nprint(1)\n```", reasoning="hm", calls=CALLS),
    *(
        ev.CallReady(n, "crm.find", effect, {"id": 7})
        for n, effect in enumerate(["read", "irreversible", "write", "read"])
    ),
    ev.CallEnded(0, "done", "Ada", seconds=0.012),
    ev.CallEnded(1, "denied", "[error] denied by the user"),
    ev.CallEnded(2, "failed", "[error] no such customer", seconds=1.5),
    ev.CallEnded(3, "skipped", "[error] not run again"),
    ev.CallStarted(4, 0, "fs.write"),
    ev.ArgumentsDelta(4, '{"path": "a.md", "content": "one\\ntw'),
]


@pytest.mark.parametrize(("theme", "size"), [("dark", (120, 32)), ("light", (80, 24))], ids=["dark", "light"])
def test_the_main_screen(home, snap_compare, theme, size):
    async def fill(pilot):
        ui = Driver(pilot)
        await ui.ready()
        ui.panes.start_over(SESSION)
        await pilot.pause(0.2)

    server = Server("example", Profile(base_url=home.server.url, model="mock"))
    config = Config(theme=theme, profiles={"example": server.profile})
    app = ToolchatApp(Options(workspace=Path(home.workspace), no_builtin=True), config, server)
    assert snap_compare(app, terminal_size=size, run_before=fill)
