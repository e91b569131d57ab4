"""Names the usual mistakes behind a server that does not start."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from toolchat.toolsets.mcp.errors import HttpError

_SHELL_WORDS = ("cd", "source", ".", "export", "exec")
_BARE_ADDRESS = re.compile(r"[\w.-]+:\d+(/.*)?|[\w.-]+\.[a-z]+/(.*/)?(mcp|sse)/?")
_LISTENING = re.compile(r"(running|listening) (on|at) (https?://|port )", re.IGNORECASE)


def check_program(command: str, folder: Path, variables: Mapping[str, str]) -> None:
    """Once its keeper has started, a missing program would show only as a closed connection."""
    if not folder.is_dir():
        raise FileNotFoundError(f"its folder {folder} is not found")
    places = [folder] if "/" in command else [folder / each for each in os.get_exec_path(variables)]
    if any(shutil.which(place.absolute() / command) for place in places):
        return

    if "/" in command and os.path.isfile(folder / command):  # noqa: PTH113 (Path.is_file can raise.)
        advice = "Name its interpreter, or use chmod +x"
        raise PermissionError(f"the program {command!r} is not executable. {advice}")
    message = f"the program {command!r} is not found"
    if command in _SHELL_WORDS:
        message += ". No shell reads the command, so put it in sh -c '...'"
    elif _BARE_ADDRESS.fullmatch(command):
        message += ". An address starts with http:// or https://"
    raise FileNotFoundError(message)


def find_advice(error: BaseException, cause: str, printed: Sequence[str]) -> str:
    """Return a sentence with no full stop, or nothing if the cause or the last words say enough."""
    if isinstance(error, TimeoutError):
        if any(map(_LISTENING.search, printed)):
            return "It seems to serve HTTP, so start it yourself and give its address"
        return ""
    if printed:
        return ""
    if cause == "it exited with status 0":
        return "Check that the program runs its server"
    if isinstance(error, HttpError) and error.status in (404, 405):
        return "Check its address, which usually ends in /mcp or /sse"
    return "Check its entry in the configuration"
