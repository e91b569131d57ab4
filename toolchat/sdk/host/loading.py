"""Imports a plugin by its path, under a private name that cannot clash with a standard module."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from toolchat.sdk.protocol import Load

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

    def import_plugin(self, request: Load) -> ModuleType:
        path = Path(request.path)
        folder = path.parent
        if folder not in self._packages:
            package = ModuleType(f"{PACKAGE_PREFIX}{len(self._packages)}")
            package.__path__ = [str(folder)]
            sys.modules[package.__name__] = package
            self._packages[folder] = package.__name__
        return importlib.import_module(f"{self._packages[folder]}.{path.stem}")
