import shlex

import pytest

from tests.support.environment import write_file
from toolchat.config.schema import McpServer
from toolchat.toolsets.server_code import ServerCodeFinder
from toolchat.toolsets.server_saves import ServerSaves

FILES = {
    "server.py": "import json, helpers",
    "helpers.py": "",
    "unrelated.py": "",
    "x/server.py": "from tools import ping",
    "x/tools.py": "",
    "x/pyproject.toml": '\ufeff[project.scripts]\r\ndesk = "pkg.cli:main"',
    "x/src/pkg/__init__.py": "",
    "x/src/pkg/deep/cli.py": "",
    "build/index.js": 'import {a} from "./a.js"; import z from "zod"; require("../node_modules/z")',
    "build/a.js": "const b = require('./b'); import('./index.js')",
    "build/b/index.js": "",
    "build/other.js": "",
    "node_modules/z/index.js": "",
    "src/main.ts": 'export * from "./tools.js"',
    "src/tools.ts": "",
    "start": "#!/bin/sh",
    "notes": "",
    "rooms.yaml": "",
    "rooms.json": "",
    "shop.db": "",
    "shop.log": "",
}
SCRIPT = {"server.py", "helpers.py"}
IN_FOLDER = {"x/server.py", "x/tools.py"}
PACKAGE = {"x/src/pkg/__init__.py", "x/src/pkg/deep/cli.py"}

COMMANDS = [
    ("python server.py", SCRIPT),
    ("python -u ./server.py", SCRIPT),
    ("python -m debugpy --wait-for-client server.py", SCRIPT),
    ("fastmcp run server.py:mcp", SCRIPT),
    ("sh -c 'cd x && exec python server.py'", IN_FOLDER),
    ("uv run --directory x server.py", IN_FOLDER),
    ("uv --directory=x run server.py", IN_FOLDER),
    ("python server.py --directory x", SCRIPT),
    ("uv run --directory x python -m pkg.deep.cli", PACKAGE),
    ("env PYTHONPATH=x/src python -m pkg", PACKAGE),
    ("uv run --project x desk", PACKAGE),
    ("node build/index.js", {"build/index.js", "build/a.js", "build/b/index.js"}),
    ("node build/other", {"build/other.js"}),
    ("npx tsx src/main.ts", {"src/main.ts", "src/tools.ts"}),
    ("./start", {"start"}),
    ("runner start", {"start"}),
    ("runner rooms.yaml", {"rooms.yaml"}),
    ("runner --config rooms.json", {"rooms.json"}),
    ("runner rooms.json", set()),
    ("runner --state rooms.yaml", set()),
    ("python server.py --output=unrelated.py", SCRIPT),
    ("runner notes", set()),
    ("runner . x shop.db --log=shop.log", set()),
    ("python ../outside.py", set()),
]


@pytest.fixture
def workspace(tmp_path):
    write_file(tmp_path / "outside.py", "")
    for name, text in FILES.items():
        write_file(tmp_path / "work" / name, text)
    return tmp_path / "work"


def find_code(workspace, command):
    program, *arguments = shlex.split(command)
    return ServerCodeFinder(workspace).find(McpServer(command=program, args=arguments))


@pytest.mark.parametrize(("command", "expected"), COMMANDS)
def test_the_files_that_a_command_runs_are_watched(workspace, command, expected):
    saves = ServerSaves(find_code(workspace, command), workspace, earlier=None)

    watched = saves.list_watched(has_failed=False)

    assert {str(file.relative_to(workspace)) for file in watched} == expected


@pytest.mark.parametrize("command", [command for command, watched in COMMANDS if watched])
def test_whatever_can_restart_a_server_is_protected(workspace, command):
    code = find_code(workspace, command)

    watched = ServerSaves(code, workspace, earlier=None).list_watched(has_failed=True)

    for file in watched:
        assert any(file.is_relative_to(place) for place in code.protected), file


@pytest.mark.parametrize("has_failed", [True, False])
def test_a_missing_import_that_is_written_restarts_only_a_failed_server(workspace, has_failed):
    write_file(workspace / "build/other.js", "export * from './later.js'")
    code = find_code(workspace, "node build/other.js")
    saves = ServerSaves(code, workspace, earlier=None)

    write_file(workspace / "build/later.js", "")

    assert saves.was_saved(has_failed=has_failed) == has_failed
    assert workspace / "build/later.js" in code.protected


@pytest.mark.parametrize("word", ["", "\0.py", "a" * 300 + ".js", "'", "\udc80.py", "=", "/"])
@pytest.mark.parametrize("option", ["-c", "-m", "--directory", "--config"])
def test_an_odd_word_names_nothing(workspace, option, word):
    code = ServerCodeFinder(workspace).find(McpServer(command="runner", args=[option, word]))

    assert not ServerSaves(code, workspace, earlier=None).was_saved(has_failed=True)
