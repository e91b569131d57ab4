"""`toolchat trust` and `toolchat undo`."""

import pytest

from tests.cli.file_keyring import use_file_keyring
from tests.support.environment import KEY
from tests.support.world import approve

PLUGIN = '''\
from toolchat import tool

@tool(effect="read")
def greet() -> str:
    """Say hello."""
    return "hello"
'''


@pytest.fixture
def plugin(world):
    return world.write(".toolchat/tools/project.py", PLUGIN)


async def can_call_plugin(world):
    conversation = await world.conversation(tools=())
    await world.workspace.tools.load_all()
    ended = await conversation.call("project.greet", "{}")
    return ended.state == "done"


async def stamp_file(world, content):
    path = world.write("a.txt", content)
    conversation = await world.conversation(approve)
    await world.turn(conversation, ("lab.stamp", {"paths": ["a.txt"]}))
    await world.close()
    return path


async def test_trust_names_the_files_and_lets_a_projects_plugin_run(world, plugin):
    done = world.cli("trust")

    assert done.stdout == "Trusted in .toolchat/: tools/project.py.\n"
    assert await can_call_plugin(world)


async def test_trust_ends_when_a_file_changes(world, plugin):
    world.cli("trust")

    plugin.write_text(PLUGIN + "# A later line.\n")

    assert not await can_call_plugin(world)


async def test_trust_diff_shows_new_files_and_trusts_nothing(world, plugin):
    done = world.cli("trust", "--diff")

    assert done.returncode == 0
    assert '+    return "hello"' in done.stdout
    assert not await can_call_plugin(world)


def test_trust_diff_shows_only_what_changed_since_the_trust(world, plugin):
    world.cli("trust")
    plugin.write_text(PLUGIN.replace('"hello"', '"goodbye"'))

    lines = world.cli("trust", "--diff").stdout.splitlines()

    assert '-    return "hello"' in lines
    assert '+    return "goodbye"' in lines
    assert "+from toolchat import tool" not in lines


def test_trust_diff_says_when_nothing_changed(world, plugin):
    world.cli("trust")

    assert world.cli("trust", "--diff").stdout == "No change.\n"


async def test_trust_revoke_stops_a_projects_plugin(world, plugin):
    world.cli("trust")

    done = world.cli("trust", "--revoke")

    assert done.stdout == "Trusted in .toolchat/: nothing.\n"
    assert not await can_call_plugin(world)


async def test_trust_for_another_workspace_does_not_cover_the_same_files_here(world, plugin):
    world.write("../elsewhere/.toolchat/tools/project.py", PLUGIN)

    done = world.cli("trust", "--workspace", world.folders.home / "elsewhere")

    assert "tools/project.py" in done.stdout
    assert not await can_call_plugin(world)


async def test_undo_restores_a_file(world):
    path = await stamp_file(world, "before")

    done = world.cli("undo")

    assert done.returncode == 0
    assert done.stdout.startswith("Restored: a.txt.")
    assert path.read_text() == "before"


async def test_undo_exits_1_if_it_leaves_a_file_as_it_is(world):
    path = await stamp_file(world, "before")
    path.write_text("later work")

    done = world.cli("undo")

    assert done.returncode == 1
    assert path.read_text() == "later work"


async def test_undo_restores_a_file_that_held_the_keyrings_key(world):
    path = await stamp_file(world, f"key = {KEY}")
    use_file_keyring(world)
    world.cli("auth", "set", "--base-url", world.server.url, stdin=KEY)

    world.cli("undo", "--base-url", world.server.url)

    assert path.read_text() == f"key = {KEY}"


def test_trust_names_the_projects_setup_and_what_is_missing_of_it(world):
    world.write("shop.py", PLUGIN)
    world.write("vars", "A=1")
    world.write(".toolchat/config.toml", 'tools = "shop.py"\npython = "env"\nenv_file = "vars"')

    done = world.cli("trust")

    assert done.stdout.splitlines() == [
        "Trusted in .toolchat/: config.toml.",
        "Tool files: shop.py",
        "Interpreter: ~/work/env",
        "Env file: ~/work/vars",
    ]
    assert "/work/env, which does not exist." in done.stderr


async def test_undo_takes_the_env_file_whose_secret_a_changed_file_held(world):
    env_file = world.write("vars", "DB_PASSWORD=hunter2")
    path = world.write("a.txt", "password: hunter2")
    conversation = await world.conversation(approve, env_file=env_file)
    await world.turn(conversation, ("lab.stamp", {"paths": ["a.txt"]}))
    await world.close()

    assert "give its --env-file" in world.cli("undo").stderr
    assert world.cli("undo", "--env-file", env_file).returncode == 0
    assert path.read_text() == "password: hunter2"


async def test_a_config_with_a_mistake_is_not_trusted(world, plugin):
    world.write(".toolchat/config.toml", 'env-file = ".env"')

    done = world.cli("trust")

    assert done.returncode == 2
    assert "line 1: env-file: unknown key; write env_file" in done.stderr
    assert not await can_call_plugin(world)
