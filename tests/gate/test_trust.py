import os
import time

import pytest

from tests.gate.harness import SEND
from tests.support.environment import KEY
from toolchat.core.errors import ToolchatError
from toolchat.gate import project_files
from toolchat.gate.state_file import StateFile
from toolchat.gate.trust import Trust

LAB_SEND = ("lab.send", {"to": "ada"})


@pytest.fixture
def plugin(world):
    return world.write(".toolchat/tools/team.py", "one = 1")


@pytest.fixture
def trust(world, environment):
    """By its clock every file has long settled, so all that can be cached is."""
    return Trust(world.folder, environment, clock=lambda: time.time() + 3600)


@pytest.fixture
def trusted(trust, plugin):
    trust.trust(trust.read_files())
    assert trust.is_trusted()
    return trust


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def project(world):
    world.write(".toolchat/tools/team.py", "open('loaded', 'w')")
    config = 'allow = ["lab.send"]\n[mcp.x]\ncommand = "touch"\nargs = ["started"]'
    world.write(".toolchat/config.toml", config)


@pytest.mark.usefixtures("project")
async def test_a_project_does_nothing_until_it_is_trusted(world):
    await world.turn(await world.conversation(), LAB_SEND)

    assert names_in(world.folder) == {".toolchat"}


@pytest.mark.usefixtures("project")
async def test_trust_brings_a_projects_plugins_servers_and_allow_rules(world, trust):
    conversation = await world.conversation()
    await world.turn(conversation, LAB_SEND)
    trust.trust(trust.read_files())

    await world.turn(conversation, LAB_SEND)

    assert names_in(world.folder) == {".toolchat", "loaded", "started", "runs.log"}


async def test_a_project_does_nothing_more_once_it_has_changed(world, trust, plugin):
    world.write(".toolchat/config.toml", 'allow = ["lab.send"]')
    trust.trust(trust.read_files())
    conversation = await world.conversation()
    await world.turn(conversation, LAB_SEND)
    plugin.write_text("open('changed', 'w')")

    await world.turn(conversation, LAB_SEND)

    assert world.runs == ["send ada"]
    assert not (world.folder / "changed").exists()


@pytest.mark.parametrize("is_trusted", [False, True])
async def test_a_projects_deny_rule_holds_trusted_or_not(world, open_gate, trust, is_trusted):
    world.write(".toolchat/config.toml", 'deny = ["stub.send"]')
    if is_trusted:
        trust.trust(trust.read_files())

    results = await open_gate(allow=("stub.send",)).reply(SEND)

    assert results == ["[error] denied: rule stub.send (.toolchat/config.toml)"]


def test_a_workspace_with_nothing_to_trust_is_trusted(trust):
    assert trust.is_trusted()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda plugin: plugin.write_text("one = 11"), id="edit"),
        pytest.param(lambda plugin: plugin.with_name("more.py").touch(), id="new file"),
        pytest.param(lambda plugin: plugin.rename(plugin.with_name("other.py")), id="rename"),
    ],
)
def test_any_change_ends_the_trust(trusted, plugin, change):
    change(plugin)

    assert not trusted.is_trusted()


def test_nothing_is_read_again_while_nothing_changes(trusted, monkeypatch):
    monkeypatch.setattr("pathlib.Path.open", lambda path, *_: pytest.fail(f"{path} was read"))

    assert trusted.is_trusted()


def test_an_edit_of_the_same_size_with_its_mtime_set_back_ends_the_trust(trusted, plugin):
    before = plugin.stat()
    while plugin.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock is coarse.
        plugin.write_text("one = 2")
        os.utime(plugin, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert not trusted.is_trusted()


def test_trust_can_be_revoked_from_another_terminal(world, environment, trusted):
    Trust(world.folder, environment).trust({})

    assert not trusted.is_trusted()


def test_files_are_trusted_as_they_were_reviewed(trust, plugin):
    reviewed = trust.read_files()
    plugin.write_text("two = 2")

    trust.trust(reviewed)

    assert not trust.is_trusted()


def test_a_file_behind_a_linked_folder_is_reviewed(world, trust, plugin):
    plugin.with_name("library").symlink_to(world.write("elsewhere/code.py", "").parent)

    assert "tools/library/code.py" in trust.read_files()


def test_bytecode_and_dangling_links_do_not_end_the_trust(world, trusted, plugin):
    world.write(".toolchat/tools/__pycache__/team.pyc", "")
    plugin.with_name("dangling").symlink_to("nowhere")

    assert trusted.is_trusted()


def test_a_damaged_record_trusts_nothing(world, trusted):
    StateFile("trust", world.folder, world.folders).path.write_text("{")

    assert not trusted.is_trusted()


@pytest.mark.parametrize("limit", ["MAX_PROJECT_FILES", "MAX_PROJECT_BYTES"])
def test_a_project_past_a_limit_is_not_trusted(world, trust, monkeypatch, limit):
    for name in "abc":
        world.write(f".toolchat/{name}", "x")
    trust.trust(trust.read_files())

    monkeypatch.setattr(project_files, limit, 2)

    assert not trust.is_trusted()


def test_a_loop_of_links_cannot_be_reviewed(world, trust, monkeypatch):
    monkeypatch.setattr(project_files, "MAX_PROJECT_FILES", 5)
    (world.folder / ".toolchat").mkdir()
    (world.folder / ".toolchat/loop").symlink_to(".")

    with pytest.raises(ToolchatError, match="cannot be reviewed or trusted"):
        trust.read_files()


def test_the_reviewed_text_is_masked(trust, plugin):
    plugin.write_text(KEY)

    assert trust.read_files()["tools/team.py"].text == "[masked key]"


def test_the_diff_shows_what_has_changed(trusted, plugin):
    plugin.write_text("two = 2")

    assert trusted.diff(trusted.read_files()).endswith("-one = 1\n+two = 2")


def test_the_diff_shows_a_file_that_is_gone(trusted):
    assert "-one = 1" in trusted.diff({})


def test_the_diff_is_empty_if_nothing_has_changed(trusted):
    assert trusted.diff(trusted.read_files()) == ""


def test_the_diff_names_a_change_that_the_text_hides(trust, plugin):
    plugin.write_bytes(b"\xfe")
    trust.trust(trust.read_files())
    plugin.write_bytes(b"\xff")

    assert trust.diff(trust.read_files()) == "+++ .toolchat/tools/team.py changed"


def test_the_project_and_its_record_are_watched(world, trust):
    record = StateFile("trust", world.folder, world.folders)

    assert trust.watched_paths == [world.folder / ".toolchat", record.path]


def test_removing_one_of_several_files_ends_the_trust(world, trust, plugin):
    world.write(".toolchat/config.toml", "")
    trust.trust(trust.read_files())

    plugin.unlink()

    assert not trust.is_trusted()


def test_the_diff_shows_every_new_file(world, trusted):
    world.write(".toolchat/tools/a.py", "first = 1")
    world.write(".toolchat/tools/b.py", "second = 2")

    lines = trusted.diff(trusted.read_files()).split("\n")

    assert [line for line in lines if line.startswith("+")] == [
        "+++ .toolchat/tools/a.py",
        "+first = 1",
        "+++ .toolchat/tools/b.py",
        "+second = 2",
    ]
