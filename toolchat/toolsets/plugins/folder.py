"""Finds plugins on disk. Everything here that reads the disk blocks."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from toolchat.config.plugin_setup import ToolSource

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

    only_file: str = ""
    """If the user has named one file, it is the only plugin, and the folder is any of theirs."""
    functions: tuple[str, ...] = ()
    """Just these functions of that file are tools."""
    namespace: str = ""
    """The user has given that file's tools this name."""

    @classmethod
    def of_source(cls, source: ToolSource, is_trusted: Callable[[], bool] | None) -> "PluginFolder":
        path = source.path
        if path.suffix != ".py" or path.is_dir():
            return cls(path, is_trusted=is_trusted)
        if path.name == "__init__.py":
            path = path.parent
        return cls(
            path.parent,
            is_trusted=is_trusted,
            only_file=path.name,
            functions=source.functions,
            namespace=source.namespace,
        )

    @property
    def place(self) -> Path:
        """This is the folder, or its only plugin."""
        return self.path / self.only_file

    def may_import(self) -> bool:
        return self.is_trusted is None or self.is_trusted()

    def find_plugins(self) -> list["Plugin"]:
        """List the plugins by name. A folder that is not trusted has none."""
        if not self.path.is_dir() or not self.may_import():
            return []
        if self.only_file:
            return [Plugin(self.place, self)] if self.place.exists() else []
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
    rival: Path | None = None
    """The user has named this file too, and both would have the same namespace."""

    @property
    def name(self) -> str:
        return self.folder.namespace or self.path.stem

    def stamp_files(self) -> list[FileStamp]:
        """Stamp the plugin's own source files, and the private siblings that it may import."""
        private_siblings = [] if self.folder.only_file else sorted(self.folder.path.glob("_*"))
        stamps = []
        for place in (self.path, *private_siblings):
            candidates = [place, *sorted(place.rglob("*.py"))]
            for file in filter(_is_module, candidates):
                status = file.stat()
                stamps.append(FileStamp(file, status.st_mtime_ns, status.st_size))
        return stamps
