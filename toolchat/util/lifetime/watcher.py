"""Cleans up after a toolchat that was killed, from a shell that until then only waits."""

import json
import os
import subprocess
from collections.abc import Sequence

from toolchat.util.platform import isolated_module_command

# Only toolchat can write to the shell's stdin, so the kernel ends the `read` when toolchat ends.
_SCRIPT = 'read _; printf %s "$1"; shift; exec "$@"'
_INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH")


class Watcher:
    """Does a job of `cleanup` if toolchat ends before `dismiss`."""

    def __init__(
        self,
        job: Sequence[str],
        *,
        output: int = subprocess.DEVNULL,
        last_words: str = "",
    ) -> None:
        """`last_words` are written to `output` at once, before an interpreter has started."""
        cleanup = isolated_module_command("toolchat.util.lifetime.cleanup")
        self._shell: subprocess.Popen[bytes] | None = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "toolchat-watcher", last_words, *cleanup, *job],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
            start_new_session=True,  # A signal to toolchat's group must not reach it.
        )

    @classmethod
    def to_kill(cls, pid: int) -> "Watcher":
        """Watch over a child that leads its own session, and all that it starts."""
        return cls(["kill", str(pid)])

    @classmethod
    def to_terminate(cls, pid: int) -> "Watcher":
        """Watch over a child that should be asked first, because it has work to put away."""
        return cls(["terminate", str(pid)])

    @classmethod
    def to_restore(cls, terminal: int, modes: list[int], reset: str) -> "Watcher":
        """Watch over a terminal. `modes` are the four sets of flags that termios gives first."""
        return cls(["restore", json.dumps(modes)], output=terminal, last_words=reset)

    def dismiss(self) -> None:
        if self._shell is not None:
            with self._shell:  # This closes the pipe, and reaps the shell.
                self._shell.kill()
            self._shell = None
