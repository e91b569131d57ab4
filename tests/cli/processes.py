"""Ways to run toolchat that `World.cli` does not offer: with other streams, or in a terminal."""

import os
import signal
import subprocess
import sys

import pexpect

from tests.support.waiting import PATIENCE_SECONDS
from tests.support.world import LAB

LAB_ONLY = ["--no-builtin", "--tools", LAB]


def heed_signals():
    """The tests may run as a background job or under nohup, whose children ignore these."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def start(world, *words, **streams):
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, "-m", "toolchat", *map(str, words)],
        cwd=world.folder,
        env=world.variables,
        **{"preexec_fn": heed_signals} | defaults | streams,
    )


def run_into_closed_pipe(world, *words, stream="stdout"):
    """Return the exit status, and what was printed to the stream that stayed open."""
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with start(world, *words, **{stream: writing_end}) as process:
        os.close(writing_end)
        stdout, stderr = process.communicate()
    return process.returncode, stdout or stderr or b""


def in_terminal(world, *words):
    return pexpect.spawn(
        sys.executable,
        ["-m", "toolchat", *map(str, words)],
        cwd=world.folder,
        env=world.variables,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
    )
