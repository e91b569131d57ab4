"""A plugin never runs an older version of a module than the one on the disk."""

import asyncio
import os
import py_compile

import pytest

from tests.support.environment import write_file
from tests.support.interpreters import make_environment, site_packages
from tests.support.waiting import until
from toolchat.toolsets.environment import Runtime
from toolchat.toolsets.plugins.folder import PluginFolder

AT_IMPORT = """
    sys.path.insert(0, "src")
    import rates

    @tool(effect="read")
    def vat():
        return rates.VAT
"""
AT_CALL = """
    sys.path.insert(0, "src")

    @tool(effect="read")
    def vat():
        import rates
        return rates.VAT
"""
# setuptools installs some projects as editable in this way, with nothing on sys.path.
EDITABLE_FINDER = """
    import sys, importlib.util

    class Finder:
        def find_spec(name, path, target=None):
            if name == "rates":
                return importlib.util.spec_from_file_location(name, {file!r})

    sys.meta_path.append(Finder)
"""


@pytest.fixture
def rates(tools):
    return write_file(tools.workspace / "src/rates.py", "VAT = 7\n")


async def vat(tools):
    await tools.load()
    return await tools.text("a.vat")


@pytest.mark.parametrize("source", [AT_IMPORT, AT_CALL], ids=["at import", "at call"])
async def test_a_saved_module_reloads_only_the_plugin_that_imported_it(tools, rates, source):
    tools.add_lab()
    tools.plugin("a.py", source)
    await vat(tools)
    rates.write_text("VAT = 19\n")
    assert await tools.load() == ["a"]
    assert await vat(tools) == "19"


async def test_a_save_with_the_same_size_and_time_is_noticed(tools, rates):
    py_compile.compile(rates)
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    before = rates.stat()
    rates.write_text("VAT = 9\n")
    os.utime(rates, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await vat(tools) == "9"


async def test_a_module_that_nothing_imported_reloads_nothing(tools, rates):
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    write_file(tools.workspace / "src/other.py", "")
    assert await tools.load() == []


async def test_a_module_behind_another_counts(tools, rates):
    rates.write_text("from tables.vat import VAT\n")
    table = write_file(tools.workspace / "src/tables/vat.py", "VAT = 7\n")
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    table.write_text("VAT = 19\n")
    assert await vat(tools) == "19"


async def test_a_module_of_an_editable_install_counts(tools, rates, tmp_path):
    tools.runtime = Runtime(make_environment(tmp_path / "venv"))
    libraries = site_packages(tmp_path / "venv")
    write_file(libraries / "shop_finder.py", EDITABLE_FINDER.format(file=str(rates)))
    write_file(libraries / "shop.pth", "import shop_finder\n")
    tools.plugin("a.py", AT_IMPORT.replace('"src"', '"nowhere"'))
    await vat(tools)
    rates.write_text("VAT = 19\n")
    assert await vat(tools) == "19"


async def test_another_plugin_that_it_imports_counts(tools):
    tools.plugin("rates.py", "VAT = 7")
    tools.plugin("a.py", AT_IMPORT.replace("import rates", "from . import rates"))
    await vat(tools)
    tools.plugin("rates.py", "VAT = 19")
    assert await vat(tools) == "19"


@pytest.mark.parametrize("fault", ["VAT = (\n", "VAT = 1 / 0\n"])
async def test_mending_the_module_that_failed_loads_the_plugin(tools, rates, fault):
    rates.write_text(fault)
    tools.plugin("a.py", AT_IMPORT)
    await tools.load()
    assert tools.namespace("a").error.startswith("rates.py, line 1")
    rates.write_text("VAT = 19\n")
    assert await vat(tools) == "19"


async def test_writing_the_module_that_was_missing_loads_the_plugin(tools, rates):
    rates.unlink()
    tools.plugin("a.py", AT_IMPORT)
    await tools.load()
    assert rates in tools.catalog.watched_paths()
    rates.write_text("VAT = 19\n")
    assert await vat(tools) == "19"


async def test_a_plugin_that_failed_is_not_tried_again_for_nothing(tools):
    tools.plugin("a.py", AT_IMPORT)
    await tools.load()
    assert await tools.load() == []


async def test_a_deleted_module_fails_its_plugin(tools, rates):
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    rates.unlink()
    await tools.load()
    assert tools.namespace("a").state == "failed"


async def test_a_restart_after_a_crash_does_not_hide_the_save(tools, rates):
    tools.plugin("a.py", AT_IMPORT + "\n    @tool\n    def crash():\n        os._exit(1)\n")
    await vat(tools)
    await tools.error("a.crash")
    rates.write_text("VAT = 19\n")
    await tools.text("a.vat")
    assert await tools.load() == ["a"]


async def test_a_plugin_that_joins_a_host_counts_what_is_already_there(tools, rates):
    del tools.catalog._factory._hosts._hosts[1:]
    tools.plugin("first.py", AT_IMPORT)
    await tools.load()
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    rates.write_text("VAT = 19\n")
    assert await tools.load() == ["first", "a"]


async def test_no_bytecode_is_left_in_the_project(tools, rates):
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    assert list(rates.parent.iterdir()) == [rates]


async def test_what_shipped_tools_import_is_not_watched(tools, rates):
    tools.folders = [PluginFolder(tools.plugin_folder, shipped=True)]
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    assert rates not in tools.catalog.watched_paths()


BY_PATH = """
    import importlib.util
    from importlib.machinery import PathFinder

    def _load(path):
        spec = importlib.util.spec_from_file_location("rates", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    @tool(effect="read")
    def vat():
        return rates.VAT
"""


@pytest.mark.parametrize(
    "loading",
    [
        "rates = _load('src/rates.py')",
        # Type checkers and tracers put a finder of their own first.
        "sys.meta_path.insert(0, PathFinder); sys.path.append('src'); import rates",
    ],
    ids=["by path", "by another finder"],
)
async def test_a_module_counts_however_it_was_found(tools, rates, loading):
    tools.plugin("a.py", f"{BY_PATH}\n    {loading}")
    await vat(tools)
    rates.write_text("VAT = 19\n")
    assert await vat(tools) == "19"


async def test_a_generated_module_that_was_cleared_away_reloads_nothing(tools):
    generating = """
    import tempfile
    with tempfile.NamedTemporaryFile(suffix=".py", buffering=0) as file:
        file.write(b"VAT = 7")
        sys.path.append(os.path.dirname(file.name))
        rates = __import__(os.path.basename(file.name)[:-3])
    """
    tools.plugin("a.py", BY_PATH + generating)
    assert await vat(tools) == "7"
    assert await tools.load() == []


async def test_an_import_in_a_call_renews_the_watch(tools, rates):
    tools.plugin("a.py", AT_CALL)
    await tools.load()
    tools.catalog.watch_list_changed.clear()
    await tools.text("a.vat")
    assert tools.catalog.watch_list_changed.is_set()


async def test_a_plugin_among_libraries_runs_from_source_too(tools):
    tools.plugin_folder = tools.workspace / "site-packages/tools"
    tools.folders = [PluginFolder(tools.plugin_folder)]
    plugin = tools.plugin("a.py", AT_CALL)
    await tools.load()
    assert plugin in tools.catalog.imports.files


async def test_a_call_runs_what_was_saved_since_the_last_reload(tools, rates):
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    rates.write_text("VAT = 19\n")
    assert await tools.text("a.vat") == "19"


async def test_a_call_runs_though_the_save_has_moved_its_function(tools, rates):
    tools.plugin("a.py", AT_IMPORT)
    await vat(tools)
    tools.plugin("a.py", "\n\n" + AT_IMPORT.replace("rates.VAT", "19"))
    assert await tools.text("a.vat") == "19"


async def test_a_save_restarts_the_process_once_and_spares_a_running_call(tools, rates):
    waiting = """
    @tool(effect="read")
    def pid(wait_for: str = "."):
        open("started", "w").close()
        while not os.path.exists(wait_for):
            time.sleep(0.01)
        return os.getpid()
    """
    tools.plugin("a.py", AT_IMPORT + waiting)
    await tools.load()
    running = asyncio.create_task(tools.text("a.pid", wait_for="go"))
    await until((tools.workspace / "started").exists)
    rates.write_text("VAT = 19\n")
    later = {await tools.text("a.pid") for _ in range(2)}
    write_file(tools.workspace / "go", "")
    assert len(later) == 1
    assert await running not in later
