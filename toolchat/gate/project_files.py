"""Lists the files that trust covers: all of `.toolchat/`, and the code that its config names."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchat.config.plugin_setup import PluginSetup
from toolchat.core.errors import ToolchatError
from toolchat.util.file_cache import FileCache
from toolchat.util.folders import PROJECT_CONFIG, PROJECT_FOLDER

MAX_PROJECT_FILES = 2000
MAX_PROJECT_BYTES = 20_000_000
MAX_TOOL_FOLDERS = 10_000

_BYTECODE_FOLDER = "__pycache__"  # A host never loads what is in it.
_INIT_FILE = "__init__.py"
_COMPILED = re.compile(r".*\.(pyc|so|pyd|dylib|dll|exe|jar|wasm|pyz)", re.DOTALL | re.IGNORECASE)
_SCRIPT = re.compile(
    r".*\.(pyw?|[cm]?[jt]s|sh|bash|zsh|ps1|bat|cmd|rb|php|pl|lua)", re.DOTALL | re.IGNORECASE
)
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def is_script(path: Path) -> bool:
    return _SCRIPT.fullmatch(path.name) is not None


def is_compiled(path: Path) -> bool:
    return _COMPILED.fullmatch(path.name) is not None


@dataclass(frozen=True)
class _Listing:
    """The entries of one folder that can be code or lead to some."""

    paths: list[Path]
    is_environment: bool


class FileLister:
    """Finds files through links, as Python would import them. It blocks on the disk."""

    def __init__(self, workspace: Path, clock: Callable[[], float]) -> None:
        self._workspace = workspace
        self._root = workspace / PROJECT_FOLDER
        # A folder of tools may also hold a great many data files.
        self._listings = FileCache(_list_folder, clock)

    def list_files(self, setup: PluginSetup) -> dict[str, Path]:
        """Give each file under its path from `.toolchat/`, or raise ToolchatError past a limit."""
        files = {}
        total_bytes = 0
        for name, path in self._find_files(setup):
            if name not in files and not is_compiled(path):
                total_bytes += path.stat().st_size
            files[name] = path
            if len(files) > MAX_PROJECT_FILES or total_bytes > MAX_PROJECT_BYTES:
                raise _past_limit(path.parent)
        return files

    def _find_files(self, setup: PluginSetup) -> Iterator[tuple[str, Path]]:
        for path in self._walk_project_folder():
            if not self._is_only_env_file(path, setup):
                yield path.relative_to(self._root).as_posix(), path
        for source in setup.sources:
            for path in self._find_code(source.path):
                if not path.is_relative_to(self._root) or _BYTECODE_FOLDER in path.parts:
                    yield self._name_tool_file(path), path

    def _walk_project_folder(self) -> Iterator[Path]:
        walk = os.walk(self._root, followlinks=True)
        for folders_seen, (folder, subfolders, names) in enumerate(walk):
            if folders_seen > MAX_PROJECT_FILES:  # Links can make a loop of folders.
                raise _past_limit(self._root)
            if _BYTECODE_FOLDER in subfolders:
                subfolders.remove(_BYTECODE_FOLDER)
            yield from filter(Path.is_file, (Path(folder, name) for name in names))

    def _is_only_env_file(self, path: Path, setup: PluginSetup) -> bool:
        """A config must not take code, or itself, out of the review by calling it the env file."""
        if path != setup.env_file or path == self._workspace / PROJECT_CONFIG:
            return False
        return not is_script(path) and not is_compiled(path)

    def _find_code(self, source: Path) -> Iterator[Path]:
        if source.name == _INIT_FILE:
            source = source.parent
        if os.path.isdir(source):  # noqa: PTH112  Path's own methods raise for some names.
            yield from self._walk_tool_folder(source)
        elif source.suffix.lower() in (".py", ".json") and os.path.isfile(source):  # noqa: PTH113
            yield source

    def _walk_tool_folder(self, top: Path) -> Iterator[Path]:
        pending: list[tuple[Path, tuple[tuple[int, int], ...]]] = [(top, ())]
        for folders_seen, (folder, above) in enumerate(pending):
            if folders_seen > MAX_TOOL_FOLDERS:
                raise ToolchatError(
                    f"{top} has more than {MAX_TOOL_FOLDERS:,} folders, so it cannot be reviewed "
                    f"or trusted. Name the tools' own folder or files in {PROJECT_CONFIG}."
                )
            status = folder.stat()
            identity = (status.st_dev, status.st_ino)
            if identity in above:  # A link leads back up.
                continue
            for path in self._listings.get(folder).paths:
                if not os.path.isdir(path):  # noqa: PTH112
                    if _is_code(path):
                        yield path
                elif self._may_hold_code(path):
                    pending.append((path, (*above, identity)))

    def _may_hold_code(self, folder: Path) -> bool:
        """Leave out hidden folders, installed libraries, and those such as `2024-01`."""
        name = folder.name
        if name.startswith(".") or name == _BYTECODE_FOLDER:
            return False
        if os.path.isfile(folder / _INIT_FILE):  # noqa: PTH113  It is a plugin by any name.
            return True
        if name == "node_modules" or not name[0].isidentifier() or not os.access(folder, os.R_OK):
            return False
        return not self._listings.get(folder).is_environment

    def _name_tool_file(self, path: Path) -> str:
        """A link out of the workspace is named with its target, which is then trusted too."""
        name = str(path)
        if path.is_relative_to(self._workspace):
            name = f"../{path.relative_to(self._workspace).as_posix()}"
        target = Path(os.path.realpath(path))
        if target != path and not target.is_relative_to(self._workspace):
            return f"{name} -> {target}"
        return name


def _list_folder(folder: Path) -> _Listing:
    with os.scandir(folder) as scan:
        entries = list(scan)
    # What a link leads to can change while its folder does not.
    paths = [
        Path(entry.path)
        for entry in entries
        if entry.is_symlink() or entry.is_dir() or _is_code(Path(entry.path))
    ]
    return _Listing(paths, any(entry.name in _ENVIRONMENT_MARKERS for entry in entries))


def _is_code(path: Path) -> bool:
    is_program = "." not in path.name and os.access(path, os.X_OK)
    return (is_script(path) or is_compiled(path) or is_program) and os.path.isfile(path)  # noqa: PTH113


def _past_limit(place: Path) -> ToolchatError:
    return ToolchatError(
        f"With {place}, the project is past the limit of {MAX_PROJECT_FILES:,} files or "
        f"{MAX_PROJECT_BYTES // 10**6} MB, so it cannot be reviewed or trusted."
    )
