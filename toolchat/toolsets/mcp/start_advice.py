"""Names the usual mistakes behind a server that does not start."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from toolchat.config.mcp.runners import guess_command, is_python
from toolchat.config.schema import McpServer
from toolchat.toolsets.mcp.errors import HttpError

_SHELL_WORDS = ("cd", "source", ".", "export", "exec")
_USUAL_ENVIRONMENTS = (".venv", "venv")
_BARE_ADDRESS = re.compile(r"[\w.-]+:\d+(/.*)?|[\w.-]+\.[a-z]+/(.*/)?(mcp|sse)/?")
_LISTENING = re.compile(r"(running|listening) (on|at) (https?://|port )", re.IGNORECASE)


def check_program(command: str, folder: Path, variables: Mapping[str, str]) -> None:
    """Once its keeper has started, a missing program would show only as a closed connection."""
    if not folder.is_dir():
        raise FileNotFoundError(f"its folder {folder} is not found. Check its cwd")
    if _find_program(command, folder, variables):
        return

    is_file = os.path.isfile(folder / command)  # noqa: PTH113 (Path.is_file can raise.)
    meant = guess_command(command)
    if is_file and "/" in command:
        advice = "Use chmod +x, or name its interpreter" + (f", as in: {meant}" if meant else "")
        raise PermissionError(f"the program {command!r} is not executable. {advice}")
    message = f"the program {command!r} is not found"
    if is_file:
        message += f". To run the file of that name, write: {meant or shlex.quote(f'./{command}')}"
    elif command in _SHELL_WORDS:
        message += ". No shell reads the command, so put it in sh -c '...'"
    elif _BARE_ADDRESS.fullmatch(command):
        message += ". An address starts with http:// or https://"
    else:
        message += ". Check its path" if "/" in command else ". Check its name and your PATH"
    raise FileNotFoundError(message)


def _find_program(command: str, folder: Path, variables: Mapping[str, str]) -> Path | None:
    places = [folder] if "/" in command else [folder / each for each in os.get_exec_path(variables)]
    return next(filter(shutil.which, (place.absolute() / command for place in places)), None)


def find_unused_python(
    command: str, folder: Path, variables: Mapping[str, str], plugins_python: Path | None
) -> str:
    """Name the project's interpreter, if a Python server does not run in it. This blocks."""
    if not is_python(command) and not command.endswith(".py"):
        return ""
    named = [plugins_python, plugins_python / "bin/python"] if plugins_python else []
    usual = [folder / name / "bin/python" for name in _USUAL_ENVIRONMENTS]
    python = next(filter(shutil.which, named + usual), None)
    used = _find_program(command, folder, variables)
    # The programs themselves are links, which lead out of their environments.
    if python is None or used is None or used.parent.resolve() == python.parent.resolve():
        return ""
    is_inside = python.parent.is_relative_to(folder) and python.parent != folder
    return shlex.quote(str(python.relative_to(folder) if is_inside else python))


def find_advice(
    config: McpServer, error: BaseException, cause: str, printed: Sequence[str], unused_python: str
) -> str:
    """Return a sentence with no full stop, or nothing if the cause or the last words say enough."""
    if isinstance(error, TimeoutError):
        if any(map(_LISTENING.search, printed)):
            return "It seems to serve HTTP, so start it yourself and give its address"
        return ""
    if unused_python and any("No module named" in line for line in printed):
        return f"To use your project's packages, start its command with {unused_python}"
    if printed:
        return ""
    if cause == "it exited with status 0":
        return "Check that the program runs its server"
    if isinstance(error, HttpError) and error.status in (404, 405):
        return "Check its address, which usually ends in /mcp or /sse"
    if config.url:
        return "Check its address and its headers" if config.headers else "Check its address"
    return "Check its command"
