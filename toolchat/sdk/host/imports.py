"""Tells toolchat which of the user's own modules a host imports, and runs them from source."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from toolchat.sdk.protocol import Imported

# Plugin folders are packages with names that start so.
PACKAGE_PREFIX = "_toolchat_plugins_"

_LIBRARY_FOLDER_NAMES = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = Path(os.__file__).parent
_TOOLCHAT = Path(__file__).parents[2]
# Python looks for these as it starts, and keeps no trace if they are missing.
_STARTUP_MODULES = ("sitecustomize", "usercustomize")

Report = Callable[[Imported], None]


@cache
def is_own_code(absolute_path: str) -> bool:
    """Tell whether a file or a folder is the user's, and not Python's, a library's or ours."""
    path = Path(absolute_path)
    if _LIBRARY_FOLDER_NAMES.intersection(path.parts) or path.suffix == ".zip":
        return False
    return not (path.is_relative_to(_STANDARD_LIBRARY) or path.is_relative_to(_TOOLCHAT))


class ImportWatcher:
    """The first finder of every import. It leaves the finding to the others."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported_roots: list[str] = []
        # Python may have looked for these in the user's folders too, as through PYTHONPATH.
        self._unreported_names = {name.partition(".")[0] for name in sys.modules}
        self._unreported_names.update(_STARTUP_MODULES)

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        # Every road to a source file ends here, also a load by path or through another finder.
        get_cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            if fullname.startswith(PACKAGE_PREFIX) or is_own_code(_to_absolute(loader.path)):
                return self._compile(loader)
            return get_cached_code(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def find_spec(
        self,
        name: str,
        path: Sequence[str] | None,
        target: ModuleType | None = None,
    ) -> ModuleSpec | None:
        if path is None:
            self._unreported_names.add(name)
        self.report_search_path()

        spec = self._ask_other_finders(name, path, target)
        if spec is None:
            self._report_missing(name, sys.path if path is None else path)
        return spec

    def report_search_path(self) -> None:
        """Report the user's folders on `sys.path`, and the names that were looked for in them."""
        roots = list(filter(is_own_code, _list_folders(sys.path)))
        if roots and (self._unreported_names or roots != self._reported_roots):
            names = self._unreported_names
            self._unreported_names = set()
            self._reported_roots = roots
            self._report(Imported(roots=roots, names=sorted(names)))

    def _compile(self, loader: SourceFileLoader) -> CodeType:
        """Cached bytecode misses two saves in one second, and was never trusted."""
        source = loader.get_data(loader.path)
        sha256 = hashlib.sha256(source).hexdigest()
        # This comes first, so that mending a syntax error reloads the plugin.
        self._report(Imported(file=_to_absolute(loader.path), sha256=sha256))
        return loader.source_to_code(source, loader.path)

    def _ask_other_finders(
        self,
        name: str,
        path: Sequence[str] | None,
        target: ModuleType | None,
    ) -> ModuleSpec | None:
        position = sys.meta_path.index(self)
        for finder in sys.meta_path[position + 1 :]:
            if hasattr(finder, "find_spec"):  # Before Python 3.12, a finder can do without it.
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return spec
        return None

    def _report_missing(self, name: str, folders: Sequence[str]) -> None:
        stem = name.rpartition(".")[2]
        places = [
            Path(folder, file_name)
            for folder in _list_folders(folders)
            for file_name in (stem, f"{stem}.py")
        ]
        self._report(Imported(missing=[str(each) for each in places if not os.path.lexists(each)]))


def _list_folders(search_path: Sequence[object]) -> list[str]:
    # The import system ignores an entry of another type.
    return [_to_absolute(entry) for entry in search_path if isinstance(entry, str)]


def _to_absolute(path: str) -> str:
    return os.path.abspath(path)  # noqa: PTH100 (This runs for every import, and Path is slow.)
