"""However toolchat ends, its children end, the session is saved and the terminal comes back."""

import json
import os
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.cli.processes import start
from tests.support.server import answer, asking, delta
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_SECONDS
from tests.toolsets.harness import has_ended

CTRL_C = "\x03"
CTRL_G = "\x07"
CATCHABLE = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT]

# The regex holds the GIL. The shell exits at once, and leaves a daemon in a session of its own.
SPINNER = """
    import re, subprocess

    @tool(effect="read")
    def spin():
        subprocess.run("sleep 600 & echo $! > daemon", shell=True, start_new_session=True)
        open("busy", "w").close()
        re.match("(a+)+$", "a" * 60 + "b")
"""
# This never answers, heeds neither SIGTERM nor the end of its input, and has a daemon too.
STUBBORN_SERVER = """
    trap '' TERM
    (setsid sleep 600 & echo $! > daemon)
    sh -c 'touch busy; sleep 600'
    true
"""
# In place of llama.cpp, this is busy loading and does not look at its input.
BUSY_LOCAL_MODEL = """
from toolchat.providers.local import process
process._check_local_extra = lambda: None
process.python_module_command = lambda _: ["sh", "-c", "sleep 0.3; touch busy; sleep 600"]
"""

LAUNCH = """
import signal
for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
    signal.signal(getattr(signal, name), signal.SIG_DFL)
{}
from toolchat.cli import main
main()
"""
NOHUP = "signal.signal(signal.SIGHUP, signal.SIG_IGN)"
STUCK_CLOSING = """
import time
from toolchat.engine.workspace import Workspace
from toolchat.util.lifetime import signals
async def close(self):
    open("closing", "w").close()
    time.sleep(600)
Workspace.close = close
signals.MAX_SECONDS_AFTER_SIGNAL = {}
signals.MAX_SECONDS_TO_CLOSE = {}
"""


def launching(preparation=""):
    return (sys.executable, "-c", LAUNCH.format(preparation))


def wait_until(condition, terminal=None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        if terminal is not None:
            terminal.read(0)
        time.sleep(0.02)


class Family:
    """The processes that a toolchat has started. A failed test does not leave them running."""

    def __init__(self, world):
        self._marker = world.folder / "busy"
        self._daemon_file = world.folder / "daemon"
        self._members = []

    def note_when_busy(self, pid, terminal=None):
        wait_until(self._marker.exists, terminal)
        self._members = psutil.Process(pid).children(recursive=True)
        assert self._members
        if self._daemon_file.exists():
            self._members.append(psutil.Process(int(self._daemon_file.read_text())))

    def expect_all_to_end(self):
        wait_until(lambda: all(has_ended(member.pid) for member in self._members))

    def kill(self):
        for member in self._members:
            with suppress(psutil.Error):
                member.kill()


@pytest.fixture
def family(world):
    made = Family(world)
    yield made
    made.kill()


def open_chat(world, preparation=""):
    return Terminal(world, *world.on_mock, "--no-builtin", program=launching(preparation))


def find_modes_left_on(terminal):
    def find_last(mode, letter):
        return terminal.output.rfind(f"\x1b[?{mode}{letter}".encode())

    modes = (1000, 1003, 1004, 1006, 1049, 2004)
    return [mode for mode in modes if find_last(mode, "h") > find_last(mode, "l")]


def is_echoing(terminal):
    return bool(termios.tcgetattr(terminal.child.child_fd)[3] & termios.ECHO)


def close_pty(terminal):
    terminal.child.ptyproc.fileobj.close()
    wait_until(lambda: not terminal.child.isalive())


def export_only_session(world):
    session_id = world.cli("sessions", "list").stdout.splitlines()[1].split()[0]
    return world.cli("sessions", "export", session_id).stdout


@pytest.fixture
def halted_reply(world):
    is_over = threading.Event()
    world.server.play([delta(content="Halfway"), lambda: is_over.wait(PATIENCE_SECONDS)])
    yield
    is_over.set()


def send_and_see(terminal, text):
    terminal.see("mock")
    terminal.type("go\r")
    terminal.see(text)


@pytest.mark.parametrize("number", CATCHABLE)
def test_a_signal_ends_the_chat_as_quitting_does(world, halted_reply, number):
    with open_chat(world) as terminal:
        send_and_see(terminal, "Halfway")

        os.kill(terminal.child.pid, number)

        assert terminal.wait_for_exit() == 128 + number
        assert is_echoing(terminal)
    assert find_modes_left_on(terminal) == []
    assert b"cut short" not in terminal.output
    assert "Halfway" in export_only_session(world)


@pytest.mark.parametrize("preparation", ["", NOHUP], ids=["heeding", "ignoring"])
def test_the_chat_is_saved_and_ends_when_its_terminal_closes(world, halted_reply, preparation):
    with open_chat(world, preparation) as terminal:
        send_and_see(terminal, "Halfway")

        close_pty(terminal)

        assert terminal.child.exitstatus == 128 + signal.SIGHUP
    assert "Halfway" in export_only_session(world)


def test_killing_the_chat_ends_its_host_and_gives_the_terminal_back(world, family):
    world.plugin("slow.py", SPINNER)
    world.server.play(asking(("slow.spin", {})))
    with open_chat(world) as terminal:
        send_and_see(terminal, "slow.spin")
        family.note_when_busy(terminal.child.pid, terminal)

        os.kill(terminal.child.pid, signal.SIGKILL)

        family.expect_all_to_end()
        terminal.read(0)
        assert is_echoing(terminal)
    assert find_modes_left_on(terminal) == []


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_host_that_holds_the_gil_ends_with_its_daemon(world, family, number):
    world.plugin("slow.py", SPINNER)
    with start(world, "tools", "call", "slow.spin", "--no-builtin", process_group=0) as process:
        family.note_when_busy(process.pid)

        os.killpg(process.pid, number)

    family.expect_all_to_end()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_stubborn_mcp_server_ends_with_all_that_it_started(world, family, number):
    entry = {"command": "sh", "args": ["-c", STUBBORN_SERVER]}
    servers = world.write("mcp.json", json.dumps({"mcpServers": {"stubborn": entry}}))
    with start(world, "tools", "list", "--no-builtin", "--mcp", servers) as process:
        family.note_when_busy(process.pid)

        process.send_signal(number)

    family.expect_all_to_end()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_busy_local_model_ends(world, family, number):
    command = [*launching(BUSY_LOCAL_MODEL), "run", "go", "--profile", "local", "--no-builtin"]
    with subprocess.Popen(
        command, cwd=world.folder, env=world.variables, stdin=subprocess.DEVNULL
    ) as process:
        family.note_when_busy(process.pid)

        process.send_signal(number)

    family.expect_all_to_end()


def open_editor(world, terminal, family):
    world.server.play(answer("Finished"))
    send_and_see(terminal, "Finished")
    terminal.see("quit")
    terminal.type(f"a draft{CTRL_G}")
    family.note_when_busy(terminal.child.pid, terminal)


@pytest.fixture
def stubborn_editor(world):
    world.variables["VISUAL"] = """sh -c 'trap "" HUP TERM; sleep 0.3; touch busy; sleep 600'"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_editor_ends_with_the_chat(world, family, stubborn_editor, number):
    with open_chat(world) as terminal:
        open_editor(world, terminal, family)

        os.kill(terminal.child.pid, number)

        terminal.wait_for_exit()
        family.expect_all_to_end()
    assert b"cut short" not in terminal.output
    assert find_modes_left_on(terminal) == []


def test_the_editor_ends_when_the_terminal_closes(world, family, stubborn_editor):
    with open_chat(world) as terminal:
        open_editor(world, terminal, family)

        close_pty(terminal)

        assert terminal.child.exitstatus == 128 + signal.SIGHUP
        family.expect_all_to_end()


def test_ctrl_c_in_the_editor_ends_only_the_editor(world, family, stubborn_editor):
    with open_chat(world) as terminal:
        open_editor(world, terminal, family)

        terminal.type(CTRL_C)

        terminal.see("the draft is unchanged")
        terminal.quit()


def test_an_ignored_hangup_stays_ignored(world):
    asked = threading.Event()
    signalled = threading.Event()
    world.server.play([asked.set, lambda: signalled.wait(PATIENCE_SECONDS), *answer("Done")])

    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    words = ["run", "go", *world.on_mock, "--no-builtin"]
    with start(world, *words, preexec_fn=ignore_hangups) as process:
        asked.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGHUP)
        signalled.set()
        stdout, _ = process.communicate()

    assert process.returncode == 0
    assert stdout == b"Done\n"


def start_stuck(world, *, seconds_after_signal=600, seconds_to_close=600):
    program = launching(STUCK_CLOSING.format(seconds_after_signal, seconds_to_close))
    command = [*program, "tools", "list", "--no-builtin"]
    process = subprocess.Popen(command, cwd=world.folder, env=world.variables)
    wait_until((world.folder / "closing").exists)
    return process


def test_a_stuck_closing_is_given_up(world):
    assert start_stuck(world, seconds_to_close=1).wait(PATIENCE_SECONDS) == 1


def test_a_signal_shortens_the_wait_for_a_stuck_closing(world):
    process = start_stuck(world, seconds_after_signal=0.2)

    process.terminate()

    assert process.wait(PATIENCE_SECONDS) == 130


def test_pressing_ctrl_c_again_gives_up_at_once(world):
    process = start_stuck(world)

    def interrupt_and_check():
        process.send_signal(signal.SIGINT)
        return process.poll() is not None

    wait_until(interrupt_and_check)

    assert process.returncode == 128 + signal.SIGINT


def test_a_byte_that_is_not_utf8_costs_only_itself(world):
    with open_chat(world) as terminal:
        terminal.see("mock")

        terminal.child.send(b"caf\xe9 \x1b[200~th\xe9\x1b[201~ ok")

        terminal.see("caf\ufffd th\ufffd ok")
