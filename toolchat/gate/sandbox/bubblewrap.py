"""Finds bubblewrap, and whether it works here."""

import os
import shutil
import subprocess
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.gate.sandbox import mounts
from toolchat.sdk.paths import PathFilter
from toolchat.util.environment import Environment
from toolchat.util.platform import CAN_SANDBOX

if TYPE_CHECKING:
    from toolchat.gate.sandbox.confinement import Confinement

NEEDS_LINUX = "bubblewrap needs Linux"
NOT_INSTALLED = "bubblewrap is not installed"
REFUSED = "bubblewrap is refused here"

_PROBE_SECONDS = 5
_ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
_READ_ONLY_SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]


class Sandbox:
    """The sandbox of one workspace. Every method blocks on the disk."""

    def __init__(self, workspace: Path, environment: Environment) -> None:
        self._workspace = workspace
        self._environment = environment
        self._confinement: Confinement | None = None
        self._creating = threading.Lock()

    @cached_property
    def problem(self) -> str | None:
        """This says why there is no sandbox. A real run decides, since a kernel may forbid it."""
        if not CAN_SANDBOX:
            return NEEDS_LINUX
        if self._program is None:
            return NOT_INSTALLED
        command = [self._program, *_ISOLATION, *_READ_ONLY_SYSTEM, "true"]
        try:
            probe = subprocess.run(command, capture_output=True, text=True, timeout=_PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"bubblewrap does not run: {error}"
        if probe.returncode != 0:
            return f"{REFUSED}: {probe.stderr.strip()}"
        return None

    @cached_property
    def _program(self) -> str | None:
        # A command could have left a bwrap of its own in a folder such as .venv/bin.
        folders = mounts.resolve_existing(map(Path, os.get_exec_path(self._environment.variables)))
        if self._workspace != self._workspace.parent:
            folders = [folder for folder in folders if not folder.is_relative_to(self._workspace)]
        return shutil.which("bwrap", path=os.pathsep.join(map(str, folders)))

    def command_prefix(
        self,
        protected: Sequence[Path],
        readable: Sequence[Path],
        denied: Sequence[PathFilter] = (),
        withheld_variables: Sequence[str] = (),
    ) -> list[str]:
        """Return the words that confine the command after them, or none if there is no sandbox."""
        if self._program is None or self.problem is not None:
            return []
        from toolchat.gate.sandbox.confinement import Confinement  # Many chats run no command.

        with self._creating:  # A second one would take its stand-ins with it when it is dropped.
            if self._confinement is None:
                start = [self._program, *_ISOLATION, *_READ_ONLY_SYSTEM]
                self._confinement = Confinement(start, self._workspace, self._environment)
        return self._confinement.write_words(protected, readable, denied, withheld_variables)
