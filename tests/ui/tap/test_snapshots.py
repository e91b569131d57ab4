"""How a tap looks. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.server import answer, asking, usage
from tests.support.waiting import until
from tests.support.world import World
from tests.ui.tap.driving import TapDriver, exchange, make_tap_app, request
from toolchat.ui.chat.header import TapFacts

ASKED = "Cancel order A1 if it has not shipped."
PRINT = "echo agent: starting; echo agent: looking up order A1"
RELAY = "http://127.0.0.1:41234/Zk3vQ9"


async def look_up_and_cancel(world, ui):
    world.server.play(
        [*asking(("get_order", {"id": "A1"})), usage(300, 12)],
        [
            *answer("It has not shipped.")[:-1],
            *asking(("cancel_order", {"id": "A1"})),
            usage(340, 20),
        ],
    )
    await ui.see("exit 0")
    await ui.post(request(ASKED))
    return ui.start_post(request(ASKED, *exchange("get_order", {"id": "A1"}, "in the warehouse")))


async def watch(world, ui):
    await (await look_up_and_cancel(world, ui))
    await ui.see("cancel_order")
    await until(lambda: not ui.shown.is_busy)
    await ui.say("/conversation 1")
    await ui.converse("Write a title for this chat.")
    await ui.see("1 of 2")


async def hold(world, ui):
    ui.posting = await look_up_and_cancel(world, ui)
    await ui.wait_for_approval()


async def listen(world, ui):
    await ui.see("Nothing has arrived yet.")


SCENES = {
    "watch": (watch, {"command": ("sh", "-c", PRINT)}),
    "hold": (hold, {"command": ("sh", "-c", PRINT), "ask": "all", "allow": ("get_*",)}),
    "listen": (listen, {}),
}


@pytest.mark.parametrize(
    ("scene", "size"),
    [
        ("watch", (80, 24)),
        ("watch", (120, 35)),
        ("hold", (80, 24)),
        ("hold", (120, 35)),
        ("listen", (80, 24)),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_the_tap(environment, server, snap_compare, monkeypatch, scene, size):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    act, options = SCENES[scene]

    def hide_port(*, upstream, **facts):
        return TapFacts(upstream="api.example.com", **facts)

    monkeypatch.setattr("toolchat.ui.tap.screen.TapFacts", hide_port)
    if scene == "listen":
        variables = {"OPENAI_BASE_URL": f"{RELAY}/v1", "ANTHROPIC_BASE_URL": RELAY}
        monkeypatch.setattr("toolchat.tap.tap.Tap.variables", variables)
        monkeypatch.setattr("toolchat.ui.tap.startup.OVERDUE_SECONDS", 0)

    async def prepare(pilot):
        ui = TapDriver(pilot, world)
        await ui.wait_until_ready()
        await act(world, ui)
        ui.screen.output.catch_up()
        ui.screen.panes.paint()

    assert snap_compare(make_tap_app(world, **options), terminal_size=size, run_before=prepare)
