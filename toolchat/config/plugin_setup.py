"""Which plugins the user has asked for, and what they run in."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_FILE_WITH_MORE = re.compile(r"(?P<file>.+\.py)(@(?P<namespace>[^:]+))?(:(?P<functions>.*))?")


@dataclass(frozen=True)
class ToolSource:
    """A folder of plugins, one plugin, or a file of declared tools."""

    path: Path
    functions: tuple[str, ...] = ()
    """Just these functions of the file are tools, whether `@tool` has marked them or not."""
    needs_trust: bool = False
    """The project's config has named it, so it loads only while the project is trusted."""
    namespace: str = ""
    """The file's tools go under this name, in place of the file's."""

    @classmethod
    def parse(cls, written: Path, *, needs_trust: bool = False) -> "ToolSource":
        """Read `FOLDER` or `FILE.py`, which `@NAMESPACE` and `:NAME,NAME` may follow."""
        parts = _FILE_WITH_MORE.fullmatch(written.name)
        if parts is None:
            return cls(written, needs_trust=needs_trust)
        names = map(str.strip, (parts["functions"] or "").split(","))
        functions = tuple(dict.fromkeys(filter(None, names)))
        namespace = parts["namespace"] or ""
        return cls(written.with_name(parts["file"]), functions, needs_trust, namespace)

    @property
    def is_declared(self) -> bool:
        """It is a JSON file of definitions with no code. This blocks on the disk."""
        return self.path.suffix.lower() == ".json" and not os.path.isdir(self.path)  # noqa: PTH112

    @property
    def written(self) -> Path:
        """`parse` reads this back."""
        name = self.path.name
        if self.namespace:
            name += f"@{self.namespace}"
        if self.functions:
            name += f":{','.join(self.functions)}"
        return self.path.parent / name


@dataclass(frozen=True, kw_only=True)
class PluginSetup:
    """The paths are absolute, and none of them has to exist."""

    sources: tuple[ToolSource, ...] = ()
    """A later one wins a clash of names."""
    python: Path | None = None
    """This is an interpreter or its environment. A link is not followed, since that leaves it."""
    env_file: Path | None = None
