"""Imports a plugin by its path, with the folders that its own imports need."""

import importlib
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from toolchat.sdk.host.django_setup import import_with_django
from toolchat.sdk.host.imports import PACKAGE_PREFIX, ImportWatcher
from toolchat.sdk.protocol import Load

__all__ = ["PACKAGE_PREFIX", "PluginImporter"]

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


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
            import_module = self._import_alone if request.is_alone else self._import_from_folder
            return import_with_django(partial(import_module, path))
        finally:
            self._watcher.report_search_path()

    def _search_workspace(self) -> None:
        """These come last, so that no file of the workspace stands in for a library."""
        for folder in (self._workspace, self._workspace / "src"):
            if folder.is_dir() and str(folder) not in sys.path:
                sys.path.append(str(folder))

    def _import_alone(self, path: Path) -> ModuleType:
        """Give a module of a package its real name, so that the project shares this one copy."""
        top = path
        while _is_package(top.parent):
            top = top.parent
        if top == path and self._would_hide_package(path.parent):
            sys.path.append(str(path.parent))
        else:
            _search_before_libraries(top.parent)
        if _is_package(top) and _is_found_by_name(top):
            parts = path.relative_to(top.parent).with_suffix("").parts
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


def _is_found_by_name(package: Path) -> bool:
    """A standard module, or one that the host has imported, may have the package's name."""
    spec = find_spec(package.name)
    return spec is not None and spec.origin == str(package / "__init__.py")


def _search_before_libraries(folder: Path) -> None:
    """An installed copy of the project would be stale. The standard library still comes first."""
    others = [entry for entry in sys.path if entry != str(folder)]
    libraries = [index for index, each in enumerate(others) if str(each).endswith(_LIBRARY_FOLDERS)]
    others.insert(min(libraries, default=len(others)), str(folder))
    sys.path[:] = others
