"""One file of a project as a plugin."""

from pathlib import Path

import pytest

from tests.support.environment import write_file
from tests.support.interpreters import make_environment, site_packages
from toolchat.config.plugin_setup import ToolSource
from toolchat.toolsets.environment import Runtime
from toolchat.toolsets.plugins.folder import PluginFolder


def give(tools, name, imports="", result="1"):
    source = f"from toolchat import tool\n{imports}\n@tool\ndef f():\n    return {result}\n"
    path = write_file(tools.workspace / name, source)
    tools.folders = [PluginFolder.of_source(ToolSource(path), None)]


async def test_the_files_beside_it_are_no_plugins(tools):
    write_file(tools.workspace / "setup.py", "open('ran', 'w').close()")
    give(tools, "orders.py")
    assert await tools.load() == ["orders"]
    assert not (tools.workspace / "ran").exists()


@pytest.mark.parametrize("imports", ["import rates", "from . import rates"])
async def test_a_script_imports_its_siblings(tools, imports):
    write_file(tools.workspace / "scripts/rates.py", "VAT = 7")
    give(tools, "scripts/orders.py", imports, "rates.VAT")
    await tools.load()
    assert await tools.text("orders.f") == "7"


async def test_a_script_imports_the_project(tools):
    write_file(tools.workspace / "shop/__init__.py", "VAT = 7")
    give(tools, "scripts/orders.py", "import shop", "shop.VAT")
    await tools.load()
    assert await tools.text("orders.f") == "7"


@pytest.mark.parametrize("root", [".", "src", "services/api"])
async def test_a_module_of_a_package_has_its_real_name(tools, root):
    write_file(tools.workspace / root / "shop/__init__.py", "")
    write_file(tools.workspace / root / "shop/sales/__init__.py", "")
    give(tools, f"{root}/shop/sales/orders.py", "from .. import sales", "__name__")
    await tools.load()
    assert await tools.text("orders.f") == "shop.sales.orders"


@pytest.mark.parametrize("imports", ["from ..db import VAT", "from app.db import VAT"])
@pytest.mark.parametrize("root", [".", "src"])
async def test_a_package_needs_no_init_file(tools, root, imports):
    write_file(tools.workspace / root / "app/db.py", "VAT = 7")
    give(tools, f"{root}/app/sales/orders.py", imports, "__name__")
    await tools.load()
    assert await tools.text("orders.f") == "app.sales.orders"


@pytest.mark.parametrize("folder", [".", "src", "backend"])
async def test_a_script_that_its_siblings_import_runs_once(tools, folder):
    write_file(tools.workspace / folder / "models.py", "from app import tables\ntables += [1]")
    give(tools, f"{folder}/app.py", "tables = []\nimport models", "tables")
    await tools.load()
    assert await tools.text("app.f") == "[1]"


async def test_a_script_may_be_named_after_the_library_that_it_wraps(tools):
    give(tools, "tools/psutil.py", "import psutil", "psutil.pid_exists(1)")
    await tools.load()
    assert await tools.text("psutil.f") == "true"


async def test_a_packages_init_file_stands_for_the_package(tools):
    give(tools, "shop/__init__.py", result="__name__")
    await tools.load()
    assert await tools.text("shop.f") == "shop"


@pytest.mark.parametrize("name", ["calendar.py", "email/calendar.py"])
async def test_it_may_be_named_like_a_standard_module(tools, name):
    write_file(tools.workspace / "email/__init__.py", "")
    give(tools, name, "import calendar, email.utils", "calendar.isleap(2024)")
    await tools.load()
    assert await tools.text("calendar.f") == "true"


async def test_an_installed_copy_of_the_project_is_not_used(tools, tmp_path):
    tools.runtime = Runtime(make_environment(tmp_path / "venv"))
    write_file(site_packages(tmp_path / "venv") / "shop/__init__.py", "VAT = 7")
    write_file(tools.workspace / "shop/__init__.py", "VAT = 19")
    give(tools, "shop/orders.py", "import shop", "shop.VAT")
    await tools.load()
    assert await tools.text("orders.f") == "19"


async def test_a_file_without_tools_says_how_to_offer_its_functions(tools):
    path = write_file(tools.workspace / "orders.py", "def get(): ...\ndef cancel(): ...\n")
    tools.folders = [PluginFolder.of_source(ToolSource(path), None)]
    await tools.load()
    [notice] = tools.notices
    assert notice.startswith("orders has no tools")
    assert notice.endswith(f"--tools {path}:get,cancel")


async def test_a_plugin_named_after_the_package_that_it_wraps_does_not_hide_it(tools):
    write_file(tools.workspace / "crm/__init__.py", "SEATS = 3")
    give(tools, "tools/crm.py", "import crm", "crm.SEATS")
    await tools.load()
    assert await tools.text("crm.f") == "3"


def give_both_services(tools, second):
    for app in ("users", "bills"):
        write_file(tools.workspace / app / "services.py", f"def get():\n    return {app!r}\n")
    sources = [tools.workspace / "users/services.py:get", tools.workspace / "bills" / second]
    tools.folders = [PluginFolder.of_source(ToolSource.parse(each), None) for each in sources]


async def test_two_files_of_one_name_are_refused_with_the_remedy(tools):
    give_both_services(tools, "services.py:get")
    await tools.load()
    assert tools.catalog.tools == []
    assert tools.namespace("services").error.endswith("bills/services.py@NAME:get")


async def test_a_file_can_have_another_namespace(tools):
    give_both_services(tools, "services.py@bills:get")
    await tools.load()
    assert await tools.text("services.get") == "users"
    assert await tools.text("bills.get") == "bills"


@pytest.mark.parametrize("written", ["a", "a.py", "a.py:f,g", "a.py@b", "a.py@b:f", "me@b/a.py"])
def test_a_source_is_written_as_it_was_read(written):
    assert ToolSource.parse(Path(written)).written == Path(written)


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("import os\nos.environ['DATABASE_URL']", "add: --env-file .env"),
        ("{}['DATABASE_URL']", "KeyError: 'DATABASE_URL'"),
        ("raise SystemExit(2)", '"__main__":'),
    ],
)
async def test_a_failed_import_says_what_the_module_lacks(tools, source, advice):
    write_file(tools.workspace / ".env", "")
    give(tools, "orders.py", source)
    await tools.load()
    assert tools.namespace("orders").error.endswith(advice)


async def test_an_untrusted_file_is_not_loaded(tools):
    path = write_file(tools.workspace / "orders.py", "")
    tools.folders = [PluginFolder.of_source(ToolSource(path), lambda: False)]
    assert await tools.load() == []


async def test_each_function_that_is_skipped_has_a_line_of_the_notice(tools):
    write_file(tools.workspace / "orders.py", "VAT = 7\nFEE = 3")
    source = ToolSource.parse(tools.workspace / "orders.py:VAT,FEE")
    tools.folders = [PluginFolder.of_source(source, None)]
    await tools.load()
    first, second = tools.notices[0].splitlines()
    assert "VAT" in first
    assert "FEE" in second


async def test_a_method_without_its_instance_is_no_tool(tools):
    write_file(tools.workspace / "m.py", "class Cart:\n    def add(cart, n: int): ...\n")
    source = ToolSource.parse(tools.workspace / "m.py:Cart.add")
    tools.folders = [PluginFolder.of_source(source, None)]
    await tools.load()
    assert "it needs an instance" in tools.namespace("m").error
