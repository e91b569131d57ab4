"""Whether the user trusts the MCP files that a workspace keeps for other programs.

This is apart from the trust in `.toolchat/`, so that neither gives or ends the other.
"""

import hashlib
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from toolchat.config.mcp.entry import Entries, Entry
from toolchat.config.mcp.files import NoServersError, parse_mcp_file, read_mcp_text
from toolchat.core.errors import ToolchatError
from toolchat.gate.state_file import StateFile
from toolchat.util.file_cache import FileCache
from toolchat.util.folders import Folders

# An earlier file wins a clash of names.
WORKSPACE_FILES = (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".codex/config.toml")


@dataclass(frozen=True)
class McpFile:
    """One of the workspace's files, at one moment."""

    name: str
    sha256: str
    entries: Entries = field(repr=False)
    """These come from the very text that was hashed. A file that cannot be read has none."""
    state: Literal["new", "changed", "trusted"]
    trusted_digests: dict[str, str]
    """These are the digests of the entries that it had when it was last trusted."""
    is_declined: bool
    """The user has reviewed this very text and said no, so it is not offered again."""

    @property
    def digests(self) -> dict[str, str]:
        return {name: _digest_entry(entry) for name, entry in self.entries.items()}


def merge_trusted(files: list[McpFile]) -> Entries:
    """A file that has changed keeps its names, or a save would start another file's server."""
    entries: Entries = {}
    for file in reversed(files):
        if file.state == "trusted":
            entries |= file.entries
        else:
            entries = {name: entries[name] for name in entries if name not in file.trusted_digests}
    return entries


class McpTrust:
    """Trust is given to a file's exact text. Every method blocks on the disk."""

    def __init__(self, workspace: Path, folders: Folders) -> None:
        self._workspace = workspace
        self._home = folders.home
        self._record = StateFile("mcp-trust", workspace, folders)
        self._declined = StateFile("mcp-declined", workspace, folders)
        self._cache = FileCache(self._read_file)

    @property
    def watched_paths(self) -> list[Path]:
        return [self._record.path, *(self._workspace / name for name in WORKSPACE_FILES)]

    def read_files(self, warnings: list[str]) -> list[McpFile]:
        """List the files that may have a server to start, and warn of those that cannot be read."""
        files = []
        for name in WORKSPACE_FILES:
            path = self._workspace / name
            if not os.path.exists(path):  # noqa: PTH110  Path.exists raises in a closed folder.
                continue
            try:
                sha256, entries = self._cache.get(path)
                if not all(entry.is_disabled for entry in entries.values()):
                    files.append(self._compare(name, sha256, entries))
            except (ToolchatError, OSError) as error:
                warnings.append(f"The servers of {name} are off. {error}")
                with suppress(ToolchatError):
                    files.append(self._compare(name, "", {}))
        return files

    def trust(self, reviewed: list[McpFile]) -> None:
        """Trust the files as they were shown, not as they may have become since."""
        _add_to_record(self._record, reviewed)

    def decline(self, reviewed: list[McpFile]) -> None:
        _add_to_record(self._declined, reviewed)

    def revoke(self) -> None:
        if self._record.path.exists():
            self._record.write({})

    def _compare(self, name: str, sha256: str, entries: Entries) -> McpFile:
        trusted, digests = _look_up(self._record, name)
        declined, _ = _look_up(self._declined, name)
        state: Literal["new", "changed", "trusted"] = "new"
        if trusted is not None:
            state = "trusted" if trusted == sha256 else "changed"
        return McpFile(name, sha256, entries, state, digests, is_declined=declined == sha256)

    def _read_file(self, path: Path) -> tuple[str, Entries]:
        text = read_mcp_text(path)
        sha256 = hashlib.sha256(text.encode()).hexdigest()
        if not text.strip():
            return sha256, {}
        try:
            return sha256, parse_mcp_file(path, text, self._workspace, self._home)
        except NoServersError:
            return sha256, {}


def _digest_entry(entry: Entry) -> str:
    written = ascii([asdict(entry.server), asdict(entry.references)])
    return hashlib.sha256(written.encode()).hexdigest()[:24]


def _look_up(record: StateFile, name: str) -> tuple[str | None, dict[str, str]]:
    """Return the hash of a file and the digests of its entries, as they were put on record."""

    def parse(document: Any) -> tuple[str, dict[str, str]] | None:
        stored = document[record.name].get(name)
        return None if stored is None else (stored["sha256"], dict(stored["servers"]))

    return record.read_as(parse) or (None, {})


def _add_to_record(record: StateFile, files: list[McpFile]) -> None:
    added = {file.name: {"sha256": file.sha256, "servers": file.digests} for file in files}
    if added:
        record.write((record.read() or {}) | added)
