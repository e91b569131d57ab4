"""Imports a plugin by its path, under a private name that cannot clash with a standard module."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

PACKAGE_PREFIX = "_toolchat_plugins_"
_packages: dict[Path, str] = {}


class _SourceOnlyLoader(SourceFileLoader):
    """Cached bytecode misses two saves in one second, and is not what the user read and trusted."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PACKAGE_PREFIX) else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnlyLoader(name, spec.origin)
        return spec


def import_plugin(path: Path) -> ModuleType:
    if not _packages:
        sys.meta_path.insert(0, _Finder())
    package = _packages.setdefault(path.parent, f"{PACKAGE_PREFIX}{len(_packages)}")
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(path.parent)]
    return importlib.import_module(f"{package}.{path.stem}")
