"""Trust covers the code that a project's config names, and its review gives no secret away."""

import time

import pytest

from toolchat.core.errors import ToolchatError
from toolchat.gate import project_files
from toolchat.gate.state_file import StateFile
from toolchat.gate.trust import Trust

SECRET = "an ordinary looking value"


@pytest.fixture
def trust(world, environment):
    return Trust(world.folder, environment, clock=lambda: time.time() + 3600)


@pytest.fixture
def give(world, trust):
    def give(config):
        world.write(".toolchat/config.toml", config)
        trust.trust(trust.read_files())
        assert trust.is_trusted()

    world.write("kit/shop.py", "one = 1")
    return give


def review_and_record(world, trust, config):
    world.write(".toolchat/config.toml", config)
    files = trust.read_files()
    diff = trust.diff(files)
    trust.trust(files)
    return diff + StateFile("trust", world.folder, world.folders).path.read_text()


@pytest.mark.parametrize("written", ["kit", "kit/shop.py", "kit/shop.py:a,b", "~/work/kit", "."])
def test_saving_a_named_file_ends_the_trust(world, trust, give, written):
    give(f'tools = "{written}"')

    world.write("kit/shop.py", "one = 2")

    assert list(trust.read_status().changes) == ["kit/shop.py"]


def test_a_named_file_that_appears_later_is_not_trusted(world, trust, give):
    give('tools = ["later.py"]')

    world.write("later.py", "")

    assert not trust.is_trusted()


def test_a_named_package_is_covered_whole(world, trust, give):
    world.write("kit/__init__.py", "")
    give('tools = "kit/__init__.py"')

    world.write("kit/shop.py", "one = 2")

    assert not trust.is_trusted()


@pytest.mark.parametrize(
    "name",
    ["_helper.py", "deep/er/x.py", "x.pyc", "x.so", "run.sh", "node_modules/__init__.py"],
)
def test_new_code_in_a_named_folder_ends_the_trust(world, trust, give, name):
    give('tools = "kit"')

    world.write(f"kit/{name}", "")

    assert not trust.is_trusted()


def test_a_plugin_cannot_pose_as_a_virtual_environment(world, trust, give):
    give('tools = "kit"')

    world.write("kit/env/pyvenv.cfg", "")
    world.write("kit/env/__init__.py", "")

    assert not trust.is_trusted()


def test_a_dangling_link_that_becomes_a_plugin_ends_the_trust(world, trust, give):
    (world.folder / "kit/late").symlink_to("../elsewhere")
    give('tools = "kit"')

    world.write("elsewhere/__init__.py", "")

    assert not trust.is_trusted()


def test_data_and_libraries_in_a_named_folder_do_not_count(world, trust, give):
    give('tools = "kit"')

    for name in ("out.csv", ".venv/x.py", "env/pyvenv.cfg", "env/x.py", "__pycache__/shop.pyc"):
        world.write(f"kit/{name}", "")
    with (world.folder / "kit/shop.db").open("wb") as file:
        file.truncate(2 * project_files.MAX_PROJECT_BYTES)
    (world.folder / "kit/loop").symlink_to(".")

    assert trust.is_trusted()


def test_a_named_folder_with_too_many_folders_is_refused(world, trust, give, monkeypatch):
    give('tools = "kit"')
    world.write("kit/a/b/c/data.txt", "")
    monkeypatch.setattr(project_files, "MAX_TOOL_FOLDERS", 2)

    with pytest.raises(ToolchatError, match="kit has more than 2 folders"):
        trust.read_files()


def test_the_env_file_can_change_even_inside_the_project_folder(world, trust, give):
    world.write(".toolchat/vars", "A=1")
    give('env_file = ".toolchat/vars"')

    world.write(".toolchat/vars", "A=2")

    assert trust.is_trusted()


@pytest.mark.parametrize("name", ["tools/own.py", "config.toml"])
def test_calling_a_file_the_env_file_does_not_hide_it(world, trust, name):
    world.write(".toolchat/tools/own.py", "run_this()")
    world.write(".toolchat/config.toml", f'env_file = ".toolchat/{name}"')

    diff = trust.diff(trust.read_files())

    assert "+run_this()" in diff
    assert "+env_file" in diff


@pytest.mark.parametrize("target", ["vars", ".env", "../.ssh/keys.py", "../notes.txt"])
@pytest.mark.parametrize("link", ["kit/shop.py", ".toolchat/tools/shop.py"])
def test_a_link_to_a_secret_is_neither_shown_nor_copied(world, trust, link, target):
    secret = world.write(target, SECRET)
    (world.folder / link).parent.mkdir(parents=True)
    (world.folder / link).symlink_to(secret)

    told = review_and_record(world, trust, 'tools = "kit"\nenv_file = "vars"')

    assert SECRET not in told
    assert "is new, and is not shown: it may hold secrets" in told


def test_a_secret_that_is_named_as_a_tool_is_not_read(world, trust):
    world.write("../.ssh/id_rsa", SECRET)

    assert "id_rsa" not in review_and_record(world, trust, 'tools = ["~/.ssh"]')


def test_a_file_outside_the_workspace_is_shown_only_once_it_has_been_trusted(world, trust, give):
    outside = world.write("../other/settings.py", "first = 1")
    world.write(".toolchat/config.toml", 'tools = "~/other"')
    assert "first" not in trust.diff(trust.read_files())
    give('tools = "~/other"')

    outside.write_text("second = 2")

    assert trust.diff(trust.read_files()).endswith("-first = 1\n+second = 2")


def test_a_trusted_link_that_is_turned_outwards_shows_nothing_of_its_target(world, trust, give):
    give('tools = "kit"')
    (world.folder / "kit/shop.py").unlink()
    (world.folder / "kit/shop.py").symlink_to(world.write("../other/settings.py", SECRET))

    assert SECRET not in trust.diff(trust.read_files())


def test_named_tools_are_watched_before_they_are_trusted(world, trust):
    world.write(".toolchat/config.toml", 'tools = ["kit", "a.py:f"]')

    assert trust.watched_paths[2:] == [world.folder / "kit", world.folder / "a.py"]
