"""Run shell commands in the workspace."""

import os
import re
import selectors
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from toolchat import Context, Preview, ShellCommand, ToolError, tool

MAX_SECONDS = 3600
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]

# This much is kept of each end of a command's output.
MAX_KEPT_BYTES = 500_000
_PROGRESS_BYTES = 2000
_READ_BYTES = 65536
# A process that could not be ended may write for ever, so only this long is spent on the rest.
_REST_SECONDS = 1

_SUPERVISOR = Path(__file__).with_name("_supervisor.py")

# Nobody is there to page, edit or type a password, so nothing may wait for that.
_NON_INTERACTIVE = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}

# A checkout says this, and then exits with 0.
_GIT_MET_A_HIDDEN_FILE = re.compile(r"^(error|warning): unable to unlink .*resource busy$", re.M)
_HALF_DONE = (
    "\n[The sandbox hides that file, so git could not replace it, and its work may be half done. "
    "Tell the user, or finish it outside the sandbox.]"
)


def _preview_run(command: str, context: Context) -> Preview:
    if context.sandbox:
        note = "In the sandbox: no network, and only the workspace and /tmp are writable."
    else:
        note = "NO SANDBOX is available here: it runs with all your rights."
    return Preview(command, language="bash", note=note)


# The tool's timeout is the longer one, so that a command that is stopped still gives its output.
@tool(timeout=MAX_SECONDS + 10, repeatable=True, preview=_preview_run)
def run(command: ShellCommand, context: Context, timeout: Seconds = 120) -> str:
    """Run a bash command with no input. If this machine has a sandbox, there is no network, and only the workspace is writable.

    Args:
        command: The command line, e.g. "git status".
        timeout: Seconds before it is stopped.

    Returns:
        Its output; or an error with its exit status and output.
    """  # noqa: E501 (the model would be sent the line break)
    return _execute(command, context, timeout, context.sandbox, context.withheld_variables)


def _preview_unconfined(command: str) -> Preview:
    note = "OUTSIDE THE SANDBOX: it runs with all your rights and the network."
    return Preview(command, language="bash", note=note)


@tool(timeout=MAX_SECONDS + 10, repeatable=True, preview=_preview_unconfined)
def unconfined(command: ShellCommand, context: Context, timeout: Seconds = 120) -> str:
    """Run a bash command outside the sandbox. Use it only when run lacks the network, a file or a secret variable.

    Args:
        command: The command line, e.g. "pip install requests".
        timeout: Seconds before it is stopped.

    Returns:
        Its output; or an error with its exit status and output.
    """  # noqa: E501 (the model would be sent the line break)
    return _execute(command, context, timeout, sandbox=[], withheld=[])


class _Output:
    """Reads a command's output, and keeps its start and its end however much comes between."""

    def __init__(self, pipe: int, selector: selectors.BaseSelector) -> None:
        self._pipe = pipe
        self._selector = selector
        self._head = bytearray()
        self._tail = bytearray()
        self._total_bytes = 0
        self._total_lines = 0
        selector.register(pipe, selectors.EVENT_READ)

    def read_more(self, wait_seconds: float) -> bool:
        """Take in one piece of output, and tell whether there was any."""
        if not self._selector.select(wait_seconds):
            return False
        data = os.read(self._pipe, _READ_BYTES)
        room_in_head = MAX_KEPT_BYTES - len(self._head)
        self._head += data[:room_in_head]
        self._tail += data[room_in_head:]
        del self._tail[:-MAX_KEPT_BYTES]
        self._total_bytes += len(data)
        self._total_lines += data.count(b"\n")
        return bool(data)

    def read_rest(self) -> None:
        deadline = time.monotonic() + _REST_SECONDS
        while self.read_more(wait_seconds=0) and time.monotonic() < deadline:
            pass

    def show_latest(self, context: Context) -> None:
        recent = self._head[-_PROGRESS_BYTES:] + self._tail[-_PROGRESS_BYTES:]
        latest = recent[-_PROGRESS_BYTES:].decode(errors="replace")
        context.progress(latest, lines_above=self._total_lines - latest.count("\n"))

    def text(self) -> str:
        dropped_bytes = self._total_bytes - len(self._head) - len(self._tail)
        gap = b""
        if dropped_bytes:
            gap = f"\n[{dropped_bytes:,} bytes of output dropped]\n".encode()
        return (self._head + gap + self._tail).decode(errors="replace").rstrip()


def _execute(
    command: str,
    context: Context,
    timeout: float,
    sandbox: Sequence[str],
    withheld: Sequence[str],
) -> str:
    deadline = time.monotonic() + timeout
    process = _start(command, context, sandbox, withheld)
    with process, selectors.DefaultSelector() as selector:
        assert process.stdin and process.stdout
        output = _Output(process.stdout.fileno(), selector)
        # The command's end counts, not the pipe's: a child in the background may hold that open.
        while process.poll() is None and time.monotonic() < deadline:
            if output.read_more(wait_seconds=0.05):
                output.show_latest(context)
            else:
                time.sleep(0.002)  # A pipe that has been closed is always ready.
        exit_status = process.returncode
        process.stdin.close()  # The supervisor stops the command at this.
        process.wait()
        output.read_rest()

    text = output.text()
    if sandbox and _GIT_MET_A_HIDDEN_FILE.search(text):
        text += _HALF_DONE
    if exit_status is None:
        context.outcome("timed out")
        raise ToolError(f"stopped after {timeout:g} s\n{text}")
    context.outcome(f"exit {exit_status}")
    if exit_status != 0:
        raise ToolError(f"exit status {exit_status}\n{text}")
    return text or "success"


def _start(
    command: str,
    context: Context,
    sandbox: Sequence[str],
    withheld: Sequence[str],
) -> subprocess.Popen[bytes]:
    bash = shutil.which("bash")
    if bash is None:
        raise ToolError("bash is not installed")
    variables = {name: value for name, value in os.environ.items() if name not in withheld}
    return subprocess.Popen(
        [sys.executable, "-I", "-S", _SUPERVISOR, *sandbox, bash, "-c", command],
        cwd=context.workspace,
        env=variables | _NON_INTERACTIVE,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # It must outlive a kill of the host's group, to clean up.
    )
