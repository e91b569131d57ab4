"""A feature that a session does not use costs it no import and no process."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.server import answer
from tests.support.terminal import Terminal

MODULES_BY_FEATURE = {
    "MCP": [
        "mcp",
        "toolchat.toolsets.mcp",
        "toolchat.engine.serving",
    ],
    "OAuth": ["toolchat.engine.sign_in", "webbrowser"],
    "forms": ["toolchat.dialects.forms", "toolchat.ui.dialogs.form"],
    "tap": ["aiohttp", "toolchat.tap", "toolchat.ui.tap"],
    "why, lint, experiments and cases": [
        "toolchat.devtools",
        "toolchat.ui.why",
        "toolchat.ui.experiments",
        "toolchat.ui.cases",
        "toolchat.dialects.request_rules",
        "toolchat.dialects.reply_rules",
        "toolchat.engine.trials",
        "toolchat.engine.rehearsals",
    ],
    "own requests": ["toolchat.dialects.request_files", "toolchat.engine.resender"],
    "local model": [
        "toolchat.providers.local.process",
        "toolchat.providers.local.server",
        "xllamacpp",
        "huggingface_hub",
        "numpy",
    ],
    "other APIs": [
        "toolchat.dialects.responses.decoder",
        "toolchat.dialects.responses.request",
        "toolchat.dialects.messages.decoder",
        "toolchat.dialects.messages.request",
        "toolchat.dialects.markers.request",
    ],
    "exports": ["toolchat.sessions.export", "toolchat.sessions.importing", "jinja2"],
    "resuming": ["toolchat.config.restoring", "toolchat.engine.resuming"],
    "screens": ["toolchat.ui.inspector", "toolchat.ui.screens", "toolchat.ui.dialogs.palette"],
    "pdb": ["pdb", "toolchat.ui.dialogs.pdb"],
    "calls": [
        "jsonschema",
        "tree_sitter_bash",
        "llguidance",
        "re2",
        "toolchat.gate.batch",
        "toolchat.gate.undo.restore",
        "toolchat.ui.dialogs.approval",
    ],
    "env files": ["dotenv"],
    "saving the config": ["tomlkit"],
    "prices": ["genai_prices"],
    "other commands": [
        "toolchat.cli.auth",
        "toolchat.cli.sessions",
        "toolchat.cli.tap",
        "toolchat.cli.tools",
        "toolchat.cli.why",
    ],
}

REPORTING_TOOLCHAT = """
import atexit, json, pathlib, sys

started = []

def note_process(event, arguments):
    if event == "subprocess.Popen":
        started.append(list(map(str, arguments[1])))

def report():
    used = {"modules": list(sys.modules), "processes": started}
    pathlib.Path("../used.json").write_text(json.dumps(used))

sys.addaudithook(note_process)
atexit.register(report)

from toolchat.cli import main
main()
"""
PROGRAM = (sys.executable, "-c", REPORTING_TOOLCHAT)
# The openai library has Python run this, to describe the system in a header. It has no option
# to stop that, and asks even if the header is left out.
OPENAI_PLATFORM_QUERY = ["uname", "-p"]


def chat_once(world):
    with Terminal(world, *world.on_mock, program=PROGRAM) as terminal:
        terminal.see("mock")
        terminal.type("hi")
        terminal.see("› hi")
        terminal.type("\r")
        terminal.see("Hello there")
        terminal.quit()


def run_once(world):
    printed = subprocess.check_output(
        [*PROGRAM, "run", "hi", *world.on_mock],
        stdin=subprocess.DEVNULL,
        cwd=world.folder,
        env=world.variables,
    )
    assert printed == b"Hello there\n"


@pytest.fixture
def use(world):
    """Have one plain answer with the shipped tools and a config, and return what that took."""

    def use_front_end(front_end):
        world.configure('allow = ["fs.write(docs/**)"]\n')
        world.server.play(answer("Hello there"))
        front_end(world)
        return json.loads((world.folder.parent / "used.json").read_text())

    return use_front_end


def find_loaded_features(modules):
    loaded = {
        feature: [name for name in names if name in modules]
        for feature, names in MODULES_BY_FEATURE.items()
    }
    return {feature: names for feature, names in loaded.items() if names}


def name_programs(processes):
    processes = [words for words in processes if words != OPENAI_PLATFORM_QUERY]
    return {
        "watcher" if "toolchat-watcher" in words else Path(words[0]).name for words in processes
    }


def test_the_modules_of_the_features_exist():
    names = [name for names in MODULES_BY_FEATURE.values() for name in names]

    assert [name for name in names if name.startswith("toolchat") and not find_spec(name)] == []


def test_a_plain_chat_pays_for_no_feature(use):
    used = use(chat_once)

    assert find_loaded_features(used["modules"]) == {}
    # One restores the terminal after a kill, and one tells the header whether there is a sandbox.
    assert name_programs(used["processes"]) <= {"watcher", "bwrap"}


def test_a_plain_run_pays_for_no_feature(use):
    used = use(run_once)

    assert find_loaded_features(used["modules"]) == {}
    assert "textual" not in used["modules"]
    assert name_programs(used["processes"]) == set()


def test_the_first_paint_waits_for_no_rule_and_no_project():
    script = "import sys, toolchat.cli.root, toolchat.ui.app; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert {"toolchat.core.approval", "toolchat.config.project"}.isdisjoint(loaded)
