"""Patterns for paths: `*` and `?` stay within a name, `**` crosses folders, and `[*]` is a star."""

import glob
import re
from pathlib import Path

from toolchat.sdk.paths import PathFilter

_TOKEN = re.compile(r"\*\*/|/\*\*$|\*\*|\[[*?\[]\]|.", re.DOTALL)
_REGEX_OF_TOKEN = {
    "**/": "(?:.*/)?",
    "/**": "(?:/.*)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
    "[*]": r"\*",
    "[?]": r"\?",
    "[[]": r"\[",
}


def allows(pattern: str, relative_path: str, workspace: Path) -> bool:
    """Match the whole path, in its exact letter case. A final slash stands for all below it."""
    path = relative_path
    if pattern.startswith("/"):
        path = str(workspace / relative_path)
    pattern = pattern.removeprefix("./")
    if pattern.endswith("/"):
        pattern += "**"
    return re.fullmatch(_to_regex(pattern), path, re.DOTALL) is not None


def spells_out(pattern: str, relative_path: str) -> bool:
    """Tell whether the pattern is this one path, with no wildcard."""
    return pattern.removeprefix("./") == glob.escape(relative_path)


def denies(pattern: str, path: Path, workspace: Path) -> bool:
    return compile_denial(pattern).matches(path, workspace)


def compile_denial(pattern: str) -> PathFilter:
    """A deny rule takes any letter case, all below a folder, and a bare name at any depth."""
    pattern = pattern.removeprefix("./").rstrip("/").lower()
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    return PathFilter(regex=_to_regex(pattern), absolute=pattern.startswith("/"))


def _to_regex(pattern: str) -> str:
    tokens = _TOKEN.findall(pattern)
    return "".join(_REGEX_OF_TOKEN.get(token, re.escape(token)) for token in tokens)
