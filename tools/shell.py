"""Run shell commands in the workspace."""

import os
import selectors
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import psutil
from pydantic import Field

from toolchat import Context, Preview, ShellCommand, ToolError, tool

MOST_SECONDS = 3600
KEPT_BYTES = 500_000
"""Of each end of the output."""
Seconds = Annotated[float, Field(gt=0, le=MOST_SECONDS)]
_NEVER_WAIT = {
    **dict.fromkeys(["PAGER", "GIT_PAGER", "MANPAGER"], "cat"),
    **dict.fromkeys(["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"], "false"),
    **{"GIT_TERMINAL_PROMPT": "0", "TERM": "dumb", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"},
}


def _preview(command: str, context: Context) -> Preview:
    if context.sandbox:
        return Preview(command, "bash", "In the sandbox: no network, and only the workspace and /tmp are writable.")
    return Preview(command, "bash", "NO SANDBOX is available here: it runs with all your rights.")


@tool(timeout=MOST_SECONDS + 10, repeatable=True, preview=_preview)
def run(command: ShellCommand, context: Context, timeout: Seconds = 120) -> str:
    """Run a bash command with no input. In the sandbox there is no network, and only the workspace is writable.

    Args:
        command: The command line, e.g. "git status".
        timeout: Seconds before it is stopped.

    Returns:
        Its output; or an error with its exit status and output.
    """
    return _execute(command, context.sandbox, timeout, context)


def _preview_unconfined(command: str) -> Preview:
    return Preview(command, "bash", "OUTSIDE THE SANDBOX: it runs with all your rights and the network.")


@tool(timeout=MOST_SECONDS + 10, repeatable=True, preview=_preview_unconfined)
def unconfined(command: ShellCommand, context: Context, timeout: Seconds = 120) -> str:
    """Run a bash command outside the sandbox. Use it only when run lacks the network or a file.

    Args:
        command: The command line, e.g. "pip install requests".
        timeout: Seconds before it is stopped.

    Returns:
        Its output; or an error with its exit status and output.
    """
    return _execute(command, [], timeout, context)


class _Output:
    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[:-KEPT_BYTES]
        self.size += len(data)

    def latest(self) -> str:
        return (self.head[-2000:] + self.tail[-2000:])[-2000:].decode(errors="replace")

    def __str__(self) -> str:
        dropped = self.size - len(self.head) - len(self.tail)
        gap = f"\n[{dropped:,} bytes of output dropped]\n".encode() if dropped else b""
        return (self.head + gap + self.tail).decode(errors="replace").rstrip()


def _execute(command: str, sandbox: Sequence[str], timeout: float, context: Context) -> str:
    if not (bash := shutil.which("bash")):
        raise ToolError("bash is not installed")
    output, deadline = _Output(), time.monotonic() + timeout
    with (
        subprocess.Popen(
            [*sandbox, bash, "-c", command],
            cwd=context.workspace,
            env=os.environ | _NEVER_WAIT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
        selectors.DefaultSelector() as selector,
    ):
        assert process.stdout
        pipe = selector.register(process.stdout, selectors.EVENT_READ).fd
        # The command's end counts, not the pipe's: a child in the background may hold that open.
        while (status := process.poll()) is None and time.monotonic() < deadline:
            if selector.select(0.05) and (data := os.read(pipe, 65536)):
                output.add(data)
                context.progress(output.latest())
            else:
                time.sleep(0.002)
        _end_descendants()
        while selector.select(0) and (data := os.read(pipe, 65536)):
            output.add(data)
    if status is None:
        raise ToolError(f"stopped after {timeout:g} s\n{output}")
    if status:
        raise ToolError(f"exit status {status}\n{output}")
    return str(output) or "success"


def _end_descendants() -> None:
    """Commands run one at a time in their host, so all that is below it belongs to this one."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=1)
