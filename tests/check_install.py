"""Runs the main job with an installed toolchat, away from the checkout.

python -m tests.check_install PATH/TO/toolchat
"""

import subprocess
import sys
from pathlib import Path

from tests.benchmarks import fresh_world
from tests.support.server import answer, asking
from tests.support.terminal import Terminal

if __name__ == "__main__":
    program = sys.argv[1]
    with fresh_world() as world:
        world.server.play(asking(("fs.write", {"path": "made", "content": "x"})), answer("Finished"))
        with Terminal(*world.on_mock, cwd=world.workspace, program=[program]) as terminal:
            terminal.see("mock")
            terminal.type("go\r")
            terminal.see("Approve fs.write?")
            while not (world.workspace / "made").exists() and terminal.child.isalive():
                terminal.type("\x19")
                terminal.read(0.5)
            terminal.see("Finished")

        def output(*words):
            return subprocess.check_output([program, *words], cwd=world.workspace, text=True)

        assert "_bundled_tools" in output("tools", "show", "fs.read")
        assert "Finished" in output("sessions", "export", output("sessions", "list").split()[0], "--format", "html")
        assert "complete" in output("completion", "bash")
        assert list(Path(program).parent.parent.glob("lib/*/site-packages/toolchat/py.typed"))
        print(output("--version").strip(), "runs its main job")
