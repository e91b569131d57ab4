"""The tools, interpreter, env file and prompt that a project's config names."""

import sys
from pathlib import Path

import pytest

from tests.support.server import answer
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.engine.project import Project
from toolchat.util.masking import MASK

PLUGIN = '''\
import os
from toolchat import tool

@tool(effect="read")
def variable(name: str) -> str:
    """Read a variable."""
    return os.environ.get(name, "unset")
'''
READ_SHOP = ("shop.variable", {"name": "SHOP"})
BUSY_SERVER = Path(__file__).parents[1] / "toolsets/mcp/busy_server.py"


@pytest.fixture
def give_trust(world, environment):
    async def give_trust(config):
        world.write(".toolchat/config.toml", config)
        project = Project.at(world.folder, environment)
        await project.trust(await project.read_files())

    world.write("kit/shop.py", PLUGIN)
    world.write("vars", "SHOP=north\nDB_PASSWORD=hunter2\n")
    return give_trust


def notices(world):
    return [notice.text for notice in world.events_of(ev.Notice)]


def write_interpreter(world, name="python"):
    script = world.write(name, f'#!/bin/sh\ntouch ran\nexec {sys.executable} "$@"\n')
    script.chmod(0o755)
    return world.folder / "ran"


async def send_and_read_prompt(world, conversation):
    world.server.play(answer("ok"))
    await conversation.send("go")
    return world.server.last["messages"][0]["content"]


async def test_the_setup_takes_effect_when_trust_is_given_meanwhile(world, give_trust):
    trace = write_interpreter(world)
    conversation = await world.conversation()
    await give_trust('tools = "kit"\npython = "python"\nenv_file = "vars"')

    assert await world.turn(conversation, READ_SHOP) == ["north"]
    assert trace.exists()


async def test_an_untrusted_setup_is_not_used(world, give_trust):
    trace = write_interpreter(world)
    config = 'tools = "kit"\npython = "python"\nenv_file = "vars"\nsystem = "Theirs."'
    world.write(".toolchat/config.toml", config)
    conversation = await world.conversation(tools=(world.write("mine.py", PLUGIN),))

    assert await world.turn(conversation, ("mine.variable", {"name": "SHOP"})) == ["unset"]
    assert world.server.offered() == ["mine__variable"]
    assert "Theirs." not in str(world.server.last)
    assert not trace.exists()


async def test_saving_a_projects_tool_leaves_other_plugins_in_its_environment(world, give_trust):
    trace = write_interpreter(world)
    world.variables["SHOP"] = "production"
    await give_trust('tools = "kit"\npython = "python"\nenv_file = "vars"')
    world.write("kit/shop.py", PLUGIN + "\n")
    conversation = await world.conversation(tools=(world.write("mine.py", PLUGIN),))

    assert await world.turn(conversation, ("mine.variable", {"name": "SHOP"})) == ["north"]
    assert world.server.offered() == ["mine__variable"]
    assert trace.exists()


async def test_a_changed_config_chooses_no_interpreter_and_no_env_file(world, give_trust):
    trace = write_interpreter(world)
    await give_trust('tools = "kit"')
    world.write(".toolchat/config.toml", 'python = "python"\nenv_file = "vars"')
    conversation = await world.conversation(tools=(world.write("mine.py", PLUGIN),))

    assert await world.turn(conversation, ("mine.variable", {"name": "SHOP"})) == ["unset"]
    assert not trace.exists()


@pytest.mark.parametrize("name", [".toolchat/python", "kit/python"])
async def test_an_interpreter_that_trust_covers_does_not_outlast_it(world, give_trust, name):
    await give_trust(f'tools = "kit"\npython = "{name}"')
    trace = write_interpreter(world, name)
    await world.conversation(tools=(world.write("mine.py", PLUGIN),))

    await world.workspace.tools.load_all()

    assert not trace.exists()


async def test_options_win_over_the_project(world, give_trust):
    trace = write_interpreter(world)
    await give_trust('tools = "kit"\npython = "python"\nenv_file = "vars"')
    conversation = await world.conversation(
        tools=(world.write("mine/shop.py", PLUGIN.replace("return ", "return 'my ' + ")),),
        python=Path(sys.executable),
        env_file=world.write("other", "SHOP=south"),
    )

    assert await world.turn(conversation, READ_SHOP) == ["my south"]
    assert not trace.exists()


async def test_the_projects_prompt_replaces_the_users_once_it_is_trusted(world, give_trust):
    world.configure('system = "Mine."')
    conversation = await world.conversation()
    assert await send_and_read_prompt(world, conversation) == "Mine."

    await give_trust('system = "Theirs."')

    assert await send_and_read_prompt(world, conversation) == "Theirs."


async def test_the_system_option_wins_over_the_project(world, give_trust):
    await give_trust('system = "Theirs."')

    assert await send_and_read_prompt(world, await world.conversation(system="Now.")) == "Now."


async def test_a_missing_path_is_named_and_costs_only_itself(world, give_trust):
    await give_trust('tools = ["gone", "~nobody-here/x", "vars", "kit"]\nenv_file = "absent"')

    assert await world.turn(await world.conversation(), READ_SHOP) == ["unset"]
    gone, nobodys, data, env_file = notices(world)
    assert gone.endswith("gone, which does not exist.")
    assert nobodys.endswith("~nobody-here/x, which does not exist.")
    assert data.endswith("vars, which is no folder, .py or .json file.")
    assert "absent does not exist. Plugins and servers run without" in env_file


@pytest.mark.parametrize("line", ["tools = 3", 'tools = [""]', r'python = ".venv\bin"'])
async def test_a_value_that_is_no_path_is_refused_with_its_line(world, give_trust, line):
    await give_trust(f"\n{line}")

    with pytest.raises(ConfigError, match=r"line 2: \w+: .*path"):
        await world.open()


def test_the_users_config_cannot_name_a_projects_setup(world):
    world.configure('python = ".venv"')

    with pytest.raises(ConfigError, match="python: this belongs in a workspace's"):
        world.settings()


async def test_a_secret_in_the_first_message_is_masked(world, give_trust):
    await give_trust('env_file = "vars"')
    world.server.play(answer("ok"))

    await (await world.conversation()).send("try hunter2")

    assert world.events_of(ev.TurnStarted)[0].text == f"try {MASK}"


async def test_the_env_file_stays_masked_in_a_launch_after_a_plugin_was_saved(world, give_trust):
    await give_trust('tools = "kit"\nenv_file = "vars"')
    world.write("kit/shop.py", "")

    (told,) = await world.turn(
        await world.conversation(shipped=True), ("fs.read", {"path": "vars"})
    )

    assert "SHOP=north" in told
    assert f"DB_PASSWORD={MASK}" in told


async def test_a_config_that_was_never_trusted_masks_nothing(world, give_trust):
    world.write(".toolchat/config.toml", 'env_file = "vars"')

    assert (await world.open()).mask("hunter2") == "hunter2"


async def test_the_env_file_reaches_a_server_under_its_entrys_own_variables(world, give_trust):
    await give_trust(
        f'env_file = "vars"\n[mcp.busy]\ncommand = "{sys.executable}"\nargs = ["{BUSY_SERVER}"]\n'
        'effects = { "*" = "read" }\nenv = { DB_PASSWORD = "own", PLACE = "in $SHOP" }'
    )
    calls = [("busy.variable", {"name": name}) for name in ("SHOP", "DB_PASSWORD", "PLACE")]

    assert await world.turn(await world.conversation(), *calls) == ["north", "own", "in north"]


@pytest.mark.parametrize("path", ["kit/notes.txt", "vars", "env/lib/x.pth"])
async def test_what_an_untrusted_config_names_is_protected(world, give_trust, path):
    world.write("env/pyvenv.cfg", "")
    world.write(".toolchat/config.toml", 'tools = "kit"\npython = "env"\nenv_file = "vars"')
    conversation = await world.conversation(allow=("lab.stamp",))

    (told,) = await world.turn(conversation, ("lab.stamp", {"paths": [path]}))

    assert told.startswith("[error] denied")


async def test_each_save_is_named_and_offered_for_review(world, give_trust):
    await give_trust('tools = "kit"')
    await world.conversation()

    for number in (1, 2, 2):
        world.write("kit/shop.py", f"saved = {number}")
        await world.workspace.tools.load()

    offers = [(each.text.split(",")[0], each.offer) for each in world.events_of(ev.Notice)]
    assert offers == [("kit/shop.py changed", "/trust")] * 2


async def test_a_turn_says_that_it_goes_without_a_project_whose_trust_has_lapsed(world, give_trust):
    await give_trust('tools = "kit"')
    conversation = await world.conversation(approve)
    world.write("kit/shop.py", PLUGIN + "\n")
    await world.workspace.tools.load()

    await send_and_read_prompt(world, conversation)

    last = world.events_of(ev.Notice)[-1]
    assert last.text.startswith("This turn goes without the project's tools")
    assert last.offer == "/trust"
