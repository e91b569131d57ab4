"""How the command line starts the UI. The UI itself has its own tests."""

import re

import pytest

from tests.support.server import answer
from tests.support.terminal import Terminal

KITTY_KEYS_ON = re.compile(rb"\x1b\[>\d+u")


@pytest.mark.parametrize(("program", "has_kitty_keys"), [("kitty", True), ("iTerm.app", False)])
def test_the_kitty_key_protocol_is_off_in_iterm(world, program, has_kitty_keys):
    world.variables["TERM_PROGRAM"] = program

    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("mock")

    assert bool(KITTY_KEYS_ON.search(terminal.output)) == has_kitty_keys


def test_a_failure_behind_the_first_paint_ends_as_a_sentence(world):
    with Terminal(world, *world.on_mock, "--allow", "fs.write(") as terminal:
        printed = terminal.child.read()
        status = terminal.child.wait()

    assert b"toolchat: 'fs.write(' (--allow) is not a rule." in printed
    assert status == 2


async def test_replay_shows_a_session_and_sends_nothing(world):
    conversation = await world.conversation(tools=())
    world.server.play(answer("Hello again"))
    await conversation.send("hi")
    await world.close()

    with Terminal(
        world, "sessions", "replay", conversation.status.info.id, *world.on_mock
    ) as terminal:
        terminal.see("Hello again")

    assert len(world.server.bodies) == 1
