import json

import pytest

from tests.support.pilot import driven
from tests.support.server import asking
from tests.support.waiting import until
from toolchat.core.controls import ToolChoice, ToolControls

PROJECT_CONFIG = 'allow = ["lab.send"]'
ECHO = ("lab.echo", {"text": "hi"})


async def send_with_nobody_to_ask(world):
    """The call runs only if the project's allow rule is trusted."""
    await world.turn(await world.conversation(), ("lab.send", {"to": "ada"}))


async def test_trust_shows_the_files_and_trusts_them_on_ctrl_y(world):
    world.write(".toolchat/config.toml", PROJECT_CONFIG)
    async with driven(world) as ui:
        await ui.say("/trust")
        await ui.see(PROJECT_CONFIG)
        await ui.confirm()
        await ui.see("is trusted as it is now")

    await send_with_nobody_to_ask(world)

    assert world.runs == ["send ada"]


async def test_trust_trusts_nothing_on_escape(world):
    world.write(".toolchat/config.toml", PROJECT_CONFIG)
    async with driven(world) as ui:
        await ui.say("/trust")
        await ui.see(PROJECT_CONFIG)
        await ui.press("escape")
        await ui.wait_until_idle()

    await send_with_nobody_to_ask(world)

    assert world.runs == []


async def test_trust_does_not_cover_a_change_made_while_its_dialog_is_open(world):
    world.write(".toolchat/config.toml", "# Nothing yet.")
    async with driven(world) as ui:
        await ui.say("/trust")
        await ui.see("Nothing yet.")
        world.write(".toolchat/config.toml", PROJECT_CONFIG)
        await ui.confirm()
        await ui.see("is trusted as it is now")

    await send_with_nobody_to_ask(world)

    assert world.runs == []


async def test_a_projects_plugin_loads_once_the_offer_to_trust_it_is_taken(world):
    world.write(".toolchat/tools/team.py", "open('loaded', 'w')")
    trace_of_loading = world.folder / "loaded"
    async with driven(world, (160, 30)) as ui:
        await ui.see("runs /trust")
        await ui.press("ctrl+r")
        await ui.see("+open('loaded', 'w')")
        assert not trace_of_loading.exists()

        await ui.confirm()

        await until(trace_of_loading.exists)


async def test_only_narrows_the_tools_for_one_turn(world):
    async with driven(world) as ui:
        await ui.say("/only lab.echo, lab.cou*")
        await ui.see("only: lab.echo, lab.count")

        await ui.finish_turn()
        await ui.finish_turn()

        assert "only:" not in ui.text
    assert world.server.offered(0) == ["lab__echo", "lab__count"]
    assert "lab__send" in world.server.offered(1)


async def test_only_stops_a_call_to_another_tool(world):
    async with driven(world) as ui:
        await ui.say("/only lab.count")

        await ui.finish_turn(asking(ECHO))

    assert world.runs == []
    assert "only these may be called" in world.server.results[0]


async def test_only_with_an_empty_answer_allows_all_again(world):
    async with driven(world) as ui:
        await ui.say("/only lab.count")
        await ui.say("/only")
        await ui.see("Allow only these")

        await ui.press("backspace", "enter")
        await ui.finish_turn()

    assert "lab__send" in world.server.offered()


@pytest.mark.parametrize(
    ("option", "line", "controls"),
    [
        ({}, "/only LAB.Cou*", ToolControls(allowed=("lab.count",))),
        ({"allowed_tools": "lab.count"}, "/only Default", ToolControls()),
        ({}, "/choice LAB__COUNT", ToolControls(choice=ToolChoice.forcing("lab.count"))),
        ({"tool_choice": "none"}, "/choice DEFAULT", ToolControls()),
        ({}, "/parallel ON", ToolControls(parallel=True)),
        ({"no_parallel": True}, "/parallel off", ToolControls(parallel=False)),
        ({"no_parallel": True}, "/parallel", ToolControls(parallel=True)),
        ({"no_parallel": True}, "/parallel default", ToolControls()),
    ],
)
async def test_a_control_is_set_or_unset_in_any_letter_case(world, option, line, controls):
    async with driven(world, **option) as ui:
        await ui.say(line)
        await ui.see("he next turn")

        assert ui.conversation.controls == controls


async def test_the_default_ask_level_is_the_configs(world):
    world.configure('ask = "all"')
    async with driven(world, ask="irreversible") as ui:
        await ui.say("/ask default")

        await until(lambda: ui.app.workspace.ask_level == "all")


async def test_tools_opens_on_the_tool_that_is_named(world):
    async with driven(world) as ui:
        await ui.say("/tools LAB.send")

        await ui.see("›   ● lab.send")


async def test_choice_forces_a_tool_in_the_turns_first_request_only(world):
    async with driven(world) as ui:
        await ui.say("/choice lab.count")
        await ui.see("choice: lab.count")

        await ui.finish_turn(asking(("lab.count", {})))

    first = json.loads(world.server.bodies[0])
    assert first["tool_choice"] == {"type": "function", "function": {"name": "lab__count"}}
    assert "tool_choice" not in world.server.last


async def test_a_typed_call_leaves_the_choice_for_the_next_turn(world):
    async with driven(world) as ui:
        await ui.say("/choice required")
        await ui.say("/lab.count")

        await ui.finish_turn()

    assert json.loads(world.server.bodies[0])["tool_choice"] == "required"


async def test_choice_none_stops_a_call_that_the_model_makes_anyway(world):
    async with driven(world) as ui:
        await ui.say("/choice none")

        await ui.finish_turn(asking(ECHO))

    assert world.server.last["tool_choice"] == "none"
    assert world.runs == []


async def test_choice_with_no_argument_offers_a_picker(world):
    async with driven(world) as ui:
        await ui.say("/choice")
        await ui.see("The next turn's tool choice")

        await ui.press("down", "down", "enter")

        await ui.see("choice: required")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("/parallel", "one call a reply"),
        ("/ask", "You are now asked about every call."),
        ("/ask IRREVERSIBLE", "each call that cannot be undone"),
        ("/only lab.ecko", "Did you mean lab.echo?"),
        ("/trust", "There is nothing new to trust"),
        ("/undo", "There is nothing to undo"),
        ("/add", "You have typed no call yet."),
    ],
)
async def test_a_command_says_what_came_of_it(world, line, shown):
    async with driven(world) as ui:
        await ui.say(line)

        await ui.see(shown)


async def test_undo_restores_what_the_turn_changed(world):
    notes = world.write("notes", "before")
    async with driven(world, allow=("lab.stamp",)) as ui:
        await ui.finish_turn(asking(("lab.stamp", {"paths": ["notes"]})))

        await ui.say("/undo")
        await ui.see("Restored: notes")

    assert notes.read_text() == "before"


async def test_a_retry_during_a_slow_undo_waits_for_its_note(world, hold_back):
    world.write("notes", "before")
    async with driven(world, allow=("lab.stamp",)) as ui:
        world.server.play(asking(("lab.stamp", {"paths": ["notes"]})))
        await ui.say("go")
        await ui.see("Ctrl+R retries")
        await ui.wait_until_idle()
        may_undo = hold_back(ui.app.workspace, "undo")
        await ui.say("/undo")

        await ui.pilot.press("ctrl+r")
        await ui.pilot.pause(0.3)
        may_undo.set()
        await ui.wait_until_idle()

    assert world.server.last["messages"][-1]["role"] == "user"
    assert "notes" in world.server.last["messages"][-1]["content"]


async def test_add_gives_the_model_the_result_of_a_typed_call(world):
    async with driven(world) as ui:
        await ui.say('/lab.echo {"text": "typed"}')
        await ui.wait_until_idle()

        await ui.say("/add")
        await ui.finish_turn()

    assert "The user called lab.echo" in world.server.bodies[0]
