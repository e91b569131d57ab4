"""Asks git what a repository tracks."""

import os
import re
import stat
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolchat.core.errors import ToolchatError

MAX_SECONDS = 60
# Git compares every entry with every path that it is given, so for more it lists all.
_MAX_PATHSPECS = 50

_SCRIPT = """
git rev-parse --show-toplevel --git-common-dir && printf '\\0' &&
git -c core.fsmonitor= --literal-pathspecs ls-files -z --stage --debug --full-name -- "$@"
"""
_ENTRY = re.compile(
    r"(?P<mode>\d{6}) \w+ \d\t(?P<name>[^\0]+)\0"
    r".*\n  mtime: (?P<seconds>\d+):(?P<nanoseconds>\d+)\n.*\n.*\n"
    r"  size: (?P<size>\d+)\tflags: (?P<flags>\w+)\n"
)
_INTENT_TO_ADD = 1 << 29


@dataclass(frozen=True)
class Entry:
    """A tracked file, as git last saw it on the disk."""

    name: str
    """This is its path from the top of the work tree."""
    mode: int
    size: int
    modified_ns: int

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


@dataclass(frozen=True)
class Repository:
    top: Path
    git_folder: Path
    """This has the config and `info`. Linked worktrees share it."""
    entries: list[Entry]


def read_repository(
    folder: Path,
    places: Sequence[Path],
    confinement: Sequence[str],
    variables: Mapping[str, str],
) -> Repository | None:
    """Return the repository that a folder is in, with at least its entries in these places.

    Git runs behind `confinement`, since a repository's config can make it run anything.
    """
    pathspecs = []
    if len(places) <= _MAX_PATHSPECS:
        pathspecs = [str(place.relative_to(folder)) for place in places]
    command = [*confinement, "--chdir", str(folder), "/bin/sh", "-c", _SCRIPT, "sh", *pathspecs]
    try:
        done = subprocess.run(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ToolchatError(f"git did not list the files of {folder} in {MAX_SECONDS} s") from None
    if done.returncode != 0:  # Then git does not work there for a command either.
        return None

    locations, _, listing = os.fsdecode(done.stdout).partition("\n\0")
    top, _, git_folder = locations.partition("\n")
    if not folder.is_relative_to(top):
        return None
    entries = [_to_entry(match) for match in _ENTRY.finditer(listing) if _is_usable(match)]
    return Repository(Path(top), Path(os.path.normpath(folder / git_folder)), entries)


def _is_usable(match: re.Match[str]) -> bool:
    # A command can write the index, and so put any name in it.
    stays_inside = {"", ".", ".."}.isdisjoint(match["name"].split("/"))
    # Git has no content for such an entry, and would take it for an empty file.
    is_only_announced = int(match["flags"], 16) & _INTENT_TO_ADD
    return stays_inside and not is_only_announced


def _to_entry(match: re.Match[str]) -> Entry:
    modified_ns = int(match["seconds"]) * 10**9 + int(match["nanoseconds"])
    return Entry(match["name"], int(match["mode"], 8), int(match["size"]), modified_ns)
