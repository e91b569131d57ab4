"""Whether the user trusts a workspace's `.toolchat/`, and the tool files that its config names."""

import difflib
import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.config.plugin_setup import PluginSetup
from toolchat.config.project_setup import check_config, read_named_setup
from toolchat.core.errors import ToolchatError
from toolchat.gate.mcp_trust import McpTrust
from toolchat.gate.project_files import FileLister, is_compiled, is_script
from toolchat.gate.state_file import StateFile
from toolchat.sdk.paths import is_secret
from toolchat.util.environment import Environment
from toolchat.util.file_cache import FileCache
from toolchat.util.folders import PROJECT_CONFIG, PROJECT_FOLDER


@dataclass(frozen=True)
class ProjectFile:
    sha256: str
    text: str
    """The text is masked, and is kept only to show what has changed."""
    withheld: str = ""
    """This says why the file has no text here."""
    is_outside: bool = False
    """It is a tool file outside the workspace."""


# Each file is under its path from `.toolchat/`, or outside the workspace under its absolute one.
ProjectFiles = dict[str, ProjectFile]


@dataclass(frozen=True)
class TrustStatus:
    """How the project differs from what was trusted, at one moment."""

    changes: dict[str, str | None] = field(default_factory=dict)
    """These are the hashes of the files that differ, by their paths from the workspace."""
    was_given: bool = False
    """Some earlier state of the project has been trusted."""
    problem: str = ""
    """This says why the project cannot be compared with it."""

    @property
    def is_trusted(self) -> bool:
        return not self.changes and not self.problem

    @property
    def has_only_new_code(self) -> bool:
        """The config is still the one that the user has trusted."""
        return self.was_given and PROJECT_CONFIG not in self.changes


def label_file(name: str) -> str:
    """Turn a name in `ProjectFiles` into a path from the workspace."""
    if name.startswith("../") or Path(name).is_absolute():
        return name.removeprefix("../")
    return f"{PROJECT_FOLDER}/{name}"


class Trust:
    """Trust is given to exact contents, so any change ends it. Every method blocks on the disk."""

    def __init__(
        self,
        workspace: Path,
        environment: Environment,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.mcp = McpTrust(workspace, environment.folders)
        self._workspace = workspace
        self._environment = environment
        self._record = StateFile("trust", workspace, environment.folders)
        self._lister = FileLister(workspace, clock)
        # Trust is checked several times for each call, and both sides can be megabytes.
        self._file_hashes = FileCache(_hash_file, clock)
        self._trusted_hashes = FileCache(lambda _: _hashes(self._read_trusted()), clock)

    @property
    def watched_paths(self) -> list[Path]:
        """A change to one of these can end the trust, or give it from another terminal."""
        sources = [source.path for source in self.read_named_setup().sources]
        named = [path.parent if path.name == "__init__.py" else path for path in sources]
        return [self._workspace / PROJECT_FOLDER, self._record.path, *named]

    def read_named_setup(self) -> PluginSetup:
        """Return what the project's config names, even while none of it may be used."""
        return read_named_setup(self._workspace, self._environment)

    def read_lasting_setup(self) -> PluginSetup:
        """Return what outlasts a change of code alone, since trust never covered its contents."""
        named = self.read_named_setup()
        if not self.read_status().has_only_new_code:
            return PluginSetup()
        python = named.python
        if python is not None and any(map(python.is_relative_to, self.watched_paths)):
            python = None  # It may be a script among the files that have changed.
        return PluginSetup(python=python, env_file=named.env_file)

    def check_config(self) -> list[str]:
        return check_config(self._workspace, self._environment)

    def is_trusted(self) -> bool:
        """A workspace that has nothing to trust counts as trusted."""
        return self.read_status().is_trusted

    def read_status(self) -> TrustStatus:
        try:
            paths = self._lister.list_files(self.read_named_setup())
            if not paths:
                return TrustStatus()
            has_record = self._record.path.exists()
            trusted = self._trusted_hashes.get(self._record.path) if has_record else {}
            current = {name: self._file_hashes.get(path) for name, path in paths.items()}
        except (ToolchatError, OSError) as error:
            return TrustStatus(problem=str(error))
        changes = {
            label_file(name): current.get(name)
            for name in current | trusted
            if current.get(name) != trusted.get(name)
        }
        return TrustStatus(changes, was_given=bool(trusted))

    def read_files(self) -> ProjectFiles:
        setup = self.read_named_setup()
        try:
            paths = self._lister.list_files(setup)
            return {name: self._read_file(name, path, setup) for name, path in paths.items()}
        except OSError as error:
            raise ToolchatError(
                f"{error.filename} cannot be read, so it cannot be trusted: {error.strerror}."
            ) from None

    def trust(self, reviewed: ProjectFiles) -> None:
        """Trust the files as they were shown, not as they may have become since."""
        self._record.write(
            {name: {"sha256": file.sha256, "text": file.text} for name, file in reviewed.items()}
        )

    def diff(self, files: ProjectFiles) -> str:
        """Show how these files differ from the trusted ones."""
        trusted = self._read_trusted()
        lines = []
        for name in sorted(trusted.keys() | files.keys(), key=label_file):
            lines += _diff_file(label_file(name), trusted.get(name), files.get(name))
        return self._environment.masker.mask("\n".join(lines))

    def _read_file(self, name: str, path: Path, setup: PluginSetup) -> ProjectFile:
        target = Path(os.path.realpath(path))
        if self._may_hold_secrets(path, target, setup):
            return ProjectFile(_hash_file(path), "", withheld="it may hold secrets")
        if is_compiled(path):
            return ProjectFile(_hash_file(path), "", withheld="it is compiled")
        data = path.read_bytes()
        is_named = not label_file(name).startswith(f"{PROJECT_FOLDER}/")
        return ProjectFile(
            hashlib.sha256(data).hexdigest(),
            self._environment.masker.mask(data.decode(errors="replace")),
            is_outside=is_named and not target.is_relative_to(self._workspace),
        )

    def _may_hold_secrets(self, path: Path, target: Path, setup: PluginSetup) -> bool:
        """A link or a config can lead to any file, but must not hide the project's own code."""
        is_env_file = setup.env_file is not None and str(target) == os.path.realpath(setup.env_file)
        if not target.is_relative_to(self._workspace):
            return is_env_file or is_secret(target) or target.suffix != path.suffix
        if is_script(target) or target == self._workspace / PROJECT_CONFIG:
            return False
        return is_env_file or is_secret(target.relative_to(self._workspace))

    def _read_trusted(self) -> ProjectFiles:
        stored = self._record.read() or {}
        return {name: ProjectFile(file["sha256"], file["text"]) for name, file in stored.items()}


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hashes(files: ProjectFiles) -> dict[str, str]:
    return {name: file.sha256 for name, file in files.items()}


def _diff_file(label: str, old: ProjectFile | None, new: ProjectFile | None) -> list[str]:
    if old and new and old.sha256 == new.sha256:
        return []
    if new and new.withheld:
        return [f"+++ {label} {'changed' if old else 'is new'}, and is not shown: {new.withheld}"]
    # Until it is trusted, a config could name any of the user's files.
    if new and new.is_outside and not old:
        return [f"+++ {label} is new, and is not shown: it is outside the workspace"]

    old_lines = old.text.split("\n") if old else []
    new_lines = new.text.split("\n") if new else [""]
    lines = list(difflib.unified_diff(old_lines, new_lines, label, label, lineterm=""))
    # Masking and decoding can hide a change from the text.
    return lines or [f"+++ {label} changed"]
