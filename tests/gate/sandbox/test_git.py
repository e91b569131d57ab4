"""Git in the sandbox, in repositories that have hidden files."""

import gc
import os
import subprocess
import tempfile
import time

import pytest

from tests.gate.harness import make_call, make_parts
from tests.support.environment import write_file

COMMITTED = "registry=committed\n"
HIDDEN = "token=hidden words that were never committed\n"
WORK = "echo more >> a.txt && git status --short && git diff && git add -A && git commit -qam work"


@pytest.fixture
def git(world):
    """Run a command outside the sandbox, in a repository in which `a.txt` is committed."""
    write_file(world.folders.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@a.test\n")

    def run(command):
        return subprocess.check_output(
            ["bash", "-ec", command], cwd=world.folder, env=world.variables, text=True
        )

    run("git init -qb main; echo a > a.txt; git add -A; git commit -qm first")
    return run


@pytest.fixture(params=["just now", "long ago"])
def track(request, world, git):
    """Commit a file, and then put a secret in it. Git reads a file again only if it is new."""

    def commit_and_change(name, folder="."):
        path = world.write(f"{folder}/{name}", COMMITTED)
        # A time that is ahead of the index's keeps the file new, however slow the test is.
        modified = time.time() + (100 if request.param == "just now" else -100)
        os.utime(path, (modified, modified))
        git(f"cd {folder}; git add -A; git commit -qm track")
        path.write_text(HIDDEN)
        return path

    return commit_and_change


@pytest.fixture
def succeed(confine):
    def run(command, **options):
        done = confine(command, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def changed_by_last_commit(git, folder="."):
    return git(f"git -C {folder} show --format= --name-only").split()


@pytest.mark.parametrize("name", [".npmrc", "deep/.aws/config", "a [b]* 'ü\"/.env"])
def test_git_works_beside_a_tracked_secret_file(git, track, succeed, name):
    path = track(name)

    output = succeed(WORK)

    assert output.startswith(" M a.txt\ndiff")
    assert "hidden" not in output
    assert changed_by_last_commit(git) == ["a.txt"]
    assert path.read_text() == HIDDEN
    assert f"+{HIDDEN}" in git("git diff")


def test_a_tracked_secret_file_shows_nothing_and_takes_nothing(track, confine):
    path = track(".npmrc")

    done = confine("echo new > .npmrc; cat .npmrc")

    assert done.stdout.startswith("# hidden")
    assert path.read_text() == HIDDEN


@pytest.mark.parametrize(
    "command",
    [
        "git stash -qu && git stash pop -q",
        "git reset -q --hard",
        "git checkout -q -- .",
        "git checkout -qb other && git commit -qam other && git checkout -q main",
        "git commit -qam work && git rebase -qf HEAD~",
        "git read-tree HEAD && git add -A",
        "git add --renormalize .",
        "env -i /usr/bin/git add -A",
        "git gc -q",
    ],
)
def test_no_git_command_reverts_a_secret_file_or_stages_its_stand_in(git, track, succeed, command):
    path = track(".npmrc")

    succeed(f"echo more >> a.txt && {command}")

    assert path.read_text() == HIDDEN
    assert git("git show :.npmrc") == COMMITTED


def test_a_branch_with_another_version_leaves_the_file_as_it_is(git, track, confine):
    path = track(".npmrc")
    git("git branch old; git commit -qam new")

    confine("git checkout old")

    assert path.read_text() == HIDDEN


def test_what_is_staged_stays_staged_and_is_in_no_diff(git, track, succeed):
    track(".npmrc")
    git("git add .npmrc")

    output = succeed(f"git diff --cached && git diff HEAD && {WORK} && git show")

    assert "hidden" not in output
    assert git("git show HEAD:.npmrc") == HIDDEN


def test_an_unchanged_secret_file_is_unchanged_afterwards(world, git, succeed):
    world.write(".npmrc", COMMITTED).chmod(0o755)
    git("git add -A; git commit -qm track; git read-tree HEAD")  # This forgets each file's size.

    assert succeed("git diff") == ""
    succeed(WORK)

    assert git("git status --short") == ""


def test_a_secret_file_with_a_filter_is_not_filtered_twice(world, git, track, succeed):
    git("git config filter.crypt.clean base64; echo '.env filter=crypt' > .gitattributes")
    track(".env")

    succeed(WORK)

    assert changed_by_last_commit(git) == ["a.txt"]


@pytest.mark.parametrize("name", [".env", "deep/a b.key", ".ssh/config"])
def test_an_untracked_secret_file_is_not_added(world, git, succeed, name):
    world.write(name, HIDDEN)

    succeed(WORK)

    assert changed_by_last_commit(git) == ["a.txt"]
    assert git("git status --short").startswith("??")


def test_a_file_that_is_only_announced_is_not_committed_empty(world, git, confine):
    world.write(".env", HIDDEN)
    git("git add -N .env")

    confine("git add -A; git commit -qam work")

    assert git("git ls-tree --name-only HEAD") == "a.txt\n"


def test_a_new_repository_leaves_secret_files_out(world, succeed):
    world.write(".env", HIDDEN)

    assert succeed("git init -qb main && touch a && git add -A && git ls-files") == "a\n"


@pytest.mark.parametrize(
    "making",
    [
        "git clone -q . inner",
        "git worktree add -q inner",
        "git clone -q . ../a; git -c protocol.file.allow=always submodule -q add ../a inner",
    ],
)
def test_git_works_in_a_repository_inside_the_workspace(git, track, succeed, making):
    git(making)
    track(".npmrc", "inner")

    succeed(f"cd inner && {WORK}")

    assert changed_by_last_commit(git, "inner") == ["a.txt"]


def test_a_worktree_can_change_a_file_that_is_hidden_only_in_another(world, git, track, succeed):
    track("docs/plan.txt")
    git("git worktree add -q inner")
    world.configure('deny = ["fs.read(docs/plan.txt)"]')

    succeed("cd inner && echo new > docs/plan.txt && git commit -qam work")

    assert git("git -C inner show HEAD:docs/plan.txt") == "new\n"


def test_git_can_read_a_chosen_repository_outside_the_workspace(world, git, track, succeed):
    git("git worktree add -q ../linked")
    track(".npmrc", "../linked")
    world.configure('sandbox_read = ["~/work/.git"]')
    linked = world.folders.home / "linked"

    assert succeed("git status --short && git diff", workspace=linked) == ""


@pytest.mark.parametrize("pattern", ["private/**", "*.csv"])
def test_denied_files_are_hidden_and_not_deleted(world, git, track, confine, succeed, pattern):
    world.write("private/run.csv", "").chmod(0o755)
    (world.folder / "private/link").symlink_to("../a.txt")
    track("private/deep/pay.csv")
    world.write("private/untracked.csv", HIDDEN)
    world.configure(f'deny = ["fs.read({pattern})"]')

    succeed(WORK)

    assert changed_by_last_commit(git) == ["a.txt"]
    assert confine("grep -rE 'committed' private; echo ran").stdout == "ran\n"


def test_a_rule_that_matches_in_the_git_folder_does_not_break_git(world, git, succeed):
    world.configure('deny = ["fs.read(logs)", "fs.read(.git/**)"]')

    succeed(WORK)

    assert changed_by_last_commit(git) == ["a.txt"]


def test_a_file_can_be_moved_out_of_a_folder_with_a_secret(world, git, track, succeed):
    world.write("app/b.txt", "b")
    track("app/.npmrc")

    assert succeed("git mv app/b.txt . && git status --short") == "R  app/b.txt -> b.txt\n"


def test_preparing_the_sandbox_runs_none_of_the_repositorys_code(world, git, track, succeed):
    track(".npmrc")
    planted = f"touch {world.folder}/escaped {world.folders.home}/escaped"
    git(f"git config core.fsmonitor '{planted}'; git config filter.a.clean '{planted}'")
    world.write(".gitattributes", "* filter=a")

    succeed("true")

    assert not list(world.folders.home.rglob("escaped"))


def test_a_link_among_gits_files_reveals_nothing(world, git, confine):
    world.write(".env", "")
    world.write("../token", HIDDEN)
    git("ln -sf ../../../token .git/info/exclude")

    assert confine("cat .git/info/exclude; echo ran").stdout == "ran\n"


@pytest.mark.usefixtures("needs_sandbox")
def test_no_temporary_file_holds_a_secret_or_stays(world, git, track, tmp_path, monkeypatch):
    track(".npmrc")
    git("git remote add origin https://ada:hidden@a.test/a.git")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    gate = make_parts(world).gate

    gate.context_for(make_call("shell.run", commands=["true"]))
    written = "".join(path.read_text() for path in scratch.rglob("*") if path.is_file())
    del gate
    gc.collect()

    assert "a.test/a.git" in written
    assert "committed" not in written
    assert "ada:hidden" not in written
    assert not list(scratch.iterdir())


@pytest.mark.usefixtures("needs_sandbox")
def test_git_is_asked_only_from_inside_a_sandbox(world, git, succeed):
    world.write(".env", HIDDEN)
    world.write("bin/git", f"#!/bin/sh\ntouch {world.folder}/escaped 2>&-").chmod(0o755)
    world.variables["PATH"] = f"{world.folder}/bin:{world.variables['PATH']}"

    succeed("true")

    assert not (world.folder / "escaped").exists()


def forge_entry(world, name, forged):
    """Respell a name in the index as git itself would refuse to. It does not check the hash."""
    index = world.folder / ".git/index"
    index.write_bytes(index.read_bytes().replace(name.encode(), forged.encode()))


def test_a_forged_index_cannot_place_a_file_above_its_stand_in(world, git, tmp_path, monkeypatch):
    world.write(".ssh/aa/aa/aa/escaped", "")
    git("git add -A")
    forge_entry(world, "aa/aa/aa", "../../..")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))

    make_parts(world).gate.context_for(make_call("shell.run", commands=["true"]))

    assert not (tmp_path / "scratch/escaped").exists()


def test_a_forged_index_cannot_place_a_file_behind_a_link(world, git, succeed, tmp_path):
    (tmp_path / "outside").mkdir()
    world.write(".ssh/b/escaped", "")
    (world.folder / ".ssh/a").symlink_to(tmp_path / "outside")
    git("git add -A")
    forge_entry(world, ".ssh/b/", ".ssh/a/")

    succeed("true")

    assert not (tmp_path / "outside/escaped").exists()
