"""Makes git in the sandbox leave hidden files as they are in its index.

An untracked one is added to `info/exclude`. A tracked one is replaced by a stand-in of the size
and time that the index has for it, so git sees no change. When git reads it all the same, a filter
answers with what the index holds. Only the sandbox sees any of this.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.gate.sandbox.git_index import Entry, Repository
from toolchat.gate.sandbox.stand_ins import StandIns

# Worktrees share their attributes, so the filter passes a file that is writable, and so not hidden.
_CONFIG = b"""
[core]
    checkStat = minimal
[filter "toolchat-hidden"]
    clean = "if test -w %f; then cat; else git cat-file blob :0:%f; fi"
    smudge = cat
    required
"""
# With -diff, a diff does not print what is staged.
_ATTRIBUTES = "filter=toolchat-hidden -diff -text -ident !working-tree-encoding"
_CREDENTIALS_IN_CONFIG = re.compile(rb"(?<=://)[^\s/]+@|^[ \t]*extraheader\b.*", re.I | re.M)

ReadRepository = Callable[[Path, Sequence[Path]], Repository | None]


@dataclass
class GitView:
    settings: dict[Path, Path] = field(default_factory=dict)
    """Under each of git's own files is the stand-in for it."""
    tracked: dict[Path, Path] = field(default_factory=dict)
    """Under each hidden place that git tracks is the stand-in for it."""
    excludes_file: Path | None = None
    """This is for a repository that a command makes in a workspace that has none."""


@dataclass
class _Additions:
    """What is added to the files in one git folder."""

    exclude: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    tracked: dict[Path, Path] = field(default_factory=dict)


def plan_git_view(
    workspace: Path,
    hidden: Sequence[Path],
    work_trees: Sequence[Path],
    read_repository: ReadRepository,
    stand_ins: StandIns,
) -> GitView:
    """`hidden` lists real paths in the workspace, of which none is inside another."""
    view = GitView()
    additions: dict[Path, _Additions] = defaultdict(_Additions)
    for folder, places in _group_by_work_tree(workspace, hidden, work_trees).items():
        repository = read_repository(folder, places)
        if repository is not None:
            _add(additions[repository.git_folder], repository, places, stand_ins)
        elif folder == workspace:
            patterns = [_to_pattern(place, workspace) for place in places]
            view.excludes_file = stand_ins.with_content(_to_lines(patterns))

    for git_folder, added in additions.items():
        # Without its settings, git would commit a stand-in. A file hidden plainly makes it stop.
        with suppress(OSError):
            view.settings |= _extend_settings(git_folder, added, workspace, stand_ins)
            view.tracked |= added.tracked
    return view


def _group_by_work_tree(
    workspace: Path,
    hidden: Sequence[Path],
    work_trees: Sequence[Path],
) -> dict[Path, list[Path]]:
    tops = {workspace, *work_trees}
    groups = defaultdict(list)
    for place in hidden:
        nearest = next(parent for parent in place.parents if parent in tops)
        groups[nearest].append(place)
    return groups


def _add(
    added: _Additions,
    repository: Repository,
    places: Sequence[Path],
    stand_ins: StandIns,
) -> None:
    top = repository.top
    entries_in: dict[str, list[Entry]] = {str(place.relative_to(top)): [] for place in places}
    for entry in repository.entries:
        name = entry.name
        while name and name not in entries_in:
            name = name.rpartition("/")[0]
        if name:
            entries_in[name].append(entry)

    for name, entries in entries_in.items():
        place = top / name
        pattern = _to_pattern(place, top)
        added.exclude.append(pattern)
        # A file that has become a folder, or the reverse, is a deletion in truth.
        if place.is_dir():
            pattern += "/**"
            entries = [entry for entry in entries if entry.name != name]
        else:
            entries = [entry for entry in entries if entry.name == name and entry.is_file]
        if entries:
            added.attributes.append(f"{pattern} {_ATTRIBUTES}")
            added.tracked[place] = stand_ins.for_tracked(place, top, entries)


def _extend_settings(
    git_folder: Path,
    added: _Additions,
    workspace: Path,
    stand_ins: StandIns,
) -> dict[Path, Path]:
    info = git_folder / "info"
    contents = {
        "exclude": _read(info / "exclude") + _to_lines(added.exclude),
        "attributes": _read(info / "attributes") + _to_lines(added.attributes),
    }
    settings = {}
    if added.tracked:
        config = git_folder / "config"
        config.stat()  # Nothing can be mounted on a missing file.
        copy = _CREDENTIALS_IN_CONFIG.sub(b"", _read(config))
        settings[config] = stand_ins.with_content(copy + _CONFIG)

    if not git_folder.is_relative_to(workspace):  # No file may be made there to mount on.
        info.stat()
        return settings | {info: stand_ins.with_files(contents)}
    if not added.tracked:
        del contents["attributes"]
    info.mkdir(exist_ok=True)
    for name, content in contents.items():
        if not (info / name).exists():
            (info / name).touch()
        settings[info / name] = stand_ins.with_content(content)
    return settings


def _read(path: Path) -> bytes:
    """Read one of git's files. A command could have made it a link to a secret."""
    if os.path.realpath(path) != str(path):
        raise OSError(f"{path} is a link")
    if not path.exists():
        return b""
    if not path.is_file():
        raise OSError(f"{path} is not a file")
    return path.read_bytes()


def _to_pattern(place: Path, top: Path) -> str:
    escaped = re.sub(r"[\\*?\[]", r"\\\g<0>", str(place.relative_to(top)))
    return "/" + re.sub(r"[ \t\r\n]", "[[:space:]]", escaped)


def _to_lines(lines: Sequence[str]) -> bytes:
    return os.fsencode("\n".join(["", *lines, ""]))
