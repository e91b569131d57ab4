"""Imports a plugin by its path, with the folders that its own imports need."""

import importlib
import re
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from toolchat.sdk.host.django_setup import import_with_django, set_django_up
from toolchat.sdk.host.imports import PACKAGE_PREFIX, ImportWatcher
from toolchat.sdk.messages import Load

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
# This finds the first name of each import, or the dot of a relative one.
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\.|\w+)", re.MULTILINE)


class PluginImporter:
    """Makes each plugin folder a package, under a name that cannot clash with a standard module."""

    def __init__(self, workspace: Path, watcher: ImportWatcher, *, is_users_python: bool) -> None:
        self._workspace = workspace
        self._watcher = watcher
        self._is_users_python = is_users_python
        self._packages: dict[Path, str] = {}

    def import_plugin(self, request: Load) -> ModuleType:
        path = Path(request.path)
        # Only a user who runs code from the workspace has chosen to trust what else is in it.
        if (request.is_alone or self._is_users_python) and path.is_relative_to(self._workspace):
            self._search_workspace()
        try:
            if not request.is_alone:
                return import_with_django(partial(self._import_from_folder, path))
            module = import_with_django(partial(self._import_alone, path))
            set_django_up()
            return module
        finally:
            self._watcher.report_search_path()

    def _search_workspace(self) -> None:
        """These come last, so that no file of the workspace stands in for a library."""
        for folder in (self._workspace, self._workspace / "src"):
            if folder.is_dir() and str(folder) not in sys.path:
                sys.path.append(str(folder))

    def _import_alone(self, path: Path) -> ModuleType:
        """Give a module its real name, so that the project shares this one copy."""
        if path.is_file() and not _is_package(path.parent):
            return self._import_script(path)
        top = path
        while _is_package(top.parent):
            top = top.parent
        _search_before_libraries(top.parent)
        return self._import_by_name(path, top)

    def _import_script(self, path: Path) -> ModuleType:
        imported = set(_IMPORT.findall(path.read_text(errors="replace", encoding="utf-8-sig")))
        if path.stem in imported or self._would_hide_package(path.parent):
            sys.path.append(str(path.parent))
        else:
            _search_before_libraries(path.parent)

        # Folders without an `__init__.py` are packages too, if its imports treat them so.
        top = self._find_top_folder(path)
        if top is not None and imported & {".", top.name}:
            return self._import_by_name(path, top)
        if "." in imported:
            return self._import_from_folder(path)
        return self._import_by_name(path, path)

    def _find_top_folder(self, path: Path) -> Path | None:
        roots = (self._workspace / "src", self._workspace)
        tops = [folder for folder in path.parents if folder.parent in roots]
        return tops[0] if tops else None

    def _import_by_name(self, path: Path, top: Path) -> ModuleType:
        """`top` is the module's outermost package, or else the module itself."""
        parts = path.relative_to(top.parent).with_suffix("").parts
        if all(map(str.isidentifier, parts)) and _is_found_by_name(top):
            return importlib.import_module(".".join(parts))
        return self._import_from_folder(path)

    def _would_hide_package(self, folder: Path) -> bool:
        """A plugin is often named after the package that it wraps, as `tools/crm.py` for `crm/`."""
        roots = {self._workspace, self._workspace / "src"} - {folder}
        return any(_is_package(root / file.stem) for root in roots for file in folder.glob("*.py"))

    def _import_from_folder(self, path: Path) -> ModuleType:
        folder = path.parent
        if folder not in self._packages:
            package = ModuleType(f"{PACKAGE_PREFIX}{len(self._packages)}")
            package.__path__ = [str(folder)]
            sys.modules[package.__name__] = package
            self._packages[folder] = package.__name__
        return importlib.import_module(f"{self._packages[folder]}.{path.stem}")


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and (folder / "__init__.py").is_file()


def _is_found_by_name(top: Path) -> bool:
    """A standard module, or one that the host has imported, may have the same name."""
    spec = None if top.stem == "__main__" else find_spec(top.stem)
    return spec is not None and str(top) in [spec.origin, *(spec.submodule_search_locations or [])]


def _search_before_libraries(folder: Path) -> None:
    """An installed copy of the project would be stale. The standard library still comes first."""
    others = [entry for entry in sys.path if entry != str(folder)]
    libraries = [index for index, each in enumerate(others) if str(each).endswith(_LIBRARY_FOLDERS)]
    others.insert(min(libraries, default=len(others)), str(folder))
    sys.path[:] = others
