"""Writes the command that checks a saved case."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from toolchat.config.mcp.inline import InlineServer
from toolchat.config.profiles import GENERIC
from toolchat.config.setup import SERVER_OPTIONS, Setup
from toolchat.config.setup_text import write_option
from toolchat.util.urls import mask_url

_TOOL_OPTIONS = ("no_builtin", "tools", "mcp", "python", "env_file")
_NO_BUILTIN = "--no-builtin"
_REPEATABLE = ("--tools", "--mcp")
_SINGLE = ("--python", "--env-file")


def write_tool_options(setup: Setup, folder: Path) -> str:
    mcp = [each.without_secrets() if isinstance(each, InlineServer) else each for each in setup.mcp]
    return shlex.join(_write_options(replace(setup, mcp=tuple(mcp)), _TOOL_OPTIONS, folder))


def write_command(path: Path, sources: Sequence[str], server: Setup, folder: Path) -> str:
    """`sources` are the `tools_from` of the file's cases, all of which the command must serve."""
    server = replace(server, base_url=server.base_url and mask_url(server.base_url))
    if server.profile == GENERIC and server.base_url:
        server = replace(server, profile=None)
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    words = ["toolchat", "tools", "check", f"./{name}" if name.startswith("-") else name]
    words += _join_sources(sources)
    words += _write_options(server, SERVER_OPTIONS, folder)
    if folder == Path.cwd():
        return shlex.join(words)
    return f"cd {shlex.quote(str(folder))} && {shlex.join(words)}"


def _write_options(setup: Setup, names: Iterable[str], folder: Path) -> list[str]:
    return [word for name in names for word in write_option(name, getattr(setup, name), folder)]


def _join_sources(sources: Sequence[str]) -> list[str]:
    """Anyone may have written the file, so no option is taken from it but those that load tools."""
    word_lists = [_split(source) for source in sources]
    options: dict[str, list[str]] = {}
    if word_lists and all(_NO_BUILTIN in words for words in word_lists):
        options[_NO_BUILTIN] = [_NO_BUILTIN]
    for words in word_lists:
        for flag, value in pairwise(words):
            if flag in _REPEATABLE:
                options[f"{flag} {value}"] = [flag, value]
            elif flag in _SINGLE:
                options[flag] = [flag, value]
    return [word for option in options.values() for word in option]


def _split(source: str) -> list[str]:
    try:
        return shlex.split(source)
    except ValueError:
        return []
