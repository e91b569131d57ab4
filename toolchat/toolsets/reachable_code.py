"""Finds the places in a workspace from which a plugin or a server would run code.

Everything here blocks on the disk.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from toolchat.util.file_cache import FileCache

_INIT_FILE = "__init__.py"
_IMPORT = re.compile(
    rb"^[ \t]*(?:from[ \t]+\.*(\w+)|(?:from[ \t]+\.+[ \t]+)?import[ \t]+([\w., \t]+))", re.MULTILINE
)
_RELATIVE_IMPORT = re.compile(
    rb"""\b(?:from|import|require)[ \t(]{0,8}["'](\.\.?/[^"'\n\0]+)["']"""
)
_JS_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
# If an environment was made in the workspace itself, only these parts of it are code.
_ENVIRONMENT_PARTS = ("pyvenv.cfg", "bin", "lib", "lib64", "Scripts", "Lib")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta", "lib/python3*")


class ModuleTracer:
    """Follows import statements, since one inside a function runs only when a tool is called."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._imported_names = FileCache(_read_imported_names)

    def trace(self, files: Iterable[Path], roots: Iterable[Path], names: set[str]) -> set[Path]:
        """List these modules, those with these names in these roots, and all that they import.

        A package counts whole. A name counts even where it has no file, since one could be written.
        """
        roots = {root for root in map(_resolve, roots) if root.is_relative_to(self._workspace)}
        places: set[Path] = set()
        seen_names: set[str] = set()
        find_package = cache(self._find_package)
        found = {find_package(file.parent) or file for file in map(_resolve, files)}
        while found or names:
            for root in roots:
                found.update(self._list_candidates(root, names, places))
            seen_names |= names
            names = self._list_imports(found - places) - seen_names
            places |= found
            found = set()
        return places

    def _list_candidates(self, root: Path, names: set[str], places: set[Path]) -> Iterator[Path]:
        """Yield what exists under these names, and add to `places` what does not."""
        entries = set()
        with suppress(OSError):
            entries = {entry.name for entry in root.iterdir()}
        for name in names:
            if f"{name}.py" in entries:
                yield _resolve(root / f"{name}.py")
            else:
                places.add(root / f"{name}.py")
            # A folder without a module in it is not yet a package, whatever its name.
            if name in entries and any(walk_modules(root / name)):
                yield _resolve(root / name)
            else:
                places.add(root / name / _INIT_FILE)

    def _find_package(self, start: Path) -> Path | None:
        """Return the outermost package that a folder is in, short of the workspace itself."""
        package = None
        for folder in (start, *start.parents):
            if self._workspace not in folder.parents or not (folder / _INIT_FILE).is_file():
                break
            package = folder
        return package

    def _list_imports(self, places: Iterable[Path]) -> set[str]:
        names: set[str] = set()
        for place in places:
            for file in walk_modules(place):
                with suppress(OSError):
                    names |= self._imported_names.get(file)
        return names


class ScriptTracer:
    """Follows the relative imports of JavaScript and TypeScript, short of installed packages."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._relative_imports = FileCache(_read_relative_imports)

    def trace(self, files: Iterable[Path]) -> set[Path]:
        """An import that finds no file counts by each name that one could be written under."""
        found: set[Path] = set()
        missing: set[Path] = set()
        pending = list(files)
        while pending:
            file = _resolve(pending.pop())
            if file in found or not self._may_be_own_script(file) or not _is_file(file):
                continue
            found.add(file)
            with suppress(OSError):
                for name in self._relative_imports.get(file):
                    spellings = _list_spellings(file.parent / name)
                    pending += spellings
                    if not any(map(_is_file, [file.parent / name, *spellings])):
                        missing.update(filter(self._may_be_own_script, map(_resolve, spellings)))
        return found | missing

    def _may_be_own_script(self, file: Path) -> bool:
        if file.suffix not in _JS_SUFFIXES or not file.is_relative_to(self._workspace):
            return False
        return "node_modules" not in file.parts


def list_environment(python: Path, workspace: Path) -> list[Path]:
    """List an interpreter and the environment around it, without running it."""
    if python.is_dir():
        places = []
        prefixes = [python]
    else:
        places = [python]
        # A virtual environment's interpreter is a link into another environment.
        candidates = [program.parent.parent for program in (python, _resolve(python))]
        prefixes = list(filter(_is_environment, candidates))
    for prefix in map(_resolve, prefixes):
        if prefix == workspace:
            places += [prefix / name for name in _ENVIRONMENT_PARTS]
        elif not workspace.is_relative_to(prefix):
            places.append(prefix)
    return places


def _is_environment(folder: Path) -> bool:
    return any(any(folder.glob(marker)) for marker in _ENVIRONMENT_MARKERS)


def walk_modules(place: Path) -> Iterator[Path]:
    """Yield the Python files of a module or a package."""
    if place.suffix == ".py" and _is_file(place):
        yield place
        return
    for folder, subfolders, names in os.walk(place):
        subfolders[:] = [name for name in subfolders if _may_be_package(name)]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _may_be_package(name: str) -> bool:
    return name.isidentifier() and name not in ("__pycache__", "node_modules")


def _read_imported_names(file: Path) -> set[str]:
    """Read the first name of each import. Parsing a whole project would take seconds."""
    names = set()
    for package, modules in _IMPORT.findall(file.read_bytes()):
        for module in (package or modules).decode().split(","):
            names.update(re.findall(r"\w+", module)[:1])
    return names


def _read_relative_imports(file: Path) -> set[str]:
    return set(map(os.fsdecode, _RELATIVE_IMPORT.findall(file.read_bytes())))


def _list_spellings(path: Path) -> list[Path]:
    """An import may leave out the suffix, and in TypeScript `a.js` stands for `a.ts`."""
    stem = str(path).removesuffix(path.suffix) if path.suffix in _JS_SUFFIXES else str(path)
    return [Path(start + suffix) for start in (stem, f"{stem}/index") for suffix in _JS_SUFFIXES]


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file can raise.)


def _resolve(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises for a loop of links.
