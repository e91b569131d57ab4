"""Runs the main job with an installed toolchat, away from the checkout.

python -m tests.check_install PATH/TO/toolchat
"""

import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks import fresh_world
from tests.support.server import answer, asking
from tests.support.terminal import Terminal

CTRL_Y = "\x19"
MAX_PRESSES = 30


def approve_a_write(world, program):
    world.server.play(asking(("fs.write", {"path": "made", "content": "x"})), answer("Finished"))
    with Terminal(world, *world.on_mock, program=[program]) as terminal:
        terminal.see("mock")
        terminal.type("go\r")
        terminal.see("Approve fs.write?")
        # The dialog ignores a key that comes at once, or so often that it may be held.
        for _ in range(MAX_PRESSES):
            time.sleep(1)
            terminal.read(0)
            if (world.folder / "made").exists():
                break
            terminal.type(CTRL_Y)
        terminal.see("Finished")
        terminal.quit()


def check_packaged_files(world, program):
    """Use the shipped plugins, the export's template and the marker for type checkers."""
    assert "_bundled_tools" in read_output(world, program, "tools", "list", "--json")

    session_id = read_output(world, program, "sessions", "list").splitlines()[1].split()[0]
    page = read_output(world, program, "sessions", "export", session_id, "--format", "html")
    assert "Finished" in page

    virtual_environment = Path(program).parent.parent
    assert list(virtual_environment.glob("lib/*/site-packages/toolchat/py.typed"))


def read_output(world, *command):
    return subprocess.check_output(command, cwd=world.folder, env=world.variables, text=True)


def main(program):
    with fresh_world() as world:
        approve_a_write(world, program)
        check_packaged_files(world, program)
        assert "complete" in read_output(world, program, "completion", "bash")
        print(read_output(world, program, "--version").strip(), "runs its main job")


if __name__ == "__main__":
    main(sys.argv[1])
