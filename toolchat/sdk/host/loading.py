"""Imports a plugin by its path, under a private name that cannot clash with a standard module."""

import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from toolchat.sdk.api import DECLARATION_ATTRIBUTE

PACKAGE_PREFIX = "_toolchat_plugins_"


class _SourceOnlyLoader(SourceFileLoader):
    """Never uses cached bytecode, which misses two saves in one second and was never trusted."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _PluginFinder:
    """Gives plugins, and the siblings that they import, the source-only loader."""

    def find_spec(
        self,
        name: str,
        path: Sequence[str] | None,
        target: ModuleType | None = None,
    ) -> ModuleSpec | None:
        if not name.startswith(PACKAGE_PREFIX):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnlyLoader(name, spec.origin)
        return spec


class PluginImporter:
    """Makes each plugin folder a package, so that a plugin can import its siblings."""

    def __init__(self) -> None:
        self._packages: dict[Path, str] = {}
        sys.meta_path.insert(0, _PluginFinder())

    def import_plugin(self, path: Path) -> ModuleType:
        folder = path.parent
        if folder not in self._packages:
            package = ModuleType(f"{PACKAGE_PREFIX}{len(self._packages)}")
            package.__path__ = [str(folder)]
            sys.modules[package.__name__] = package
            self._packages[folder] = package.__name__
        return importlib.import_module(f"{self._packages[folder]}.{path.stem}")


def find_tool_functions(module: ModuleType, plugin_name: str) -> dict[str, Callable[..., Any]]:
    """Find the public functions that `@tool` has marked, by the names that the module gives."""
    functions: dict[str, Callable[..., Any]] = {}
    for name, value in list(vars(module).items()):
        is_tool = inspect.isfunction(value) and hasattr(value, DECLARATION_ATTRIBUTE)
        if is_tool and not name.startswith("_") and not _is_borrowed(value, plugin_name):
            functions[name] = value
    return functions


def _is_borrowed(function: Callable[..., Any], plugin_name: str) -> bool:
    """Tell whether a function is another plugin's tool, which was imported to be called."""
    package, _, within_package = function.__module__.partition(".")
    if not package.startswith(PACKAGE_PREFIX):
        return False
    owner = within_package.partition(".")[0]
    return owner != plugin_name and not owner.startswith("_")
