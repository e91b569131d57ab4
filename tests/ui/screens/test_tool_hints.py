from tests.support.hinted import STATUS, Desk
from tests.support.pilot import driven
from tests.support.server import asking

ONLY_DESK = {"tools": ()}


def list_effects(app):
    return [spec.effect for spec in app.workspace.tools.specs]


async def test_one_key_adopts_a_servers_hints_and_takes_them_back(world):
    async with driven(world, **Desk(world).options, **ONLY_DESK) as ui:
        await ui.press("ctrl+t")
        await ui.see("irreversible → read   status")

        await ui.press("E")
        await ui.see("2 adopted")
        assert list_effects(ui.app) == ["read", "write", "irreversible", "irreversible"]

        await ui.press("E")
        await ui.see("2 taken back")
        assert set(list_effects(ui.app)) == {"irreversible"}


async def test_the_key_on_a_tool_adopts_its_hint_alone_until_it_changes(world):
    desk = Desk(world)
    async with driven(world, **desk.options, **ONLY_DESK) as ui:
        await ui.press("ctrl+t")
        await ui.see("desk.status")

        await ui.press("down", "E")
        await ui.see("1 adopted")
        desk.edit("status", description="Resets all.")

        await ui.see("It is irreversible again: its description changed")


async def test_the_approval_dialog_points_to_the_key(world):
    world.server.play(asking(STATUS))
    async with driven(world, **Desk(world).options) as ui:
        await ui.say("go")

        await ui.see("E in /tools adopts that")
