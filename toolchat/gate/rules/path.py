"""Patterns for paths: `*` and `?` stay within a name, `**` crosses folders, and `[*]` is a star."""

import glob
import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from toolchat.gate.rules.spellings import (
    find_unlisted_name,
    from_workspace_side,
    list_readings,
    read_leniently,
)
from toolchat.sdk.paths import PathFilter, fold

_ESCAPE = r"\[([*?\[\s])\]"
_TOKEN = re.compile(rf"\*\*/|/\*\*$|\*\*|{_ESCAPE}|.", re.DOTALL)
_REGEX_OF_WILDCARD = {
    "**/": "(?:.*/)?",
    "/**": "(?:/.*)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
}


@dataclass(frozen=True)
class Roots:
    """The folders from which a pattern can start. The workspace is a resolved path."""

    workspace: Path
    home: Path


def escape(relative_path: str) -> str:
    """Write the pattern that covers this path and no other."""
    pattern = glob.escape(relative_path)
    if pattern.startswith("~"):
        pattern = f"./{pattern}"
    return re.sub(r"\A\s|\s\Z", r"[\g<0>]", pattern)  # A rule's own edges are stripped.


def normalize(pattern: str, roots: Roots) -> str:
    """Spell a pattern from the workspace if it starts there, and else as an absolute one."""
    first, slash, rest = pattern.partition("/")
    if first == "~":
        pattern = glob.escape(str(roots.home)) + slash + rest
    elif first.startswith("~"):
        pattern = os.path.expanduser(pattern)  # noqa: PTH111 (It leaves an unknown user as it is.)
    pattern = posixpath.normpath(pattern)
    if pattern.partition("/")[0] == "..":
        pattern = posixpath.normpath(f"{glob.escape(str(roots.workspace))}/{pattern}")
    if not pattern.startswith("/"):
        return pattern

    # The way to the workspace may lead through links, as it does to /tmp on macOS.
    parts = pattern.split("/")
    start, _ = split_literal_start(pattern)
    for length in range(1, len(start.parts) + 1):
        if follow_links(Path(*start.parts[:length])) == roots.workspace:
            return "/".join(parts[length:]) or "."
    return pattern


def split_literal_start(pattern: str) -> tuple[Path, str]:
    """Split a pattern before its first name with a wildcard."""
    parts = pattern.split("/")
    literal_parts = []
    for part in parts:
        if re.search(r"[*?]", re.sub(_ESCAPE, "", part)):
            break
        literal_parts.append(re.sub(_ESCAPE, r"\1", part))
    start = Path("/" if pattern.startswith("/") else ".", *literal_parts)
    return start, "/".join(parts[len(literal_parts) :])


def allows(pattern: str, relative_path: str, roots: Roots) -> bool:
    """Match the whole path, in its exact letter case. A final slash stands for all below it."""
    if pattern.endswith("/"):
        pattern += "**"
    pattern = normalize(pattern, roots)
    path = relative_path
    if pattern.startswith("/"):
        path = str(roots.workspace / relative_path)
    return re.fullmatch(_to_regex(pattern), path, re.DOTALL) is not None


def spells_out(pattern: str, relative_path: str, roots: Roots) -> bool:
    """Tell whether the pattern is this one path, with no wildcard."""
    start, rest = split_literal_start(normalize(pattern, roots))
    return not rest and not pattern.endswith("/") and start == Path(relative_path)


def compile_denial(pattern: str, roots: Roots) -> list[PathFilter]:
    """A deny rule takes any letter case, all below a folder, and a bare name at any depth."""
    readings = list_readings(pattern)
    return [_compile_filter(each) for reading in readings for each in _widen(reading, roots)]


def _widen(pattern: str, roots: Roots) -> list[str]:
    normal = normalize(pattern, roots)
    is_bare_name = "/" not in pattern.removeprefix("./").rstrip("/") and normal in pattern
    patterns = [f"**/{normal}" if is_bare_name else normal]

    # Calls are judged by where their paths lead, so a link that the rule names is followed too.
    target = find_link_target(pattern, roots)
    if target is not None:
        _, rest = split_literal_start(normal)
        patterns.append(posixpath.join(glob.escape(str(target)), rest).rstrip("/"))
    return patterns


def find_link_target(pattern: str, roots: Roots) -> Path | None:
    """Return where the start of a pattern leads, if that is through a link or a second mount."""
    start, _ = split_literal_start(normalize(pattern, roots))
    written = roots.workspace / start
    real = from_workspace_side(follow_links(written), roots.workspace)
    return None if real == written else real


def is_denied(path: Path, filters: list[PathFilter], workspace: Path) -> bool:
    """Test an absolute path, which only an absolute pattern can match if it is outside."""
    is_inside = path.is_relative_to(workspace)
    return any(each.matches(path, workspace) for each in filters if each.absolute or is_inside)


def is_denied_by_either_name(
    real: Path,
    written: str,
    filters: list[PathFilter],
    workspace: Path,
) -> bool:
    """Judge a file that no call names. A name that its folder does not list might be any file."""
    if real.is_relative_to(workspace) and find_unlisted_name(real, workspace):
        return True
    return matches_either_name(real, written, filters, workspace)


def matches_either_name(
    real: Path,
    written: str,
    filters: list[PathFilter],
    workspace: Path,
) -> bool:
    """Judge a path by where it leads, and by the link that it was named through."""
    names = {real, read_leniently(real, workspace), Path(os.path.normpath(workspace / written))}
    return any(is_denied(name, filters, workspace) for name in names)


def _compile_filter(pattern: str) -> PathFilter:
    regex = _to_regex(fold(pattern))
    # The workspace itself is spelled ".", which `.*` and `?` do not mean.
    if pattern.removeprefix("**/") not in (".", "*", "**"):
        regex = rf"(?!\.\Z){regex}"
    return PathFilter(regex=regex, absolute=pattern.startswith("/"))


def follow_links(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except ValueError:  # No file has a null in its name.
        return path


def _to_regex(pattern: str) -> str:
    pieces = []
    for token in _TOKEN.finditer(pattern):
        escaped_character = token[1]
        pieces.append(_REGEX_OF_WILDCARD.get(token[0]) or re.escape(escaped_character or token[0]))
    return "".join(pieces)
