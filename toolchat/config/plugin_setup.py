"""Which plugins the user has asked for, and what they run in."""

from dataclasses import dataclass
from pathlib import Path

_MODULE_SUFFIX = ".py"


@dataclass(frozen=True)
class ToolSource:
    """A folder of plugins, or one file."""

    path: Path
    functions: tuple[str, ...] = ()
    """Just these functions of the file are tools, whether `@tool` has marked them or not."""
    needs_trust: bool = False
    """The project's config has named it, so it loads only while the project is trusted."""

    @classmethod
    def parse(cls, written: Path, *, needs_trust: bool = False) -> "ToolSource":
        """Read `FOLDER`, `FILE.py` or `FILE.py:NAME,NAME`."""
        stem, separator, names = written.name.rpartition(f"{_MODULE_SUFFIX}:")
        if not separator:
            return cls(written, needs_trust=needs_trust)
        functions = dict.fromkeys(filter(None, map(str.strip, names.split(","))))
        return cls(written.with_name(stem + _MODULE_SUFFIX), tuple(functions), needs_trust)

    @property
    def written(self) -> Path:
        """`parse` reads this back."""
        if not self.functions:
            return self.path
        return self.path.with_name(f"{self.path.name}:{','.join(self.functions)}")


@dataclass(frozen=True, kw_only=True)
class PluginSetup:
    """The paths are absolute, and none of them has to exist."""

    sources: tuple[ToolSource, ...] = ()
    """A later one wins a clash of names."""
    python: Path | None = None
    """This is an interpreter or its environment. A link is not followed, since that leaves it."""
    env_file: Path | None = None
