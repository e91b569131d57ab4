"""How the Why screen looks. After a deliberate change: pytest --snapshot-update."""

from tests.support.pilot import Driver, make_app
from tests.support.world import World
from tests.ui.screens.stored import store
from tests.ui.why.troubled import TROUBLED


def test_the_findings(environment, server, snap_compare):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)

    async def open_screen(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        await ui.say(f"/why {store(ui, TROUBLED).id}")
        await ui.see("The fault of the app")

    assert snap_compare(make_app(world, tools=()), terminal_size=(80, 24), run_before=open_screen)
