"""The servers that the `--mcp` options give. Everything here blocks on the disk."""

from collections.abc import Sequence
from pathlib import Path

from toolchat.config.mcp.entry import COMMAND_LINE, Entries, Entry, Origin
from toolchat.config.mcp.files import parse_mcp_file, read_mcp_text
from toolchat.config.mcp.inline import InlineServer
from toolchat.config.schema import UnusableServer
from toolchat.core.errors import ConfigError
from toolchat.util.file_cache import FileCache


class GivenServers:
    """Creating it raises ConfigError for a file that cannot be read. Later, that is a warning."""

    def __init__(self, given: Sequence[Path | InlineServer], folder: Path, home: Path) -> None:
        self.paths = [each for each in given if isinstance(each, Path)]
        self._given = given
        self._folder = folder
        self._home = home
        self._cache = FileCache(self._read_file)
        self._last_read = {path: self._read_file(path) for path in self.paths}

    def read(self, warnings: list[str]) -> Entries:
        """The last option that has a name wins."""
        entries: Entries = {}
        for each in self._given:
            if isinstance(each, Path):
                entries |= self._read_again(each, warnings)
            else:
                entries[each.name] = self._read_inline(each)
        return entries

    def _read_inline(self, given: InlineServer) -> Entry:
        folder = self._folder
        origin = Origin(label="--mcp", folder=folder, project=folder, syntax=COMMAND_LINE)
        try:
            return Entry(given.read_target(), origin)
        except ValueError as error:  # A stored one may be damaged.
            return Entry(UnusableServer(origin=origin.label, problem=str(error)), origin)

    def _read_again(self, path: Path, warnings: list[str]) -> Entries:
        try:
            self._last_read[path] = self._cache.get(path)
        except ConfigError as error:
            warnings.append(f"{error} Its servers stay as they were.")
        except OSError as error:
            warnings.append(f"{path} cannot be read: {error.strerror}. Its servers stay.")
        return self._last_read[path]

    def _read_file(self, path: Path) -> Entries:
        return parse_mcp_file(path, read_mcp_text(path), self._folder, self._home)
