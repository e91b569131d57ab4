"""Adapts a module once a plugin imports it, so that a plugin that does not pays nothing."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from toolchat.sdk.host.imports import is_own_code


def after_import(name: str, adapt: Callable[[], None]) -> None:
    """Call `adapt` when a module of the standard library has run, or now if it already has."""
    if name in sys.modules:
        adapt()
    else:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(name, adapt))


class _Finder:
    def __init__(self, name: str, adapt: Callable[[], None]) -> None:
        self._name = name
        self._adapt = adapt

    def find_spec(
        self,
        name: str,
        path: Sequence[str] | None,
        target: ModuleType | None = None,
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._adapt)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, adapt: Callable[[], None]) -> None:
        super().__init__(name, path)
        self._adapt = adapt

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if not is_own_code(self.path):  # A project may have a module of the same name.
            self._adapt()
