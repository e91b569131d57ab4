"""The other names by which macOS, or a Windows drive under WSL, reaches the same file.

They only ever widen what is denied or asks, so they apply on every system.
"""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from toolchat.sdk.paths import fold

# HFS+ skips these when it compares names.
_IGNORED = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# A `file:` address has a slash before the drive, and a long path has `//?/`.
_DRIVE = re.compile(r"\A(?://\?/|/)?([a-z]):/", re.IGNORECASE)
_WSL_SHARE = re.compile(r"\A//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)


def from_windows(text: str) -> str:
    """Write a Windows path or pattern as WSL does by default, with `C:` at /mnt/c."""
    text = _WSL_SHARE.sub("", text.replace("\\", "/"))
    return _DRIVE.sub(lambda drive: f"/mnt/{drive[1].lower()}/", text)


def list_readings(pattern: str) -> list[str]:
    r"""List a deny pattern, and its reading as a Windows path.

    One with no name in it, such as `*\*` or `*\n*`, is aimed at the backslash itself.
    """
    reading = from_windows(pattern)
    has_name = re.search(r"\w\w", reading) is not None
    return [pattern, reading] if has_name and reading != pattern else [pattern]


def read_leniently(path: Path, workspace: Path) -> Path:
    """Spell a path, from the workspace on, as the most lenient file system would read it."""
    if not path.is_relative_to(workspace):
        return path
    names = str(path.relative_to(workspace)).replace("\\", "/").split("/")
    return workspace.joinpath(*map(_read_name, names))


def _read_name(name: str) -> str:
    folded = unicodedata.normalize("NFC", _IGNORED.sub("", name).casefold())
    # Windows takes what follows a colon for a stream of the file, and drops final dots and spaces.
    return (folded.partition(":")[0] or folded).rstrip(". ")


def find_unlisted_name(path: Path, workspace: Path) -> str | None:
    """Find a name in the path that opens something which its folder lists by another name.

    `SECRET~1` is one on NTFS. No rule could be trusted to see through it, and neither could the
    filters of a tool that walks on from there. This blocks on the disk.
    """
    folder = workspace
    for name in path.relative_to(workspace).parts:
        if not os.path.lexists(folder / name):
            break
        if _may_be_unlisted(folder, name) and not _is_listed(folder, name):
            return name
        folder /= name
    return None


def _may_be_unlisted(folder: Path, name: str) -> bool:
    """This spares most calls the listing of a folder, which may be huge."""
    is_plain = re.fullmatch(r"[\w.-]*\w", name, re.ASCII) is not None
    return not is_plain or os.path.lexists(folder / name.swapcase())


def _is_listed(folder: Path, name: str) -> bool:
    folded = fold(name)
    with suppress(OSError), os.scandir(folder) as entries:
        return any(fold(entry.name) == folded for entry in entries)
    return False


def from_workspace_side(path: Path, workspace: Path) -> Path:
    """Respell a resolved path so that it reaches the workspace by the workspace's own names.

    A firmlink or a bind mount is no link, so one folder can have two resolved paths. This blocks.
    """
    if path.is_relative_to(workspace):
        return path
    own_names = {_identify(folder): folder for folder in (*workspace.parents, workspace)}
    for folder in (path, *path.parents):
        identity = _identify(folder)
        if identity is not None and identity in own_names:
            return own_names[identity] / path.relative_to(folder)
    return path


def ignores_case(folder: Path) -> bool:
    """Tell whether a folder's entries open under another letter case too. This blocks."""
    with suppress(OSError):
        names = set(os.listdir(folder))  # noqa: PTH208 (Only the names are wanted.)
        for name in names:
            if name.isascii() and name.swapcase() not in names:
                return os.path.lexists(folder / name.swapcase())
    return False


def _identify(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
