"""A project's own code is watched, and protected like a plugin folder."""

import asyncio
import json
import sys

import pytest

from tests.engine.test_places import is_asked_about
from tests.support.interpreters import make_environment
from tests.support.server import answer, asking
from tests.support.waiting import until
from tests.support.world import LAB, approve
from toolchat.core.events import Notice
from toolchat.toolsets.reachable_code import list_environment

ORDERS = """
    from toolchat import tool
    import rates

    try:
        import speedups
    except ImportError:
        pass
    try:
        from local.overrides import VAT
    except ImportError:
        pass

    @tool(effect="read")
    def vat():
        from billing.invoices import FEE
        return rates.VAT + FEE
"""


@pytest.fixture
def shop(world):
    world.write("rates.py", "VAT = 7\n")
    world.write("billing/invoices.py", "import os, fees as f\nFEE = f.FEE\n")
    world.write("fees.py", "FEE = 0\n")
    world.write("shop/__init__.py", "")
    world.write("unused.py", "")
    world.write("json/sample.txt", "")
    return {"tools": (LAB, world.write("shop/orders.py", ORDERS))}


@pytest.mark.parametrize(
    "name",
    [
        "shop/orders.py",
        "shop/new.py",
        "rates.py",
        "rates/__init__.py",
        "speedups.py",
        "billing/invoices.py",
        "fees.py",
        "local/overrides.py",
    ],
)
async def test_what_a_plugin_imports_or_would_import_is_protected(world, shop, name):
    assert await is_asked_about(world, name, **shop)


@pytest.mark.parametrize("name", ["unused.py", "notes.txt", "json/sample.txt"])
async def test_the_rest_of_the_project_is_not(world, shop, name):
    assert not await is_asked_about(world, name, **shop)


async def test_a_module_that_is_imported_by_a_computed_name_is_protected(world):
    world.write("lib/rates.py", "")
    world.plugin("a.py", "import sys\nsys.path.append('lib')\n__import__('ra' + 'tes')")
    assert await is_asked_about(world, "lib/rates.py")


@pytest.mark.parametrize("name", ["lib/rates/vat.py", "lib/rates/new.py"])
async def test_a_package_that_is_on_no_import_path_is_protected(world, name):
    world.write("lib/rates/__init__.py", "")
    world.write("lib/rates/vat.py", "")
    loader = "SourceFileLoader('vat', 'lib/rates/vat.py')"
    world.plugin("a.py", f"from importlib.machinery import *\n{loader}.get_code('vat')")
    assert await is_asked_about(world, name)


async def test_a_file_that_would_hide_what_a_library_imports_is_protected(world):
    world.plugin("a.py", "import sys\nsys.path.insert(0, '.')\nimport cProfile")
    assert await is_asked_about(world, "profile.py")


@pytest.mark.parametrize("name", ["sitecustomize.py", "queue.py"])
async def test_what_python_itself_would_import_from_the_workspace_is_protected(world, name):
    world.variables["PYTHONPATH"] = "."
    assert await is_asked_about(world, name)


async def test_a_module_stays_protected_while_its_plugin_is_broken(world, shop):
    conversation = await world.conversation(approve, allow=("lab.stamp",), **shop)
    await world.workspace.tools.load()
    world.write("shop/orders.py", "(")
    await conversation.call("lab.stamp", json.dumps({"paths": ["speedups.py"]}))
    assert world.approval_requests


@pytest.mark.parametrize("given", [".venv", ".venv/bin/python"])
async def test_the_interpreters_environment_is_protected(world, given):
    make_environment(world.folder / ".venv")
    assert await is_asked_about(world, ".venv/lib/start.pth", python=world.folder / given)


def test_an_interpreter_counts_with_the_installation_that_it_links_to(world):
    world.write("base/lib/python3.11/os.py", "")
    link = world.folder / "python"
    link.symlink_to(world.write("base/bin/python", ""))
    assert list_environment(link, world.folder) == [link, world.folder / "base"]


async def test_an_environment_made_in_the_workspace_itself_protects_only_its_parts(world):
    make_environment(world.folder)
    assert not await is_asked_about(world, "notes.txt", python=world.folder)
    assert await is_asked_about(world, "lib/start.pth", python=world.folder)


async def test_toolchats_own_environment_is_protected(world, monkeypatch):
    make_environment(world.folder / ".venv")
    conversation = await world.conversation(approve, allow=("lab.stamp",))
    await world.workspace.tools.load()
    monkeypatch.setattr(sys, "executable", str(world.folder / ".venv/bin/python"))
    await conversation.call("lab.stamp", json.dumps({"paths": [".venv/start.pth"]}))
    assert world.approval_requests


async def test_a_clone_of_toolchat_in_the_workspace_is_protected(world, monkeypatch):
    conversation = await world.conversation(approve, allow=("lab.stamp",))
    await world.workspace.tools.load()
    monkeypatch.setattr("toolchat.__file__", str(world.folder / "clone/__init__.py"))
    await conversation.call("lab.stamp", json.dumps({"paths": ["clone/cli.py"]}))
    assert world.approval_requests


async def test_the_env_file_is_protected_under_any_name(world):
    assert await is_asked_about(world, "variables", env_file=world.write("variables", "A=1"))


@pytest.mark.parametrize(
    ("command", "name", "is_protected"),
    [
        (["false", "--quiet", "dist/index.js"], "dist/index.js", True),
        (["false", "server.py"], "helpers.py", True),
        (["false", "-m", "helpers"], "helpers.py", True),
        (["false", "-m", "shop"], "src/shop/__init__.py", True),
        (["false", "mcp/main.py"], "mcp/helpers.py", True),
        (["env/bin/server"], "env/lib/start.pth", True),
        (["./start"], "start", True),
        (["false", "start"], "start", True),
        (["false", "server.py", "--db", "shop.db"], "shop.db", False),
        (["false", "."], "notes.txt", False),
    ],
)
async def test_a_servers_scripts_are_protected_but_not_its_data(world, command, name, is_protected):
    world.write("server.py", "import helpers")
    world.write("mcp/main.py", "import helpers")
    for existing in ("helpers.py", "start", "shop.db", "env/pyvenv.cfg"):
        world.write(existing, "")
    servers = {"mcpServers": {"own": {"command": command[0], "args": command[1:]}}}
    file = world.write("servers.json", json.dumps(servers))
    assert await is_asked_about(world, name, mcp=(file,)) is is_protected


async def test_the_script_of_a_server_in_the_config_is_protected(world):
    world.configure('[mcp.own]\ncommand = "false"\nargs = ["server.py"]')
    assert await is_asked_about(world, "server.py")


async def test_a_typed_call_runs_the_saved_code(world, shop):
    conversation = await world.conversation(**shop)
    await conversation.call("orders.vat", "{}")
    world.write("fees.py", "FEE = 3\n")
    assert (await conversation.call("orders.vat", "{}")).result == "10"


async def test_a_module_that_a_call_has_imported_is_watched(world, shop):
    conversation = await world.conversation(**shop)

    def count_loads():
        return sum("orders" in notice.text for notice in world.events_of(Notice))

    watching = asyncio.create_task(world.workspace.tools.watch())
    await until(lambda: count_loads() == 1)
    await conversation.call("orders.vat", "{}")
    world.write("fees.py", "FEE = 3\n")
    await until(lambda: count_loads() == 2)
    watching.cancel()
    await asyncio.wait([watching])


async def test_reloading_starts_a_plugin_again_though_nothing_was_saved(world):
    world.plugin("a.py", "import os\n@tool(effect='read')\ndef pid():\n    return os.getpid()")
    conversation = await world.conversation()
    before = await conversation.call("a.pid", "{}")
    assert await world.workspace.tools.reload() == ["a", "lab"]
    assert (await conversation.call("a.pid", "{}")).result != before.result


async def test_functions_of_one_file_add_up(world):
    file = world.write("orders.py", "def get(): ...\ndef cancel(): ...\ndef purge(): ...\n")
    sources = (file.with_name("orders.py:get"), file.with_name("orders.py:cancel"))
    workspace = await world.open(tools=sources)
    await workspace.tools.load()
    assert [spec.name for spec in workspace.tools.specs] == ["orders.get", "orders.cancel"]


async def test_a_turn_waits_for_a_projects_slow_import(world, monkeypatch):
    monkeypatch.setattr("toolchat.engine.loading.PATIENCE_SECONDS", 0.01)
    file = world.write("slow.py", "import time\ntime.sleep(0.5)\ndef f():\n    return 1\n")
    conversation = await world.conversation(approve, tools=(file.with_name("slow.py:f"),))
    assert await world.turn(conversation, ("slow.f", {})) == ["1"]


def test_a_modules_dotted_name_is_answered_with_its_file(world):
    world.write("src/shop/orders.py", "")
    done = world.cli("tools", "list", "--tools", "shop.orders:find")
    assert "--tools src/shop/orders.py:find" in done.stderr


async def test_a_call_waits_for_the_reload_of_its_plugin(world, shop):
    conversation = await world.conversation(**shop)
    loop = asyncio.get_running_loop()

    def save_and_reload():
        for vat in (8, 9):
            world.write("rates.py", f"import time\ntime.sleep(0.5)\nVAT = {vat}\n")
            restart = world.workspace.tools._loader.refresh(
                restart=world.workspace.tools.namespace_descriptions
            )
            asyncio.run_coroutine_threadsafe(restart, loop).result()

    world.server.play([save_and_reload, *asking(("orders.vat", {}))], answer("ok"))
    await conversation.send("go")
    assert world.server.results == ["9"]
