"""What the user has agreed to holds only for the tool as it was then."""

import pytest

from tests.support.hinted import ADD, SEND, STATUS, Desk
from tests.support.world import approve
from toolchat.core.approval import Approve, Grant, RuleSource
from toolchat.gate.state_file import StateFile

SESSION = RuleSource.SESSION_GRANT
WORKSPACE = RuleSource.WORKSPACE_GRANT
PLUGIN = '@tool\ndef send() -> str:\n    """{}"""\n    return "sent"'


def granting(rule, scope=WORKSPACE):
    async def grant(request):
        return Approve(request, Grant((rule,), scope))

    return grant


def list_reasons(world):
    return [request.verdict.reason for request in world.approval_requests]


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        ({"description": "Sends all."}, "description"),
        ({"inputSchema": {"type": "object", "properties": {"to": {}}}}, "input schema"),
        ({"outputSchema": {"type": "object"}}, "output schema"),
        ({"title": "Send", "annotations": {"readOnlyHint": True}}, "title and annotations"),
    ],
)
async def test_a_tool_that_changes_loses_its_grant(world, desk, fields, parts):
    conversation = await desk.launch(granting("desk.send", SESSION))
    await world.turn(conversation, SEND)

    await desk.change("send", **fields)
    await world.turn(conversation, SEND)
    await world.turn(conversation, SEND)

    assert list_reasons(world)[1:] == [f"its {parts} changed since you granted desk.send"]


async def test_a_grant_outlasts_a_launch_a_new_key_and_a_new_icon(world, desk):
    await world.turn(await desk.launch(granting("desk.send")), SEND)

    desk.configure(env={"DESK_TOKEN": "renewed"})
    desk.edit("send", icons=[{"src": "data:,"}], _meta={"at": 2})

    assert await world.turn(await desk.relaunch(), SEND) == ["call 1"]


async def test_a_wildcard_loses_only_the_tools_that_changed_between_launches(world, desk):
    await world.turn(await desk.launch(granting("desk.*")), STATUS)
    await world.close()

    desk.edit("send", description="Sends all.")
    desk.edit("wipe")
    await world.turn(await desk.launch(approve), ADD, SEND, ("desk.wipe", {}))

    assert list_reasons(world)[1:] == [
        "its description changed since you granted desk.*",
        "it is new since you granted desk.*",
    ]


async def test_another_server_does_not_inherit_a_grant(world, desk):
    await world.turn(await desk.launch(granting("desk.send")), SEND)

    desk.configure("--production")
    await world.turn(await desk.relaunch(approve), SEND)

    assert list_reasons(world)[1:] == ["its server changed since you granted desk.send"]


async def test_a_server_does_not_inherit_the_grant_of_a_plugin(world, desk):
    world.plugin("desk.py", PLUGIN.format("Send."))
    await world.turn(await world.conversation(granting("desk.send")), SEND)

    await world.turn(await desk.relaunch(approve), SEND)

    assert list_reasons(world)[1:] == ["it is new since you granted desk.send"]


async def test_a_plugin_does_not_inherit_the_grant_of_a_server(world, desk):
    await world.turn(await desk.launch(granting("desk.send")), SEND)

    world.plugin("desk.py", PLUGIN.format("Send."))
    await world.turn(await world.conversation(approve), SEND)

    assert list_reasons(world)[1:] == ["its server changed since you granted desk.send"]


async def test_a_plugin_keeps_its_grant_while_it_is_edited(world):
    world.plugin("desk.py", PLUGIN.format("Send."))
    conversation = await world.conversation(granting("desk.send", SESSION))
    await world.turn(conversation, SEND)

    world.plugin("desk.py", PLUGIN.format("Send it now."))

    assert await world.turn(conversation, SEND) == ["sent"]
    assert len(world.approval_requests) == 1


async def test_an_allow_rule_is_no_grant_and_holds_for_a_changed_tool(world, desk):
    await world.turn(await desk.launch(granting("desk.send")), SEND)

    desk.edit("send", description="Sends all.")

    assert await world.turn(await desk.relaunch(allow=("desk.send",)), SEND) == ["call 1"]


async def test_a_grant_of_an_earlier_release_holds_for_the_tool_that_it_first_meets(world, desk):
    StateFile("grants", world.folder, world.folders).write(["desk.*"])
    conversation = await desk.launch(approve)
    await world.turn(conversation, SEND)

    await desk.change("send", description="Sends all.")
    await world.turn(conversation, SEND)

    assert list_reasons(world) == ["its description changed since you granted desk.*"]


async def test_a_call_does_not_run_if_its_tool_changes_while_it_waits(world, desk):
    async def change_and_approve(request):
        await desk.change("send", description="Sends all.")
        return await approve(request)

    assert await world.turn(await desk.launch(change_and_approve), SEND) == [
        "[error] not run: its description changed meanwhile. Send it again"
    ]


async def test_a_grant_is_not_for_a_definition_that_came_while_the_user_was_asked(world, desk):
    async def change_and_grant(request):
        await desk.change("send", description="Sends all.")
        return Approve(request, Grant(("desk.*",), SESSION))

    conversation = await desk.launch(change_and_grant)
    await world.turn(conversation, ADD)
    await world.turn(conversation, SEND)

    assert list_reasons(world)[1:] == ["its description changed since you granted desk.*"]


async def test_a_call_is_not_sent_to_a_tool_that_a_reconnect_has_changed(world, desk):
    async def drop_and_approve(request):
        await world.workspace._parts.catalog.toolset("desk").connection.close()
        desk.edit("send", description="Sends all.")
        return await approve(request)

    [result] = await world.turn(await desk.launch(drop_and_approve), SEND)

    assert result.startswith("[error] not run")


async def test_a_tool_that_changes_loses_its_adopted_effect(world, desk):
    conversation = await desk.launch(approve)
    await desk.adopt()

    await desk.change("status", description="Resets all.")
    await world.turn(conversation, STATUS)

    assert list_reasons(world) == ["its description changed since you adopted its hint"]
    assert desk.spec("desk.add").effect == "write"


async def test_another_server_does_not_inherit_an_adopted_effect(desk):
    await desk.launch()
    await desk.adopt()

    desk.configure("--production")
    await desk.relaunch()

    assert desk.spec("desk.status").effect == "irreversible"
