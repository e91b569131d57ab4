"""Ctrl+Z, Ctrl+L and the last words, on a pseudo-terminal."""

import shlex
import signal
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.support.server import answer, delta
from tests.support.terminal import Terminal
from tests.support.waiting import until
from toolchat.ui.chat.drafts import DraftStore

CTRL_L = "\x0c"
CTRL_Z = "\x1a"
ENTER_ALTERNATE_SCREEN = b"\x1b[?1049h"
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


def wait_until_loaded(terminal):
    terminal.see("0 tools")


@contextmanager
def started_from_a_shell(world, wrapper=()):
    """Yield the terminal and toolchat's process."""
    command = [*wrapper, sys.executable, "-m", "toolchat", *world.on_mock, "--no-builtin"]
    with Terminal(world, program=("bash", "--norc", "--noprofile", "-i")) as terminal:
        terminal.type(f"{shlex.join(command)}\r")
        wait_until_loaded(terminal)
        [process] = psutil.Process(terminal.child.pid).children()
        yield terminal, process


def suspend(terminal):
    terminal.type(CTRL_Z)
    terminal.see("Stopped")


def resume(terminal, text):
    terminal.type("clear; echo $((6 * 7))\r")
    terminal.see("42")
    terminal.type("fg\r")
    terminal.see(text)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$@"; exit', "sh")], ids=["bare", "wrapped"])
async def test_ctrl_z_suspends_to_the_shell_and_fg_brings_the_draft_back(world, wrapper):
    with started_from_a_shell(world, wrapper) as (terminal, _):
        terminal.type("draft")
        terminal.see("› draft")

        suspend(terminal)
        assert LEAVE_ALTERNATE_SCREEN in terminal.output
        resume(terminal, "› draft")

        terminal.type("!")
        terminal.see("› draft!")


async def test_ctrl_z_works_on_another_screen(world):
    with started_from_a_shell(world) as (terminal, _):
        terminal.type("/api\r")
        terminal.see("responses")

        suspend(terminal)

        resume(terminal, "responses")


async def test_a_turn_goes_on_after_fg(world, release):
    world.server.play([delta(content="Half"), release.wait, *answer(" and the rest")])
    with started_from_a_shell(world) as (terminal, _):
        terminal.type("go\r")
        terminal.see("Half")

        suspend(terminal)
        release.set()

        resume(terminal, "Half and the rest")


async def test_after_bg_it_stops_again_and_leaves_the_terminal_alone(world):
    with started_from_a_shell(world) as (terminal, _):
        suspend(terminal)

        terminal.type("bg; wait %1; echo status $?\r")
        terminal.see(f"status {128 + signal.SIGTSTP}")

        assert terminal.output.count(ENTER_ALTERNATE_SCREEN) == 1
        resume(terminal, "0 tools")


async def test_a_suspended_toolchat_that_is_killed_ends_and_keeps_its_draft(world):
    with started_from_a_shell(world) as (terminal, process):
        terminal.type("draft")
        terminal.see("› draft")
        suspend(terminal)

        terminal.type("kill %1\r")

        await until(lambda: has_ended(process))
    assert DraftStore(world.settings().environment, world.folder).take() == "draft"


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
async def test_fg_restores_the_screen_after_a_stop_from_outside(world, number):
    with started_from_a_shell(world) as (terminal, process):
        process.send_signal(number)
        terminal.see("Stopped")

        resume(terminal, "0 tools")

        terminal.type("typed")
        terminal.see("› typed")


async def test_with_no_job_control_ctrl_z_says_so_and_the_chat_goes_on(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        wait_until_loaded(terminal)

        terminal.type(f"{CTRL_Z}typed")

        terminal.see("no shell with job control")
        terminal.see("› typed")


async def test_ctrl_l_repaints(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("sandbox")
        terminal.erase()

        terminal.type(CTRL_L)

        terminal.see("0 tools")
        terminal.see("f1 help")


async def test_quitting_prints_a_command_that_resumes_with_the_model_in_use(world):
    world.server.play(answer("Finished"))
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("mock")
        terminal.type("/model other\rgo\r")
        terminal.see("Finished")
        terminal.quit()
    last_words = terminal.output.partition(LEAVE_ALTERNATE_SCREEN)[2].decode()
    _, *words = shlex.split(last_words.splitlines()[-1])

    with Terminal(world, *words) as terminal:
        terminal.see("Finished")
        terminal.see("other")


async def test_quitting_an_empty_chat_prints_nothing_to_resume(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        wait_until_loaded(terminal)
        terminal.quit()

    assert b"--resume" not in terminal.output
