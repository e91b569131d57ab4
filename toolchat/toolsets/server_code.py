"""Reads from an MCP server's command which files it is made of. Everything here blocks."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.config.schema import McpServer
from toolchat.toolsets.reachable_code import ModuleTracer, ScriptTracer, list_environment

_SCRIPT_SUFFIX = re.compile(r"\.(py[zw]?|[cm]?[jt]sx?|sh|bash|ps1|rb|php|pl|lua|go|jar|dll|wasm)")
_SETTINGS_SUFFIX = re.compile(r"\.(toml|ya?ml|ini|cfg|conf)")
# Servers keep their state in JSON too, so such a file needs a telling name or option.
_SETTINGS_WORD = re.compile("conf|settings|spec|schema|openapi|tools", re.IGNORECASE)
_DATA_OPTION = re.compile(r"--?(o|out|output|state|cache|log|db|store|memory)([-_]\w+)?")
_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|ruby|perl|php|lua|(ba|da|z)?sh)[\d.]*")
_OBJECT_NAME = re.compile(r"(?<=\.py):[\w.]+$")

# A launcher such as uv goes to the folder of the first kind, and imports from that of the second.
_FOLDER_OPTIONS = ("--directory", "--cwd", "-C")
_PROJECT_OPTIONS = ("--project", "--from", "--with-editable", "PYTHONPATH")


@dataclass(frozen=True)
class ServerCode:
    """Whatever can restart a server is protected, or the model could run code unasked."""

    scripts: list[Path]
    """The command runs these."""
    inputs: list[Path]
    """The command hands these to the server, which may read or write them."""
    imported: set[Path]
    """These are modules and whole packages. One that an import would find need not exist."""
    protected: list[Path]


@dataclass
class _Command:
    """What the words of a command have named so far."""

    folder: Path
    projects: list[Path]
    scripts: list[Path] = field(default_factory=list)
    bare_files: list[Path] = field(default_factory=list)
    """Each of these is a script or a database."""
    inputs: list[Path] = field(default_factory=list)
    modules: set[str] = field(default_factory=set)
    has_reached_server: bool = False
    """From here on, the options are the server's own."""


class ServerCodeFinder:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._modules = ModuleTracer(workspace)
        self._scripts = ScriptTracer(workspace)

    def find(self, server: McpServer) -> ServerCode:
        folder = self._workspace / server.cwd
        command = _Command(folder, projects=[folder])
        environment = []
        if "/" in server.command:
            command.scripts.append(folder / server.command)
            environment = list_environment(folder / server.command, self._workspace)
        _read_program(command, server.command)
        for before, word in _pair_words(server):
            _read_word(command, before, word)

        runnable = command.scripts + command.inputs
        python_scripts = [script for script in runnable if script.suffix == ".py"]
        roots = [script.parent for script in python_scripts]
        roots += [*command.projects, *(project / "src" for project in command.projects)]
        roots += [folder / each for each in server.env.get("PYTHONPATH", "").split(os.pathsep)]
        imported = self._modules.trace(python_scripts, roots, command.modules)
        imported |= self._scripts.trace(runnable)

        protected = [*runnable, *command.bare_files, *imported, *environment]
        return ServerCode(command.scripts, command.inputs, imported, protected)


def _pair_words(server: McpServer) -> Iterator[tuple[str, str]]:
    """Give each word with the one before it. `--a=b` is two, and `sh -c` is looked into."""
    before = server.command
    for argument in server.args:
        for word in _split_argument(before, argument):
            yield before, word
            before = word


def _split_argument(before: str, argument: str) -> Iterable[str]:
    if before in ("-c", "-lc"):
        with suppress(ValueError):
            return [word.rstrip(";") for word in shlex.split(argument)]
    return argument.split("=", 1)


def _read_word(command: _Command, before: str, word: str) -> None:
    if "\0" in word:
        return
    path = command.folder / _OBJECT_NAME.sub("", word)
    is_launchers = not command.has_reached_server
    if is_launchers and Path(before).name == "node" and os.path.isfile(f"{path}.js"):  # noqa: PTH113
        path = Path(f"{path}.js")
    if is_launchers and before in (*_FOLDER_OPTIONS, "cd"):
        command.folder = path
        command.projects.append(path)
    elif is_launchers and before in _PROJECT_OPTIONS:
        command.projects.append(path)
    elif before == "-m" and word.partition(".")[0].isidentifier():
        command.modules.add(word.partition(".")[0])
        command.has_reached_server = True
    elif not is_launchers and _DATA_OPTION.fullmatch(before):
        return
    elif _SCRIPT_SUFFIX.fullmatch(path.suffix):
        is_value = command.has_reached_server and before.startswith("-")
        (command.inputs if is_value else command.scripts).append(path)
        command.has_reached_server = True
    elif _is_settings(path, before):
        command.inputs.append(path)
    elif is_launchers and not path.suffix and os.path.isfile(path):  # noqa: PTH113
        if _INTERPRETER.fullmatch(Path(before).name) or _read_first_line(path).startswith(b"#!"):
            command.scripts.append(path)
            command.has_reached_server = True
        elif not before.startswith("-"):
            command.bare_files.append(path)
    elif is_launchers:
        _read_program(command, word)


def _read_program(command: _Command, program: str) -> None:
    """A project's own console script stands for the module that its pyproject.toml names."""
    for project in command.projects:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            document = tomllib.loads((project / "pyproject.toml").read_text("utf-8-sig"))
            target = document["project"]["scripts"][Path(program).name]
            command.modules.update(re.findall(r"\w+", target)[:1])
            command.has_reached_server = True


def _is_settings(path: Path, before: str) -> bool:
    if _DATA_OPTION.fullmatch(before):
        return False
    if path.suffix in (".json", ".jsonc"):
        option = before if before.startswith("-") else ""
        return _SETTINGS_WORD.search(f"{option} {path.name}") is not None
    return _SETTINGS_SUFFIX.fullmatch(path.suffix) is not None


def _read_first_line(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as opened:
        return opened.readline(200)
    return b""
