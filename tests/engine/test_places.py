"""A file that would become a rule, or code that runs, is not written without asking."""

import json

import pytest

from tests.engine.support import PING_PLUGIN
from tests.support.world import LAB, deny


async def is_asked_about(world, name, **options):
    conversation = await world.conversation(deny, allow=("lab.stamp",), **options)
    await conversation.call("lab.stamp", json.dumps({"paths": [name]}))
    return any(request.verdict.sensitive for request in world.approval_requests)


async def test_an_ordinary_file_is_not_protected(world):
    assert not await is_asked_about(world, "notes.txt")
    assert (world.folder / "notes.txt").exists()


@pytest.mark.parametrize("name", ["config/toolchat/x", "data/toolchat/x", ".toolchat/config.toml"])
async def test_toolchats_own_folders_are_protected(world, name):
    assert await is_asked_about(world, name, workspace=world.folders.home)


async def test_an_mcp_file_is_protected(world):
    file = world.write("servers.json", '{"mcpServers": {}}')

    assert await is_asked_about(world, "servers.json", mcp=(file,))


async def test_a_plugin_folder_is_protected(world):
    (world.folder / "mine").mkdir()

    assert await is_asked_about(world, "mine/new.py", tools=(LAB, world.folder / "mine"))


async def test_the_target_of_a_linked_plugin_is_protected(world):
    target = world.write("target.py", "from toolchat import *\n" + PING_PLUGIN)
    world.folders.plugins.mkdir(parents=True)
    (world.folders.plugins / "linked.py").symlink_to(target)

    assert await is_asked_about(world, "target.py")


async def test_the_target_of_a_linked_config_is_protected(world):
    world.folders.config.mkdir(parents=True)
    world.folders.config_file.symlink_to(world.write("settings.toml", ""))

    assert await is_asked_about(world, "settings.toml")


async def test_the_target_of_a_linked_project_folder_is_protected(world):
    (world.folder / "shared").mkdir()
    (world.folder / ".toolchat").symlink_to(world.folder / "shared")

    assert await is_asked_about(world, "shared/config.toml")
