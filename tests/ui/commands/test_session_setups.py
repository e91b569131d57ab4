"""Moving between sessions in a running chat."""

import json

from tests.engine.setup.support import BARE, record, resume, say
from tests.support.environment import KEY
from tests.support.pilot import driven
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.cli.resume import write_resume_command
from toolchat.ui.inspector.screen import Inspector

STRICT = {"deny": ("lab.send",), "ask": "all", "system": "Be brief.", "model": "other"}


async def go_to(ui, info):
    await ui.say(f"/resume {info.id}")
    await until(lambda: ui.session_id == info.id)
    await ui.wait_until_idle()


def write_command(ui, world):
    return write_resume_command(
        ui.app.resumption, world.settings().environment.masker, world.folder
    )


async def test_a_launch_brings_the_setup_back_and_says_so(world):
    info = await record(world, **STRICT)
    async with driven(world, **BARE, resume=info.id) as ui:
        await ui.see("Restored from the session")
        await ui.finish_turn()

    assert world.server.last["tools"] == json.loads(world.server.bodies[0])["tools"]
    assert world.server.last["model"] == "other"


async def test_resume_brings_the_setup_back_over_the_launchs_options(world):
    info = await record(world, **STRICT)
    async with driven(world, shipped=True, ask="irreversible") as ui:
        await go_to(ui, info)
        await ui.finish_turn()

        assert ui.app.workspace.ask_level == "all"
        assert [str(rule) for rule in (await ui.conversation.read_rules()).deny] == ["lab.send"]
    assert world.server.last["tools"] == json.loads(world.server.bodies[0])["tools"]
    assert world.server.last["messages"][0]["content"] == "Be brief."


async def test_what_the_user_has_forbidden_stays_forbidden_in_a_laxer_session(world):
    info = await record(world, shipped=True)
    async with driven(world, deny=("fs.write",)) as ui:
        ui.app.workspace.tools.set_enabled("shell", False)
        await ui.say("/ask all")
        await go_to(ui, info)

        setup = ui.conversation.setup
        assert (setup.no_builtin, setup.deny, setup.ask) == (True, ("fs.write",), "all")
        assert setup.switched_off == ("shell",)


async def test_the_users_ask_all_outlasts_a_session_that_had_it_too(world):
    strict = await record(world, **STRICT)
    lax = await record(world)
    async with driven(world) as ui:
        await ui.say("/ask all")
        await go_to(ui, strict)
        await go_to(ui, lax)

        assert ui.app.workspace.ask_level == "all"


async def test_one_sessions_setup_does_not_follow_into_the_next(world):
    strict = await record(world, **STRICT)
    lax = await record(world, shipped=True)
    async with driven(world, shipped=True) as ui:
        before = ui.conversation.setup
        await go_to(ui, strict)
        await go_to(ui, lax)

        assert ui.conversation.setup == before
    assert (await resume(world, strict)).setup.deny == ("lab.send",)


async def test_a_new_session_keeps_the_restored_setup(world):
    info = await record(world, **STRICT)
    async with driven(world, **BARE, resume=info.id) as ui:
        restored = ui.conversation.setup
        await ui.say("/new")
        await ui.finish_turn()

    assert ui.session_id != info.id
    assert (await resume(world, ui.conversation.status.info)).setup == restored


async def test_a_session_whose_tools_are_gone_leaves_the_chat_as_it_was(world):
    plugin = world.write("own.py", "")
    info = await record(world, tools=(plugin,))
    plugin.unlink()
    async with driven(world) as ui:
        await ui.say(f"/resume {info.id}")
        await ui.see("This session needs what is gone")

        assert ui.session_id != info.id


async def test_the_restored_tools_reload_when_they_are_saved(world):
    plugin = world.write("own/own.py", "")
    info = await record(world, tools=(plugin.parent,))
    async with driven(world) as ui:
        await go_to(ui, info)
        await until(lambda: [each.name for each in ui.app.workspace.tools.namespaces] == ["own"])

        world.write("own/later.py", "")

        await until(lambda: len(ui.app.workspace.tools.namespaces) == 2)


async def test_resume_gives_the_launchs_key_to_no_other_server(world):
    info = await record(world)
    async with driven(world, base_url=f"{world.server.address}/elsewhere") as ui:
        await go_to(ui, info)
        await ui.finish_turn()

    assert KEY not in str(world.server.headers[-1])
    assert write_command(ui, world) == f"toolchat --resume {info.id}"


async def test_an_imported_session_gets_the_chats_tools_and_keeps_its_rules(world):
    info = await record(world, shipped=True, deny=("lab.send",))
    library = (await world.open()).sessions
    path = world.write("shared.json", await library.export(info, "json"))
    imported = await library.import_file(path, world.folder)
    async with driven(world) as ui:
        await go_to(ui, imported)
        await ui.finish_turn()

        assert ui.conversation.setup.deny == ("lab.send",)
    assert "lab__echo" in world.server.offered()


async def test_the_fork_of_a_busy_session_has_its_setup_and_the_launchs_options(world):
    busy = await world.conversation(**STRICT)
    await say(world, busy)
    async with driven(world, **BARE | {"model": "third"}, resume=busy.status.info.id) as ui:
        await ui.see("Fork it")
        await ui.press("down", "enter")
        await ui.see("Restored from the session")

        assert (ui.conversation.setup.deny, ui.conversation.setup.model) == (("lab.send",), "third")


async def test_a_fork_from_another_sessions_inspector_has_that_sessions_setup(world):
    info = await record(world, **STRICT)
    async with driven(world, shipped=True) as ui:
        await ui.say(f"/inspect {info.id}")
        await until(lambda: isinstance(ui.app.screen, Inspector))
        world.server.play(answer("Asked again."))
        await ui.press("k")
        await ui.see("Asked again.")

    assert world.server.last == json.loads(world.server.bodies[0])


async def test_the_inspector_shows_a_requests_setup(world):
    info = await record(world, **STRICT)
    async with driven(world) as ui:
        await ui.say(f"/inspect {info.id}")
        await until(lambda: isinstance(ui.app.screen, Inspector))
        await ui.press("right", "right", "right", "right")

        await ui.see("--deny lab.send")


async def test_quitting_prints_only_the_id(world):
    del world.variables["TOOLCHAT_API_KEY"]
    async with driven(world, **STRICT, allow=("lab.echo",)) as ui:
        await ui.finish_turn()

    assert write_command(ui, world) == f"toolchat --resume {ui.session_id}"


async def test_quitting_names_a_server_that_would_not_get_the_launchs_key_otherwise(world):
    async with driven(world) as ui:
        await ui.finish_turn()

    assert write_command(ui, world).endswith(f"--base-url {world.server.url} --model mock")
