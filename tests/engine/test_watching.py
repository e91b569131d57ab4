"""A workspace that is watched loads its plugins and servers as their files are saved."""

import asyncio

import pytest

from tests.engine.support import NO_TOOLS, cancel, notices, say
from tests.support.environment import KEY, write_file
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.engine.loading import ToolLoader
from toolchat.engine.project import Project

BROKEN_CONFIG = "oops"


def defining(name):
    return f"from toolchat import tool\n@tool\ndef {name}(): ...\n"


class Watcher:
    """Watches a workspace, and counts how often it has looked at the files."""

    def __init__(self, world):
        self.world = world
        self.looks = 0
        self.task = None

    async def start(self):
        self.conversation = await self.world.conversation(**NO_TOOLS)
        self.tools = self.world.workspace.tools
        self.task = asyncio.create_task(self.tools.watch())
        await self.next_look()

    async def next_look(self):
        looks_before = self.looks
        await until(lambda: self.looks > looks_before)

    async def until_loaded(self, *names):
        await until(lambda: [spec.name for spec in self.tools.specs] == list(names))


@pytest.fixture
async def watcher(world, monkeypatch):
    made = Watcher(world)
    refresh = ToolLoader.refresh

    async def refresh_and_count(loader):
        try:
            return await refresh(loader)
        finally:
            made.looks += 1

    monkeypatch.setattr(ToolLoader, "refresh", refresh_and_count)
    yield made
    await cancel(made.task)
    assert made.task.cancelled()


async def test_a_plugin_in_a_folder_that_did_not_exist_is_loaded(world, watcher):
    await watcher.start()

    write_file(world.folders.plugins / "new.py", defining("job"))

    await until(lambda: notices(world) == ["Loaded new."])
    await watcher.until_loaded("new.job")


async def test_a_package_that_is_made_step_by_step_is_loaded(world, watcher):
    package = world.folders.plugins / "pack"
    await watcher.start()

    for folder in (world.folders.config, world.folders.plugins, package):
        folder.mkdir(parents=True)
        await watcher.next_look()
    write_file(package / "__init__.py", "from .inner.names import NAME\n" + defining("job"))
    await until(lambda: notices(world))
    write_file(package / "inner" / "names.py", "NAME = 1\n")

    await watcher.until_loaded("pack.job")


async def test_a_save_deep_in_a_package_reloads_it(world, watcher):
    package = world.folders.plugins / "pack"
    write_file(package / "__init__.py", "from .a.b import deep\n" + defining("job"))
    deep = write_file(package / "a" / "b" / "deep.py", "")
    await watcher.start()
    await until(lambda: notices(world) == ["Loaded pack."])
    await until(lambda: watcher.looks >= 2)

    deep.write_text("changed = True\n")

    await until(lambda: notices(world) == ["Loaded pack."] * 2)


async def test_an_editors_save_by_rename_is_seen_every_time(world, watcher):
    plugin = write_file(world.folders.plugins / "own.py", defining("first"))
    await watcher.start()
    await watcher.until_loaded("own.first")

    for name in ("second", "third"):
        write_file(plugin.with_name(".own.py.tmp"), defining(name)).replace(plugin)
        await watcher.until_loaded(f"own.{name}")


async def test_a_save_of_a_linked_plugins_target_reloads_it(world, watcher):
    target = world.write("elsewhere/target.py", defining("first"))
    world.folders.plugins.mkdir(parents=True)
    (world.folders.plugins / "own.py").symlink_to(target)
    await watcher.start()
    await watcher.until_loaded("own.first")

    target.write_text(defining("second"))

    await watcher.until_loaded("own.second")


async def test_a_deleted_plugin_is_dropped(world, watcher):
    plugin = write_file(world.folders.plugins / "own.py", defining("job"))
    await watcher.start()
    await watcher.until_loaded("own.job")

    plugin.unlink()

    await watcher.until_loaded()


async def test_a_server_that_is_added_to_the_config_is_started(world, watcher):
    world.configure("")
    await watcher.start()

    world.configure('[mcp.added]\ncommand = "no-such-program"')

    await until(lambda: notices(world))
    assert notices(world)[0].startswith("added did not load")


async def test_trust_that_another_process_gives_loads_the_project(world, watcher):
    world.write(".toolchat/tools/own.py", defining("job"))
    await watcher.start()
    assert watcher.tools.namespaces == []

    done = await asyncio.to_thread(world.cli, "trust")

    assert done.returncode == 0, done.stderr
    await watcher.until_loaded("own.job")


async def test_a_project_that_changes_loses_its_plugins(world, watcher, environment):
    world.write(".toolchat/tools/own.py", defining("job"))
    project = Project.at(world.folder, environment)
    await project.trust(await project.read_files())
    await watcher.start()
    await watcher.until_loaded("own.job")

    world.write(".toolchat/config.toml", 'allow = ["*"]')

    await watcher.until_loaded()
    assert "/trust" in [notice.offer for notice in world.events_of(ev.Notice)]


async def test_a_broken_config_is_reported_once(world, watcher):
    await watcher.start()
    world.configure(BROKEN_CONFIG)
    await until(lambda: notices(world))

    world.configure(BROKEN_CONFIG)
    await watcher.next_look()

    assert len(notices(world)) == 1
    assert "not valid TOML" in notices(world)[0]


async def test_a_config_that_breaks_again_is_reported_again(world, watcher):
    await watcher.start()
    world.configure(BROKEN_CONFIG)
    await until(lambda: notices(world))
    world.configure("")
    write_file(world.folders.plugins / "own.py", defining("job"))
    await until(lambda: "Loaded own." in notices(world))

    world.configure(BROKEN_CONFIG)

    await until(lambda: len(notices(world)) == 3)


async def test_a_key_in_a_broken_config_is_masked(world, watcher):
    await watcher.start()

    world.configure(f'"{KEY}" = 1')

    await until(lambda: notices(world))
    assert "[masked key]" in notices(world)[0]


async def test_no_work_is_done_while_nothing_that_matters_changes(world, watcher):
    await watcher.start()
    await say(world, watcher.conversation)
    looks_before = watcher.looks

    world.write("notes.txt", "in the workspace")
    write_file(world.folders.home / "letter.txt", "at home")
    await world.workspace.sessions.rename(watcher.conversation.status.info.id, "In the store")
    # A slow machine can only hide a look, and never fail this test.
    await asyncio.sleep(1.5)

    assert watcher.looks == looks_before
