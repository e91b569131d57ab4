import threading

import pytest

from tests.support.pilot import driven
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.core.tools import ToolSpec
from toolchat.ui.chat.completion import complete_command, complete_path

TOOLS = [
    ToolSpec(name="lab.echo", parameters={"properties": {"text": {}, "times": {}}}),
    ToolSpec(name="lab.code", parameters={"properties": {"input": {}}}, custom=True),
]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("/NE", ["/new "]),
        ("/lab.e", ["/lab.echo "]),
        ("/lab.echo ", ['{"text": ', '{"times": ']),
        ('/lab.echo {"text": "a", ', ['"times": ']),
        ('/lab.echo {"text": ', []),
        ("/lab.code ", []),
        ("/new ", []),
    ],
)
def test_commands_tools_and_parameters(typed, expected):
    assert complete_command(typed, typed, ["new"], TOOLS) == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("@", ["@docs/", "@plan.txt "]),
        ("@PL", ["@plan.txt "]),
        ("@.h", ["@.hidden "]),
        ("@docs/", ['@"docs/my notes.txt" ']),
        ("@missing/", []),
        ("@\0/", []),
    ],
)
async def test_paths(world, typed, expected):
    for name in ("docs/my notes.txt", "plan.txt", ".hidden"):
        world.write(name, "")

    assert complete_path(typed, world.folder) == expected


async def test_tab_completes_a_tool_and_then_its_parameter(world):
    async with driven(world) as ui:
        await ui.press(*"/lab.ec")
        await ui.see("tab  /lab.echo")

        await ui.press("tab", "tab", "tab")

        assert ui.composer.text == '/lab.echo {"text": '


async def test_a_path_that_is_completed_in_one_burst_of_keys_is_attached(world):
    world.write("docs/my notes.txt", "attached words")
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        ui.press_at_once(*"@d", "tab", "tab", "!", "enter")
        await ui.see("Finished")

    assert world.server.last["messages"][-1]["content"].endswith('@"docs/my notes.txt" !')
    assert "attached words" in world.server.bodies[0]


async def test_a_slow_folder_holds_up_no_key_and_its_late_listing_is_dropped(
    world,
    monkeypatch,
    release,
):
    has_listed = threading.Event()

    def list_slowly(_word, _workspace):
        release.wait()
        has_listed.set()
        return ["@late "]

    monkeypatch.setattr("toolchat.ui.chat.composer.complete_path", list_slowly)
    async with driven(world) as ui:
        await ui.press("@", "space", "a")
        await ui.see("› @ a")

        release.set()
        await until(has_listed.is_set)
        await ui.wait_until_idle()

        assert ui.composer.completions == []
