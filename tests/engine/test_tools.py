"""Plugins, shipped tools and MCP servers, as a workspace loads them and a turn reaches them."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.engine.support import ECHO, NO_TOOLS, PING_PLUGIN, notices, say
from tests.support.server import Http
from tests.support.waiting import until
from tests.support.world import LAB, approve
from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.util.folders import shipped_tools_folder

SMALL_SERVER = {
    "command": sys.executable,
    "args": ["-P", str(Path(LAB).with_name("mcp_server.py"))],
}


async def test_switching_a_tool_off_is_announced(world):
    await world.conversation()

    world.workspace.tools.set_enabled("lab.echo", False)

    assert world.events == [ToolsChanged()]


async def test_a_tool_that_is_switched_off_is_neither_offered_nor_run(world):
    conversation = await world.conversation()
    world.workspace.tools.set_enabled("lab.echo", False)

    await world.turn(conversation, ECHO)

    assert "lab__echo" not in world.server.offered()
    assert world.runs == []


async def test_a_listing_has_each_tools_state_and_definition(world):
    tools = (await world.open()).tools
    await tools.load_all()
    tools.set_enabled("lab.send", False)

    listings = {listing.spec.name: listing for listing in tools.list_for(Profile())}

    states = [listings[name].state for name in ("lab.echo", "lab.invoice", "lab.send")]
    assert states == ["on", "deferred", "off"]
    assert listings["lab.echo"].definition.content["function"]["name"] == "lab__echo"
    assert listings["lab.echo"].estimated_tokens > 0


async def test_arguments_can_be_checked_without_a_run(world):
    tools = (await world.open()).tools
    await tools.load_all()
    echo = find_tool(tools.specs, "lab.echo")

    await tools.check_arguments(echo, {"text": "a"})
    with pytest.raises(CallError, match="txt"):
        await tools.check_arguments(echo, {"txt": "a"})

    assert world.runs == []


async def test_a_plugin_is_not_dropped_while_it_checks_arguments(world):
    source = """
        import os, time
        from typing import Annotated
        from pydantic import AfterValidator
        def slowly(value):
            open("started", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.01)
            return value
        @tool
        def take(value: Annotated[int, AfterValidator(slowly)]): ...
    """
    plugin = world.plugin("slow.py", source)
    tools = (await world.open(**NO_TOOLS)).tools
    await tools.load_all()
    check = asyncio.create_task(tools.check_arguments(tools.specs[0], {"value": 1}))
    await until((world.folder / "started").exists)

    plugin.unlink()
    reload = asyncio.create_task(tools.start_loading())
    await asyncio.wait([reload], timeout=0.5)
    assert tools.specs != []
    world.write("go", "")

    await asyncio.gather(check, reload)


async def test_the_arguments_of_a_tool_that_has_gone_cannot_be_checked(world):
    tools = (await world.open(**NO_TOOLS)).tools

    with pytest.raises(CallError, match="no longer installed"):
        await tools.check_arguments(ToolSpec(name="gone.tool", parameters={}), {})


async def test_a_crash_costs_only_its_own_call(world):
    crash = ("lab.fault", {"how": "crash"})

    crashed, beside = await world.turn(await world.conversation(), crash, ECHO)

    assert "status 7" in crashed
    assert "printed" not in crashed
    assert beside == "a"
    assert any("printed words" in ended.debug for ended in world.events_of(ev.CallEnded))


async def test_a_call_that_hangs_is_timed_out(world):
    (result,) = await world.turn(await world.conversation(), ("lab.fault", {"how": "hang"}))

    assert "timed out after 1 s" in result


async def test_a_plugin_that_does_not_load_is_named_and_the_rest_work(world):
    world.plugin("bad.py", "def broken(:\n")

    assert await world.turn(await world.conversation(), ECHO) == ["a"]
    assert notices(world)[0].startswith("bad did not load")


async def test_a_plugin_that_hangs_at_load_is_waited_for_only_once(world, monkeypatch):
    monkeypatch.setattr("toolchat.engine.loading.PATIENCE_SECONDS", 0.1)
    world.plugin("stuck.py", "import time\ntime.sleep(600)\n")
    conversation = await world.conversation()
    await world.workspace.tools.start_loading()
    await until(lambda: world.workspace.tools.specs)

    await world.turn(conversation, ECHO)
    await say(world, conversation)

    assert world.runs == ["echo a"]
    assert notices(world) == ["Going on without stuck, which is still loading."]


async def test_a_save_reloads_the_plugin_but_never_under_a_call(world):
    source = """
        import os, time
        @tool(effect="read")
        def get():
            open("started", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.01)
            return "{}"
    """
    world.plugin("live.py", source.format("first"))
    conversation = await world.conversation(**NO_TOOLS)
    call = asyncio.create_task(conversation.call("live.get", "{}"))
    await until((world.folder / "started").exists)

    world.plugin("live.py", source.format("second"))
    reload = asyncio.create_task(world.workspace.tools.start_loading())
    await asyncio.wait([reload], timeout=0.5)
    assert not reload.done()
    world.write("go", "")

    assert (await call).shown == "first"
    await reload
    assert (await conversation.call("live.get", "{}")).shown == "second"


async def test_a_folder_on_the_command_line_wins_over_the_users(world):
    world.plugin("lab.py", PING_PLUGIN)
    conversation = await world.conversation()

    assert (await conversation.call("lab.ping", "{}")).state == "invalid"
    assert "replaces" in notices(world)[0]


async def test_a_tools_context_has_its_settings_and_secrets_and_reports_progress(world):
    world.configure('[settings.lab]\nregion = "north"')
    world.variables["TOOLCHAT_SECRET_LAB_TOKEN"] = "a-secret-of-20-chars"

    results = await world.turn(await world.conversation(), ("lab.known", {}))

    assert results == ["north [masked key] 20"]
    assert world.events_of(ev.CallProgress)[0].text == "halfway"


async def test_a_deny_rule_keeps_a_file_out_of_a_search(world):
    for name in ("a.py", "vault/b", ".env"):
        world.write(name, "needle")
    conversation = await world.conversation(shipped=True, deny=("fs.read(vault/**)",))

    ended = await conversation.call("fs.search", '{"pattern": "needle"}')

    assert ended.shown.splitlines() == [
        "a.py:1:needle",
        "[left out: secret files (1); one given as path needs approval]",
        "[left out: what the user's rules deny]",
    ]


async def test_the_config_reaches_a_shipped_tool(world):
    address = world.server.address
    world.configure(
        f'[settings.weather]\ngeocoding_url = "{address}/find"\nforecast_url = "{address}/now"'
    )
    world.server.pages["/find"] = Http(200, {})
    conversation = await world.conversation(approve, shipped=True)

    ended = await conversation.call("weather.current", '{"city": "Atlantis"}')

    assert "no place is called" in ended.shown
    assert world.server.fetched[0].startswith("/find")


async def test_a_tools_preview_reaches_the_approver(world):
    conversation = await world.conversation(approve, tools=(shipped_tools_folder() / "examples",))

    await conversation.call("billing.refund", '{"order": 1042, "reason": "broken"}')

    assert world.approval_requests[0].preview.text == "Pays back $34.00 for: Teapot"


async def conversation_with(world, **servers):
    file = world.write("mcp.json", json.dumps({"mcpServers": servers}))
    conversation = await world.conversation(approve, mcp=(file,))
    await world.workspace.tools.load_all()
    return conversation


async def test_an_mcp_server_passes_the_same_gate(world):
    conversation = await conversation_with(world, small=SMALL_SERVER)

    results = await world.turn(conversation, ("small.add", {"a": 1, "b": None}))

    assert results == ["2"]
    assert world.approval_requests[0].call.spec.effect == "irreversible"


async def test_an_mcp_tool_that_the_user_calls_a_read_does_not_ask(world):
    server = SMALL_SERVER | {"effects": {"add": "read"}}
    conversation = await conversation_with(world, small=server)

    assert await world.turn(conversation, ("small.add", {"a": 1})) == ["2"]
    assert world.approval_requests == []


async def test_an_mcp_server_that_dies_costs_only_its_call(world):
    conversation = await conversation_with(world, small=SMALL_SERVER)

    died, beside = await world.turn(conversation, ("small.act_up", {"how": "die"}), ECHO)

    assert died.startswith("[error]")
    assert beside == "a"
    assert (await conversation.call("small.add", '{"a": 2}')).shown == "3"
