"""The manual's way from a pinned project to a model's call."""

import json
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.real_projects.conftest import find_python, make_venv
from tests.test_docs import fenced
from toolchat.config.local_profile import SMALL_LOCAL_MODEL

pytestmark = pytest.mark.real
PAGE = "your-project.md"


@pytest.fixture
def project(world, pinned):
    for source in fenced(PAGE, "python") + fenced(PAGE, "toml"):
        world.write(re.match(r"# (.+)", source)[1], source)
    world.write("shop/__init__.py", "")
    world.write(".env", "DATABASE_URL=sqlite:///shop.db\n")
    (world.folder / ".venv").symlink_to(pinned)
    with closing(sqlite3.connect(world.folder / "shop.db")) as database:
        database.executescript("create table orders as select 7 as number, 'shipped' as status")
    return world


def test_one_command_calls_an_unmarked_function(project):
    [transcript] = fenced(PAGE, "console")
    command, expected = transcript.removeprefix("$ toolchat ").split("\n", 1)
    assert project.cli(*shlex.split(command)).stdout == expected


def test_a_trusted_project_needs_no_option(project):
    project.cli("trust")
    done = project.cli("tools", "call", "orders.find_order", '{"number": 7}')
    assert json.loads(done.stdout) == [{"number": 7, "status": "shipped"}]


def test_the_local_model_calls_the_projects_function(project):
    [command] = fenced(PAGE, "sh")
    options = shlex.split(command)[1:]
    options += ["--profile", "local", "--model", SMALL_LOCAL_MODEL, "--allow", "orders.find_order"]
    done = project.cli("run", "What is the status of order 7?", *options)
    assert "shipped" in done.stdout


def test_nothing_is_installed_into_the_project(project, pinned):
    def list_files():
        return {path for path in pinned.rglob("*") if "__pycache__" not in path.parts}

    before = list_files()
    project.cli("trust")
    assert project.cli("tools", "list", "--check").returncode == 0
    assert list_files() == before


def test_the_named_command_adds_pydantic(world, tmp_path):
    bare = make_venv(tmp_path / "bare", find_python("3.10"))
    world.plugin("a.py", "@tool\ndef f(): ...")
    listing = ("tools", "list", "--check", "--python", bare)
    command = re.search(r"Install it with: (.*)", world.cli(*listing).stderr)[1]
    subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)
    assert world.cli(*listing).returncode == 0


def test_python_3_9_is_refused_by_its_version(world, tmp_path):
    old = make_venv(tmp_path / "old", find_python("3.9"))
    world.plugin("a.py", "")
    assert "is Python 3.9" in world.cli("tools", "list", "--python", old).stderr
