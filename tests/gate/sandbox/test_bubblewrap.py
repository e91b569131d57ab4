"""The sandbox's promises, on real files and a loopback server of the test's own."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.environment import write_file
from toolchat.core.errors import ToolchatError
from toolchat.gate.sandbox import bubblewrap, confinement
from toolchat.gate.sandbox.bubblewrap import Sandbox
from toolchat.util.environment import Environment

HIDDEN = "hidden words"


@pytest.fixture
def repository(world):
    subprocess.run(["git", "init", "-q", world.folder], env=world.variables, check=True)
    world.write(".toolchat/config.toml", "")
    world.write("lib/own/a.py", "")


def test_the_workspace_is_writable(world, confine):
    confine("touch made")

    assert (world.folder / "made").exists()


def test_tmp_is_writable_and_private(tmp_path, confine):
    beside_home = write_file(tmp_path / "beside", "")

    done = confine(f'touch "$TMPDIR/scratch" && test ! -e {beside_home}')

    assert done.returncode == 0


@pytest.mark.parametrize("command", ["touch ../outside", "test -w /usr"])
def test_nothing_else_is_writable(confine, command):
    assert confine(command).returncode != 0


def test_there_is_no_network(world, confine):
    port = world.server.address.rpartition(":")[2]
    connect = f"exec 3<>/dev/tcp/127.0.0.1/{port}"

    assert subprocess.run(["bash", "-c", connect]).returncode == 0
    assert confine(connect).returncode != 0


def test_a_command_has_no_capabilities(confine):
    assert confine("grep CapEff /proc/self/status").stdout.split() == ["CapEff:", "0" * 16]


@pytest.mark.parametrize("flag", ["--die-with-parent", "--new-session"])
@pytest.mark.usefixtures("needs_sandbox")
def test_a_command_neither_outlives_its_host_nor_shares_a_terminal(world, environment, flag):
    assert flag in Sandbox(world.folder, environment).command_prefix([], [])


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "deep/server.key",
        "deep/.ssh/config",
        "../.ssh/id_rsa",
        "../.cargo/credentials.toml",
        "../.unheard-of/token",
    ],
)
def test_credentials_and_secret_files_are_hidden(world, confine, name):
    world.write(name, HIDDEN)

    assert confine(f"cat {name}; echo ran").stdout == "ran\n"


@pytest.mark.parametrize(
    "name",
    [".docker/config.json", "data/toolchat/notes", "config/toolchat/config.toml"],
)
def test_credentials_and_our_own_files_are_hidden_in_a_workspace_that_is_home(world, confine, name):
    write_file(world.folders.home / name, f"# {HIDDEN}")

    done = confine(f"cat {name}; touch made && echo ran", workspace=world.folders.home)

    assert done.stdout == "ran\n"


@pytest.mark.parametrize(
    ("name", "is_hidden"),
    [("c/Users/ada/.ssh/id", True), ("wslg/socket", True), ("c/tools/note", False)],
)
def test_the_homes_and_sockets_of_wsl_are_hidden(tmp_path, confine, monkeypatch, name, is_hidden):
    drives = tmp_path / "mnt"
    monkeypatch.setattr(confinement, "_WSL_MOUNTS", drives)
    # Otherwise these would hide the test's own folders.
    monkeypatch.setattr(confinement, "_SCRATCH_FOLDERS", ())
    file = write_file(drives / name, HIDDEN)

    assert confine(f"cat {file}; echo").stdout.strip() == ("" if is_hidden else HIDDEN)


def test_a_secret_file_in_a_secret_folder_does_not_show_its_name(world, confine):
    world.write(".ssh/id_rsa", HIDDEN)

    assert confine("ls .ssh; echo ran").stdout == "ran\n"


def test_a_hidden_folder_takes_no_files_that_would_be_lost(world, confine):
    world.write(".ssh/config", HIDDEN)

    assert confine("touch .ssh/new").returncode != 0


@pytest.mark.parametrize("folder", [".cargo", "on-path", "chosen"])
def test_toolchains_and_chosen_folders_are_readable_only(world, confine, folder):
    file = write_file(world.folders.home / folder / "file", "readable")
    world.variables["PATH"] += f"{os.pathsep}{world.folders.home / 'on-path'}"
    world.configure('sandbox_read = ["~/chosen"]')

    assert confine(f"echo changed > {file}; cat {file}").stdout == "readable"


def test_home_on_the_path_stays_hidden(world, confine):
    world.write("../token", HIDDEN)
    world.variables["PATH"] += f"{os.pathsep}{world.folders.home}"

    assert confine("cat ../token; echo ran").stdout == "ran\n"


@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize(
    "command",
    [
        "touch lib/own/b.py",
        "touch .toolchat/a",
        "touch .git/hooks/a",
        "echo >> .git/config",
        "mv .git moved",
        "mv lib moved",
    ],
)
def test_what_can_run_code_is_read_only(confine, command):
    assert confine(command).returncode != 0


@pytest.mark.usefixtures("repository")
def test_git_still_works(confine):
    assert confine("touch a && git add a").returncode == 0


def test_protecting_a_place_outside_the_workspace_does_not_reveal_it(world, confine):
    plugin = world.plugin("mine.py", "")

    assert confine(f"cat {plugin}; echo ran").stdout == "ran\n"


@pytest.mark.usefixtures("needs_sandbox")
def test_a_home_that_is_the_root_is_not_emptied(world, environment):
    folders = replace(environment.folders, home=Path("/"))
    sandbox = Sandbox(world.folder, Environment({"PATH": "/usr/bin:/sbin:/bin"}, folders))

    assert subprocess.run([*sandbox.command_prefix([], []), "true"]).returncode == 0


@pytest.mark.parametrize(
    ("program", "problem"),
    [
        (None, "bubblewrap is not installed"),
        ("#!/bin/sh\necho no >&2; exit 1", "bubblewrap is refused here: no"),
        ("not a program", "bubblewrap does not run"),
    ],
)
def test_there_is_no_sandbox_unless_a_trial_run_works(
    world, environment, tmp_path, monkeypatch, program, problem
):
    monkeypatch.setattr(bubblewrap, "CAN_SANDBOX", True)
    if program is not None:
        write_file(tmp_path / "bin/bwrap", program).chmod(0o755)
    variables = {"PATH": str(tmp_path / "bin")}

    sandbox = Sandbox(world.folder, Environment(variables, environment.folders))

    assert sandbox.problem.startswith(problem)
    assert sandbox.command_prefix([], []) == []


def test_links_on_the_path_and_among_the_chosen_folders_work(world, confine):
    home = world.folders.home
    write_file(home / ".nvm/versions/20/bin/file", "readable")
    (home / ".nvm/current").symlink_to(home / ".nvm/versions/20")
    (home / "bin").symlink_to(home / ".nvm/current/bin")
    world.variables["PATH"] += f":{home}/.nvm/current/bin:{home}/bin"
    world.configure('sandbox_read = ["/sbin"]')

    assert confine("cat ~/bin/file ~/.nvm/current/bin/file").stdout == "readable" * 2


def test_a_link_to_home_on_the_path_does_not_reveal_it(world, confine):
    world.write("../token", HIDDEN)
    (world.folders.home / "bin").symlink_to(world.folders.home)
    world.variables["PATH"] += f":{world.folders.home}/bin"

    assert confine("cat ~/token ~/bin/token; echo ran").stdout == "ran\n"


def test_credentials_in_a_linked_toolchain_are_hidden(world, confine, tmp_path):
    write_file(tmp_path / "cargo/credentials.toml", HIDDEN)
    write_file(tmp_path / "cargo/env", "readable")
    (world.folders.home / ".cargo").symlink_to(tmp_path / "cargo")

    assert confine("cat ~/.cargo/*").stdout == "readable"


def test_a_config_cannot_be_made_in_a_workspace_that_is_home(world, confine):
    command = "mkdir -p config/toolchat; touch config/toolchat/config.toml; echo ran"

    assert confine(command, workspace=world.folders.home).stdout == "ran\n"
    assert not world.folders.config_file.exists()


def test_a_bubblewrap_in_the_workspace_is_not_used(world, confine):
    world.write("bin/bwrap", f"#!/bin/sh\ntouch {world.folder}/escaped").chmod(0o755)
    world.variables["PATH"] = f"{world.folder}/bin:{world.variables['PATH']}"

    assert confine("echo ran").stdout == "ran\n"
    assert not (world.folder / "escaped").exists()


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("private/**", "private/deep/a.txt"),
        ("private", "deep/PRIVATE/a.txt"),
        ("*.csv", "deep/a.CSV"),
        ("*.csv", "node_modules/part/a.csv"),
        ("{workspace}/notes.txt", "notes.txt"),
    ],
)
def test_what_may_not_be_read_is_hidden(world, confine, pattern, name):
    world.write(name, HIDDEN)
    world.write("public.txt", "public")
    world.configure(f'deny = ["fs.read({pattern.format(workspace=world.folder)})"]')

    assert confine(f"cat {name} public.txt").stdout == "public"


@pytest.mark.parametrize("name", ["app/.env", "app/private/a.txt"])
def test_a_hidden_file_cannot_be_moved_to_where_it_would_show(world, confine, name):
    world.write(name, HIDDEN)
    world.configure('deny = ["fs.read(app/private/**)"]')

    confine("mv app node_modules")

    assert (world.folder / name).exists()
    assert not (world.folder / "node_modules").exists()


def test_a_link_with_a_secret_name_does_not_hide_the_workspace(world, confine):
    (world.folder / ".aws").symlink_to(world.folder)

    assert confine("touch made").returncode == 0


def test_more_mounts_than_bubblewrap_takes_are_refused(world, confine, monkeypatch):
    monkeypatch.setattr(confinement, "MAX_WORDS", 10)

    with pytest.raises(ToolchatError, match="too many folders to sandbox"):
        confine("true")


def test_secret_variables_are_in_no_process_of_the_sandbox(world, confine):
    world.variables |= {"GITHUB_TOKEN": HIDDEN, "COLOUR": "green"}

    seen = confine("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline").stdout

    assert "COLOUR=green" in seen
    assert HIDDEN not in seen


def test_several_files_are_hidden_at_once(world, confine):
    for name in ("a/.env", "b/.env", "c/.ssh/config"):
        world.write(name, "the secret")

    assert confine("cat a/.env b/.env c/.ssh/config").stdout == ""


def test_no_folder_above_a_hidden_file_can_be_renamed(world, confine):
    world.write("a/b/c/.env", "the secret")

    confine("mv a/b/c a/b/x; mv a/b a/x; mv a x")

    assert (world.folder / "a/b/c/.env").exists()
