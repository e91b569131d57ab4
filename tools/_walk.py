"""Walks a folder as git sees it. Names are strings, since a Path for each file is slow."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from toolchat import Context

from ._globs import Globs
from ._omissions import Omissions, printable

# This leaves time to answer before the call is killed.
MAX_SECONDS = 20
MAX_IGNORE_FILE_BYTES = 200_000

_UNLIKELY_NAME = "\0"


class OutOfTimeError(Exception):
    """The walk's time is up. The message says where it had got to."""


@dataclass(frozen=True)
class _IgnoreFile:
    """A `.gitignore`, whose patterns are relative to its folder."""

    prefix: str
    globs: Globs


@dataclass(frozen=True)
class _OpenFolder:
    prefix: str
    """This is the folder's name and a slash, or nothing for the workspace."""
    entries: Iterator[os.DirEntry[str]]
    ignore_files: list[_IgnoreFile]


@dataclass(frozen=True)
class Collected:
    lines: list[str]
    notes: list[str]
    """These say what the lines lack."""
    has_stopped: bool
    """The walk has stopped at a limit of lines or of time, so there may be more."""

    def text(self, if_empty: str) -> str:
        return "\n".join([*(self.lines or [if_empty]), *self.notes])

    def qualify(self, amount: str) -> str:
        """Keep a count of the lines from passing for a count of all there are."""
        return f"stopped at {amount}" if self.has_stopped else amount


class Walk:
    """One call's walk, which keeps its time and what it has left out."""

    def __init__(self, context: Context) -> None:
        self.omissions = Omissions()
        self._context = context
        self._deadline = time.monotonic() + MAX_SECONDS

    def check_time(self, place: str) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfTimeError(place)

    def below(
        self,
        folder: Path,
        depth: int = sys.maxsize,
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield each entry with its name, in order, less `.git` and what is denied or ignored.

        No link is followed, and no secret folder entered unless the walk starts in one.
        """
        prefix = ""
        inherited: list[_IgnoreFile] = []
        for part in folder.relative_to(self._context.workspace).parts:
            inherited += self._read_ignore_files(prefix)
            prefix += f"{part}/"
        start = self._open(prefix, inherited)
        # Whoever names a folder in which any name is ignored wants what it holds.
        if prefix and _is_ignored(prefix + _UNLIKELY_NAME, start.ignore_files):
            start = replace(start, ignore_files=[])
        starts_in_secret = self._is_secret_folder(prefix)

        stack = [start]
        while stack:
            current = stack[-1]
            entry = next(current.entries, None)
            if entry is None:
                stack.pop()
                continue
            name = current.prefix + entry.name
            if self._is_left_out(name, entry, current):
                self.check_time(current.prefix or ".")
                continue
            self.check_time(name)
            yield name, entry

            if len(stack) >= depth or not entry.is_dir(follow_symlinks=False):
                continue
            if self._is_secret_folder(f"{name}/") and not starts_in_secret:
                self.omissions.add("what is in secret folders", name)
            else:
                stack.append(self._open(f"{name}/", current.ignore_files))

    def collect(self, lines: Iterator[str], limit: int, advice: str) -> Collected:
        """Return the lines up to a limit, and the notes on what they lack."""
        taken: list[str] = []
        stops = []
        try:
            for line in lines:
                if len(taken) == limit:
                    stops.append(f"[stopped after {limit}; {advice}]")
                    break
                taken.append(line)
        except OutOfTimeError as place:
            name = printable(str(place))
            stops.append(f"[out of time at {name}, in order of names; {advice}]")
        notes = self.omissions.describe(found_any=bool(taken)) + stops
        return Collected(taken, notes, has_stopped=bool(stops))

    def follow(self, link: str) -> Path | None:
        """Return where a link leads, unless that is a place that is hidden from the tool."""
        real = Path(os.path.realpath(self._context.workspace / link))
        if not real.is_relative_to(self._context.workspace):
            return None
        name = real.relative_to(self._context.workspace).as_posix()
        if self._context.is_denied(name) or self._context.is_secret(name):
            return None
        return real

    def _is_secret_folder(self, prefix: str) -> bool:
        # With the slash, a folder that is merely named like a secret file is not secret.
        return self._context.is_secret(prefix)

    def _is_left_out(self, name: str, entry: os.DirEntry[str], folder: _OpenFolder) -> bool:
        # This comes first, or what is said of the rest could give a denied name away.
        if self._context.is_denied(name):
            self.omissions.has_denied = True
            return True
        if entry.name == ".git":
            self.omissions.has_git = True
            return True
        if entry.is_dir(follow_symlinks=False):
            name += "/"
        if _is_ignored(name, folder.ignore_files):
            self.omissions.has_ignored = True
            return True
        return False

    def _open(self, prefix: str, inherited: list[_IgnoreFile]) -> _OpenFolder:
        try:
            with os.scandir(f"{self._context.workspace}/{prefix}") as scan:
                entries = sorted(scan, key=attrgetter("name"))
        except OSError as error:
            self.omissions.add_unreadable(prefix or ".", error)
            entries = []
        ignore_files = inherited
        if any(entry.name == ".gitignore" for entry in entries):
            ignore_files = inherited + self._read_ignore_files(prefix)
        return _OpenFolder(prefix, iter(entries), ignore_files)

    def _read_ignore_files(self, prefix: str) -> list[_IgnoreFile]:
        """Return the folder's own `.gitignore`, or nothing if it has none that can be used."""
        file = self._context.workspace / prefix / ".gitignore"
        try:
            # Git does not follow a link here either, and reading a pipe would never end.
            if file.is_symlink() or not file.is_file():
                return []
            if file.stat().st_size > MAX_IGNORE_FILE_BYTES:
                return []
            text = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return []
        return [_IgnoreFile(prefix, Globs(text.split("\n")))]


def _is_ignored(name: str, ignore_files: list[_IgnoreFile]) -> bool:
    """The nearest `.gitignore` that has a pattern for the name decides."""
    for ignore_file in reversed(ignore_files):
        is_ignored = ignore_file.globs.check(name.removeprefix(ignore_file.prefix))
        if is_ignored is not None:
            return is_ignored
    return False
