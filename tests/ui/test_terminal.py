"""The app in a process of its own, on a pseudo-terminal."""

import os
import re
import sys
import threading

import pytest

from tests.support.environment import KEY
from tests.support.server import answer, asking, delta
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.support.world import LAB

CTRL_G = "\x07"
ESCAPE = "\x1b"
F2 = "\x1bOQ"
PAGE_UP = "\x1b[5~"
BELL = b"\x07"
# Such a sequence, which sets the shape of the pointer, also ends in the bell's character.
SYSTEM_COMMAND = re.compile(b"\x1b].*?\x07")
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"

WITH_A_FAULTY_HANDLER = """
import os
from toolchat.cli import main
from toolchat.ui.chat.screen import ChatScreen

def fail(self, pages):
    key = os.environ["TOOLCHAT_API_KEY"]
    raise LookupError(len(key))

ChatScreen.action_page = fail
main()
"""


def install_script(world, name, body):
    script = world.write(f"bin/{name}", f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    return script


def finish_turn(world, terminal):
    """Commands are ignored until the engine has loaded, which a whole turn proves."""
    world.server.play(answer("Finished"))
    terminal.see("mock")
    terminal.type("go\r")
    terminal.see("Finished")
    terminal.see("quit")


def export_only_session(world):
    session_id = world.cli("sessions", "list").stdout.splitlines()[1].split()[0]
    return world.cli("sessions", "export", session_id, "--format", "html").stdout


async def test_no_control_character_reaches_the_terminal(world):
    odd = "\x1b]0;title\x07 \x9b2J &#x202e; [/b]"
    call = ("lab.send", {"to": odd, "body": "\n" + odd})
    world.server.play(asking(call, size=2), answer(f"{odd}\n\nFinished", size=1))
    with Terminal(world, *world.on_mock, "--tools", LAB) as terminal:
        terminal.see("mock")
        terminal.type(f"\x1b[200~{odd[-20:]}\x1b[201~\r")
        terminal.see("Approve lab.send?")
        terminal.type(ESCAPE)
        terminal.see("Finished")
        terminal.type(F2)
        terminal.see("Inspector")

    for control in ("\x1b]0;title", "\x9b", "\u202e"):
        assert control.encode() not in terminal.output


@pytest.mark.parametrize(("config", "rings"), [("", True), ("bell = false", False)])
async def test_the_approval_dialog_rings_the_bell(world, config, rings):
    world.configure(config)
    world.server.play(asking(("lab.send", {"to": "ada"})))
    with Terminal(world, *world.on_mock, "--tools", LAB) as terminal:
        terminal.see("mock")
        terminal.type("go\r")
        terminal.see("Approve lab.send?")

    assert (BELL in SYSTEM_COMMAND.sub(b"", terminal.output)) == rings


async def test_the_editor_gets_the_draft_and_gives_it_back(world):
    world.variables["VISUAL"] = str(install_script(world, "edit", 'printf " and more" >> "$1"'))
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        finish_turn(world, terminal)

        terminal.type(f"a draft{CTRL_G}")

        terminal.see("› a draft and more")


async def test_an_editor_that_fails_leaves_the_draft(world):
    world.variables["VISUAL"] = "false"
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        finish_turn(world, terminal)

        terminal.type(f"a draft{CTRL_G}")

        terminal.see("The editor 'false' failed")
        terminal.see("› a draft")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux copies through xclip.")
async def test_a_copy_also_goes_to_the_systems_program(world):
    program = install_script(world, "xclip", "cat > copying; mv copying copied")
    world.variables["PATH"] = f"{program.parent}{os.pathsep}{world.variables['PATH']}"
    world.variables["DISPLAY"] = "none"
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        finish_turn(world, terminal)

        terminal.type("/copy\r")
        terminal.see("Copied 8 characters.")
        await until((world.folder / "copied").exists)

    assert (world.folder / "copied").read_text() == "Finished"


async def test_a_turn_is_stored_whole(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        finish_turn(world, terminal)
        terminal.quit()

    assert "Finished" in export_only_session(world)


async def test_quitting_during_a_reply_stores_what_was_shown(world):
    has_quit = threading.Event()
    world.server.play([delta(content="Halfway"), lambda: has_quit.wait(PATIENCE_SECONDS)])
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("mock")
        terminal.type("go\r")
        terminal.see("Halfway")

        terminal.quit()
    has_quit.set()

    assert "Halfway" in export_only_session(world)


async def test_quit_exits_with_status_0(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("mock")

        terminal.type("/quit\r")

        assert terminal.wait_for_exit() == 0


@pytest.mark.internal_error
async def test_a_crash_restores_the_terminal_and_prints_only_where_the_log_is(world):
    program = (sys.executable, "-c", WITH_A_FAULTY_HANDLER)
    with Terminal(world, *world.on_mock, "--no-builtin", program=program) as terminal:
        finish_turn(world, terminal)

        terminal.type(PAGE_UP)

        assert terminal.wait_for_exit() == 1
    last_words = terminal.output.partition(LEAVE_ALTERNATE_SCREEN)[2].decode()
    assert "Its traceback is in ~/data/toolchat/toolchat.log." in last_words
    assert "Traceback" not in last_words
    assert KEY not in last_words
