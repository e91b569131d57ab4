from pathlib import Path

import pytest

from toolchat.util.folders import shipped_tools_folder


@pytest.fixture
def folders(environment):
    return environment.folders


def test_the_data_folder_is_created_private(folders):
    assert folders.ensure_data().stat().st_mode & 0o777 == 0o700


def test_a_data_folder_that_others_can_read_is_made_private(folders):
    folders.data.mkdir(parents=True)
    folders.data.chmod(0o755)

    assert folders.ensure_data().stat().st_mode & 0o777 == 0o700


def test_a_path_at_home_is_abbreviated(folders):
    assert folders.abbreviate(folders.home / "shop") == "~/shop"


def test_an_address_keeps_its_slashes(folders):
    assert folders.abbreviate("MCP: http://crm/mcp/") == "MCP: http://crm/mcp/"


def test_a_path_that_only_starts_like_home_is_not_abbreviated(folders):
    assert folders.abbreviate(f"{folders.home}work") == f"{folders.home}work"


def test_a_tilde_is_this_accounts_home(folders):
    assert folders.expand("~/shop") == folders.home / "shop"


def test_a_tilde_inside_a_path_is_an_ordinary_name(folders):
    assert folders.expand("shop/~") == Path("shop/~")


def test_the_shipped_tools_are_found():
    assert (shipped_tools_folder() / "fs.py").is_file()
