"""Finds plugins on disk. Everything here that reads the disk blocks."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Two underscores stand for the dot in a tool's flat name, so a namespace cannot hold or form them.
_NAMESPACE_NAME = re.compile(r"[A-Za-z](?!.*__)[A-Za-z0-9_-]*(?<!_)")


def is_namespace_name(name: str) -> bool:
    return _NAMESPACE_NAME.fullmatch(name) is not None


@dataclass(frozen=True)
class PluginFolder:
    """A folder in which each module or package is a plugin. It does not have to exist."""

    path: Path
    shipped: bool = False
    is_trusted: Callable[[], bool] | None = None
    """This is asked, in a thread, before each import: a host that restarts reads the files again.

    A folder without it is always trusted.
    """

    def may_import(self) -> bool:
        return self.is_trusted is None or self.is_trusted()

    def find_plugins(self) -> list["Plugin"]:
        """List the plugins by name. A folder that is not trusted has none."""
        if not self.path.is_dir() or not self.may_import():
            return []
        paths = filter(_is_plugin, sorted(self.path.iterdir()))
        return [Plugin(path, self) for path in paths]


def _is_plugin(path: Path) -> bool:
    if path.name.startswith(("_", ".")):
        return False
    return _is_module(path) or (path / "__init__.py").is_file()


def _is_module(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()


@dataclass(frozen=True)
class FileStamp:
    """Enough of a file's status to notice that it was saved."""

    path: Path
    modified_ns: int
    size: int


@dataclass(frozen=True)
class Plugin:
    """One module or package of tools."""

    path: Path
    folder: PluginFolder

    @property
    def name(self) -> str:
        return self.path.stem

    def stamp_files(self) -> list[FileStamp]:
        """Stamp the plugin's own source files, and the private siblings that it may import."""
        private_siblings = sorted(self.folder.path.glob("_*"))
        stamps = []
        for place in (self.path, *private_siblings):
            candidates = [place, *sorted(place.rglob("*.py"))]
            for file in filter(_is_module, candidates):
                status = file.stat()
                stamps.append(FileStamp(file, status.st_mtime_ns, status.st_size))
        return stamps
