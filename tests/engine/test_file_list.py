"""The files that are offered for `@`."""

import os
import subprocess

import pytest

from tests.engine.support import NO_TOOLS
from toolchat.engine import file_list


async def list_files(world, *names, **options):
    for name in names:
        world.write(name, "text")
    workspace = await world.open(**NO_TOOLS | options)
    return await workspace.list_files()


def git(world, *words):
    return subprocess.check_output(
        ["git", *words], cwd=world.folder, env=world.variables, text=True
    )


async def test_shallow_files_come_first(world):
    assert await list_files(world, "a/b/c", "a/z z", "я") == ["я", "a/z z", "a/b/c"]


@pytest.mark.parametrize("folder", [".", "src"])
async def test_the_list_agrees_with_git(world, folder):
    git(world, "init", "-q")
    world.write("../.gitconfig", "[core]\n\texcludesFile = ~/ignored\n")
    world.write("../ignored", "*.swp")
    world.write(".git/info/exclude", "notes")
    world.write(".gitignore", "*.log\nbuild/\n/top\n/src/deep\n[\n!\n")
    world.write("src/.gitignore", "!keep.log\n")
    names = ["a.py", "a.log", "keep.log", "a.swp", "notes", "top", "deep", "build/keep.log"]

    listed = await list_files(
        world, *names, *(f"src/{name}" for name in names), workspace=world.folder / folder
    )

    by_git = git(world, "-C", folder, "ls-files", "--others", "--exclude-standard")
    assert sorted(listed) == sorted(by_git.splitlines())


async def test_a_workspace_in_an_ignored_folder_still_has_its_files(world):
    git(world, "init", "-q")
    world.write(".gitignore", "*")

    assert await list_files(world, "scratch/a", workspace=world.folder / "scratch") == ["a"]


async def test_secret_files_are_left_out(world):
    assert await list_files(world, ".env", ".ssh/config", "a/id_rsa", "b") == ["b"]


async def test_denied_files_are_left_out(world):
    deny = ("fs.read(private/**)", f"fs.read({world.folder}/*.csv)")

    assert await list_files(world, "private/a", "pay.csv", "b", deny=deny) == ["b"]


async def test_only_a_link_to_a_file_that_can_be_attached_is_listed(world):
    targets = {"good": "a", "secret": ".env", "outside": "../b", "folder": ".", "loop": "loop"}
    for name, target in targets.items():
        (world.folder / name).symlink_to(target)

    assert await list_files(world, "a", ".env", "../b") == ["a", "good"]


async def test_names_that_cannot_be_typed_and_pipes_are_left_out(world):
    os.mkfifo(world.folder / ".gitignore")

    assert await list_files(world, "a\nb", "\x1b[2J", os.fsdecode(b"\xff"), "c") == ["c"]


async def test_nothing_that_a_repository_configures_is_run(world):
    git(world, "init", "-q")
    git(world, "config", "core.fsmonitor", "touch ran")

    await list_files(world, "a")

    assert not (world.folder / "ran").exists()


async def test_the_list_stops_at_a_number_of_files(world, monkeypatch):
    monkeypatch.setattr(file_list, "MAX_FILES", 3)

    assert await list_files(world, "a/1", "a/2", "a/3", "z") == ["z", "a/1", "a/2"]


async def test_the_list_stops_when_its_time_is_up(world, monkeypatch):
    monkeypatch.setattr(file_list, "MAX_SECONDS", 0)

    assert await list_files(world, "a") == []
