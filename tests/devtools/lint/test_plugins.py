"""Lint on plugins that a host has really loaded."""

import pytest

from tests.support.environment import write_file
from toolchat.devtools.lint import lint_namespaces
from toolchat.devtools.scaffold import write_plugin
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.discovery import Wanted
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.util.folders import shipped_tools_folder

MAX_UP_FRONT = 19

FAULTY_PLUGIN = f'''\
from toolchat import regex, tool

@tool
def read_file(path: str, enable_cache: bool, disable_cache: bool, extra: dict):
    """Read some bytes.

    Args:
        path: The path.
    """

@tool
def open_file(): ...

@tool(grammar=regex("a(?=b)"))
def ahead(text: str): ...

@tool
def {"long" * 16}(): ...
'''


@pytest.fixture
async def lint_folders(environment, tmp_path):
    tool_environment = ToolEnvironment(
        workspace=tmp_path,
        masker=environment.masker,
        find_secret=lambda namespace, name, on_wait: None,
        log=environment.log,
        variables=environment.variables,
    )
    catalog = Catalog(tool_environment, lambda event: None)

    async def lint_folders(*folders):
        await catalog.sync(lambda: Wanted([PluginFolder(folder) for folder in folders]))
        await catalog.wait()
        assert catalog.tools
        return lint_namespaces(catalog.namespaces, MAX_UP_FRONT)

    yield lint_folders
    await catalog.close()


async def test_the_shipped_plugins_and_the_examples_pass(lint_folders):
    assert await lint_folders(shipped_tools_folder(), shipped_tools_folder() / "examples") == []


async def test_a_new_plugin_passes(lint_folders, tmp_path):
    write_plugin("hello", tmp_path)

    assert await lint_folders(tmp_path) == []


async def test_each_kind_of_fault_is_found(lint_folders, tmp_path):
    many_tools = "".join(f"@tool\ndef job{n}(): ...\n" for n in range(20))
    write_file(tmp_path / "web.py", FAULTY_PLUGIN + many_tools)

    findings = await lint_folders(tmp_path)

    assert {finding.fault.check for finding in findings} == {
        "booleans",
        "example",
        "grammar-lookaround",
        "load",
        "long-name",
        "look-alike",
        "parameter",
        "purpose",
        "reserved",
        "returns",
        "strict",
        "too-many",
    }


async def test_a_finding_points_at_its_tools_line(lint_folders, tmp_path):
    write_file(tmp_path / "web.py", FAULTY_PLUGIN)

    report = "\n".join(map(str, await lint_folders(tmp_path)))

    assert "web.py:3: web.read_file: path is a free string" in report
