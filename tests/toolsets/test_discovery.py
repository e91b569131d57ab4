import pytest

from tests.support.environment import write_file
from toolchat.config.schema import McpServer
from toolchat.toolsets.discovery import Wanted, discover
from toolchat.toolsets.plugins.folder import PluginFolder, is_namespace_name

SERVER = McpServer(command="server")


def scan(folders, servers):
    return discover(Wanted(folders, servers))


def test_public_modules_and_packages_are_plugins(tmp_path):
    for name in ("a.py", "b/__init__.py", "c/other.py", "_d.py", ".e.py", "f.txt"):
        write_file(tmp_path / name, "")
    assert list(scan([PluginFolder(tmp_path)], {}).sources) == ["a", "b"]


def test_a_missing_folder_has_no_plugins(tmp_path):
    assert scan([PluginFolder(tmp_path / "missing")], {}).sources == {}


def test_an_untrusted_folder_has_no_plugins(tmp_path):
    write_file(tmp_path / "a.py", "")
    assert scan([PluginFolder(tmp_path, is_trusted=lambda: False)], {}).sources == {}


def test_a_folder_given_twice_does_not_clash_with_itself(tmp_path):
    write_file(tmp_path / "a.py", "")
    assert scan([PluginFolder(tmp_path)] * 2, {}).clashes == []


def test_a_server_replaces_a_plugin(tmp_path):
    path = write_file(tmp_path / "a.py", "")
    discovery = scan([PluginFolder(tmp_path)], {"a": SERVER})
    assert discovery.sources["a"].origin == SERVER
    assert discovery.clashes == [f"The MCP server a replaces {path}."]


def test_a_disabled_server_is_left_out():
    assert scan([], {"a": McpServer(command="server", disabled=True)}).sources == {}


@pytest.mark.parametrize(
    ("written", "namespace"),
    [("git-hub", "git-hub"), ("@my/big  server!", "my_big_server"), ("1password", "mcp1password")],
)
def test_a_servers_name_is_made_fit_for_a_namespace(written, namespace):
    assert list(scan([], {written: SERVER}).sources) == [namespace]


@pytest.mark.parametrize("name", ["crm", "my_crm-2"])
def test_good_namespace_names(name):
    assert is_namespace_name(name)


@pytest.mark.parametrize("name", ["", "2crm", "my__crm", "crm_", "my.crm", "крм"])
def test_bad_namespace_names(name):
    assert not is_namespace_name(name)
