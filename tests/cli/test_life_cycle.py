"""A plugin's output, breakpoints and exit handlers on the command line."""

import signal
import subprocess
import sys

import pytest

from tests.cli.processes import heed_signals
from tests.support.server import answer, asking
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_SECONDS

PLUGIN = """
    import atexit, sqlite3, time
    from pathlib import Path

    print("importing")
    atexit.register(print, "closing")
    db = sqlite3.connect(":memory:")

    @tool(effect="read")
    def stop(x: int = 2):
        breakpoint()
        return x

    @tool(effect="read")
    def fail():
        print("working \\x1b[2J")
        raise KeyError("lost")

    @tool(effect="read")
    def wait():
        print("waiting")
        time.sleep(600)

    @tool(effect="read")
    async def query():
        db.execute("select 1")
"""
CALL = [sys.executable, "-m", "toolchat", "tools", "call", "--no-builtin"]


@pytest.fixture(autouse=True)
def plugin(world):
    return world.plugin("own.py", PLUGIN)


def test_output_and_traceback_are_printed_once_and_harmlessly(world):
    done = world.cli("tools", "call", "own.fail", "--no-builtin")
    assert done.stderr.startswith("importing\nworking ␛[2J\n")
    assert done.stderr.count("working") == 1
    assert done.stderr.count('raise KeyError("lost")') == 1
    assert done.stderr.endswith("own printed this as it closed:\nclosing\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_output_is_live_and_a_signal_runs_the_exit_handlers(world, number):
    with subprocess.Popen(
        [*CALL, "own.wait", "{}"],
        cwd=world.folder,
        env=world.variables,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_signals,
    ) as process:
        lines = [process.stderr.readline(), process.stderr.readline()]
        process.send_signal(number)
        rest = process.communicate(timeout=PATIENCE_SECONDS)[1]
    assert lines == ["importing\n", "waiting\n"]
    assert rest == "own printed this as it closed:\nclosing\n"


@pytest.mark.parametrize("commands", ["p x * 111\nc\n", "\ufeffp x * 111\r\nc"])
def test_pdb_takes_piped_commands(world, commands):
    done = world.cli("tools", "call", "own.stop", "{}", "--no-builtin", stdin=commands)
    assert "(Pdb) p x * 111\n222\n(Pdb) c\n" in done.stderr
    assert done.stdout == "2\n"


def test_a_call_goes_on_when_the_commands_run_out(world):
    done = world.cli("tools", "call", "own.stop", "--no-builtin", stdin='{"x": 5}')
    assert "no more commands" in done.stderr
    assert done.stdout == "5\n"


def test_run_passes_a_breakpoint_and_names_the_remedy_for_threads(world):
    calls = [("own.stop", {"x": 1}), ("own.stop", {"x": 2}), ("own.query", {})]
    world.server.play(asking(*calls), answer("ok"))
    done = world.cli("run", "go", "--no-builtin", *world.on_mock)
    assert done.stderr.count("went past its breakpoint") == 1
    assert "TOOLCHAT_SINGLE_THREAD = True" in done.stderr
    assert "closing" in done.stderr
    assert world.server.results[:2] == ["1", "2"]


def test_pdb_reads_the_terminal_when_the_json_was_piped(world):
    pipe = ("sh", "-c", """echo '{"x": 5}' | "$@" """, "sh", *CALL)
    with Terminal(world, "own.stop", program=pipe) as terminal:
        terminal.see("(Pdb)")
        terminal.type("p x * 111\r")
        terminal.see("555")
        terminal.type("\x04")
        terminal.see("aborted in the debugger")
        assert terminal.wait_for_exit() == 1


def test_the_chat_passes_on_what_an_exit_handler_prints(world):
    with Terminal(world, "--no-builtin", *world.on_mock) as terminal:
        terminal.see("4 tools")
        terminal.quit()
        assert b"own printed this as it closed:\r\nclosing" in terminal.output
