"""Finding, loading, reloading and dropping namespaces."""

import asyncio

import pytest

from tests.support.environment import KEY, write_file
from tests.support.waiting import until
from tests.toolsets.harness import has_ended
from toolchat.core.errors import ConfigError
from toolchat.core.status import ToolsChanged
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.toolsets.plugins.host import MAX_HOSTS

PID = "@tool\ndef pid():\n    return os.getpid()\n"
STUCK = "time.sleep(600)\n"


def returning(text):
    return f"@tool\ndef get():\n    return {text!r}\n"


async def start_blocked_sync(tools):
    """Start a sync, and return its task once it has had every chance to finish."""
    task = asyncio.create_task(tools.sync())
    await asyncio.wait([task], timeout=0.2)
    return task


async def test_a_namespace_is_loading_at_first(tools):
    tools.plugin("live.py", returning("a"))
    await tools.sync()
    assert tools.catalog.still_loading == ["live"]


async def test_the_end_of_loading_is_published(tools):
    tools.plugin("live.py", returning("a"))
    await tools.sync()
    tools.events.clear()
    await tools.catalog.wait()
    assert tools.events == [ToolsChanged()]


async def test_a_sync_that_finds_no_change_is_silent(lab):
    lab.events.clear()
    assert await lab.sync() == []
    assert lab.events == []


async def test_tools_are_ordered_by_namespace(tools):
    tools.add_lab()
    tools.plugin("a.py", returning("a"))
    await tools.load()
    assert [spec.name for spec in tools.catalog.tools][:2] == ["a.get", "lab.echo"]


async def test_a_plugin_that_hangs_at_load_does_not_hold_up_the_rest(tools):
    tools.add_lab()
    tools.plugin("stuck.py", STUCK)
    await tools.sync()
    await until(lambda: tools.catalog.tools)
    await tools.catalog.wait(0.01)
    assert await tools.text("lab.echo", text="a") == "a"
    assert tools.catalog.still_loading == ["stuck"]


async def test_a_plugin_that_hangs_at_load_can_be_mended(tools):
    tools.plugin("live.py", STUCK)
    await tools.sync()
    tools.plugin("live.py", returning("mended"))
    await tools.load()
    assert await tools.text("live.get") == "mended"


async def test_a_save_reloads_the_plugin(tools):
    tools.plugin("live.py", returning("first"))
    await tools.load()
    tools.plugin("live.py", returning("second"))
    assert await tools.load() == ["live"]
    assert await tools.text("live.get") == "second"


@pytest.mark.parametrize(
    ("plugin", "helper"),
    [("live.py", "_words.py"), ("live/__init__.py", "live/_words.py")],
)
async def test_saving_a_module_that_it_imports_reloads_the_plugin(tools, plugin, helper):
    tools.plugin(plugin, "from ._words import WORD\n@tool\ndef get():\n    return WORD\n")
    tools.plugin(helper, "WORD = 'first'")
    await tools.load()
    tools.plugin(helper, "WORD = 'second'")
    await tools.load()
    assert await tools.text("live.get") == "second"


async def test_a_deleted_plugin_is_dropped_with_its_process(tools):
    path = tools.plugin("live.py", PID)
    await tools.load()
    pid = int(await tools.text("live.pid"))
    path.unlink()
    assert await tools.load() == ["live"]
    assert tools.catalog.namespaces == []
    assert has_ended(pid)


async def test_a_plugin_is_not_reloaded_while_in_use(tools):
    tools.plugin("live.py", returning("first"))
    await tools.load()
    async with tools.catalog.in_use():
        tools.plugin("live.py", returning("second"))
        sync = await start_blocked_sync(tools)
        assert not sync.done()
        assert tools.namespace("live").state == "ready"
    assert await sync == ["live"]


async def test_a_sync_that_had_to_wait_scans_again(tools):
    async with tools.catalog.in_use():
        path = tools.plugin("brief.py", returning("a"))
        sync = await start_blocked_sync(tools)
        path.unlink()
    assert await sync == []


async def test_a_sync_that_finds_no_change_does_not_wait(lab):
    async with lab.catalog.in_use():
        assert await asyncio.wait_for(lab.sync(), 30) == []


async def test_a_cancelled_sync_is_made_up_for_by_the_next(tools):
    tools.plugin("live.py", returning("first"))
    await tools.load()
    tools.plugin("live.py", returning("second"))
    sync = asyncio.create_task(tools.sync())
    while tools.catalog.namespaces and not sync.done():
        await asyncio.sleep(0)
    sync.cancel()
    await tools.load()
    assert await tools.text("live.get") == "second"


async def test_concurrent_syncs_load_a_plugin_once(tools):
    tools.plugin("live.py", returning("a"))
    assert await asyncio.gather(tools.sync(), tools.sync()) == [["live"], []]


async def test_a_closed_catalog_starts_nothing(tools):
    tools.plugin("live.py", returning("a"))
    await tools.catalog.close()
    await tools.sync()
    assert tools.catalog.namespaces == []


async def test_a_bad_config_is_raised_and_drops_nothing(lab):
    def read_servers():
        raise ConfigError("bad")

    with pytest.raises(ConfigError):
        await lab.catalog.sync(read_servers)
    assert lab.spec("lab.echo")


async def test_the_later_folder_wins(tools):
    tools.add_lab()
    tools.plugin("lab.py", returning("mine"))
    await tools.load()
    assert [spec.name for spec in tools.catalog.tools] == ["lab.get"]


async def test_a_clash_is_reported_once(tools):
    tools.add_lab()
    tools.plugin("lab.py", returning("mine"))
    await tools.load()
    await tools.load()
    [notice] = tools.notices
    assert "replaces" in notice


async def test_a_notice_is_masked(tools):
    tools.plugin("bad.py", f"raise ValueError({KEY!r})")
    await tools.load()
    assert tools.notices == ["bad did not load: bad.py, line 2: ValueError: [masked key]"]


async def test_the_folder_of_a_linked_plugin_is_to_be_watched(tools, tmp_path):
    target = write_file(tmp_path / "elsewhere" / "real.py", "")
    tools.plugin_folder.mkdir()
    (tools.plugin_folder / "linked.py").symlink_to(target)
    await tools.sync()
    assert tools.catalog.watched_paths() == [target.parent]


async def test_plugins_share_processes_only_past_the_limit(tools):
    names = [f"p{number}" for number in range(MAX_HOSTS + 1)]
    for name in names:
        tools.plugin(f"{name}.py", PID)
    await tools.load()
    assert len({await tools.text(f"{name}.pid") for name in names}) == MAX_HOSTS


@pytest.fixture
async def shipped(tools):
    tools.folders = [PluginFolder(tools.plugin_folder, shipped=True)]
    tools.plugin("one.py", PID)
    tools.plugin("two.py", PID)
    await tools.load()
    return tools


async def test_shipped_plugins_say_so(shipped):
    assert shipped.namespace("one").kind == "shipped"


async def test_shipped_plugins_share_a_process(shipped):
    assert await shipped.text("one.pid") == await shipped.text("two.pid")


async def test_a_plugin_outlives_the_reload_of_one_that_shares_its_process(shipped):
    shipped.plugin("one.py", returning("changed"))
    await shipped.load()
    assert (await shipped.text("two.pid")).isdigit()
