from tests.support.hinted import Desk
from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.waiting import until

SEND = ("lab.send", {"to": "ada"})


async def test_a_call_asks_again_once_its_grant_is_revoked(world):
    world.server.play(asking(SEND), answer("Finished"), asking(SEND))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        await ui.press("f6")
        await ui.see("Finished")
        await ui.say("/rules")
        await ui.see("del revoke")

        await ui.press("delete")
        await ui.see("No rules.")
        await ui.see("F6 grants a rule")
        await ui.press("escape")
        await ui.say("again")

        await ui.see("Approve lab.send?")


async def test_a_rule_that_is_not_a_grant_stays(world):
    async with driven(world, deny=("lab.send",)) as ui:
        await ui.say("/rules")
        await ui.see("deny   lab.send")

        await ui.press("backspace", "delete")

        assert "revoke" not in ui.text
        assert len((await ui.conversation.read_rules()).deny) == 1


async def test_a_rule_can_be_copied(world):
    async with driven(world, deny=("lab.send",)) as ui:
        await ui.say("/rules")
        await ui.see("deny   lab.send")

        await ui.press("y")

        assert ui.app.clipboard == "lab.send"


async def test_a_grant_is_marked_once_its_tool_has_changed(world):
    desk = Desk(world)
    world.server.play(asking(("desk.send", {})), answer("Finished"))
    async with driven(world, **desk.options) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        await ui.press("f6")
        await ui.see("Finished")
        desk.edit("send", description="Sends all.")
        await until(lambda: "Sends all." in str(ui.app.workspace.tools.specs))

        await ui.say("/rules")

        await ui.see("desk.send · lapsed")
        await ui.see("desk.send: its description changed")
