"""The files that always ask, whatever a wildcard allows: secrets, and places that make code run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolchat.core.approval import Rule
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules.matching import FILE_READER, denied_paths, is_path_denied
from toolchat.gate.rules.path import Roots
from toolchat.sdk.paths import is_secret
from toolchat.util.folders import PROJECT_FOLDER

# This lists, resolved, the places where a written file would become a rule or code that runs.
ListProtected = Callable[[], list[Path]]

_PROTECTED_NAMES = (".git", PROJECT_FOLDER)

# These tell the model nothing of what a file held.
_BLIND_TOOLS = ("fs.write", "fs.delete")


@dataclass(frozen=True)
class GuardedPath:
    relative_path: str
    reason: str


def find_guarded_paths(
    call: ValidatedCall,
    workspace: Path,
    list_protected: ListProtected,
) -> list[GuardedPath]:
    guarded = []
    for path in map(Path, call.resources.paths):
        relative = path.relative_to(workspace)
        # A link is judged by its own name, and by that of its target.
        names = [relative]
        if str(path) in call.resources.aliases:
            names.append(Path(call.resources.aliases[str(path)]))

        if any(is_secret(name) for name in names):
            guarded.append(GuardedPath(relative.as_posix(), "is a secret file"))
        elif call.spec.effect == "read":
            continue
        elif _has_protected_name(names) or _overlaps(path, workspace, list_protected()):
            guarded.append(GuardedPath(relative.as_posix(), "is protected: it can make code run"))
    return guarded


def find_unreadable(call: ValidatedCall, deny: Sequence[Rule], roots: Roots) -> list[GuardedPath]:
    """Find the files that the model may not read. An edit's failure would say what one holds."""
    if call.spec.name in _BLIND_TOOLS:
        return []
    filters = denied_paths(FILE_READER, deny, roots)
    guarded = []
    for path in call.resources.paths:
        if is_path_denied(path, call, filters, roots):
            relative_path = Path(path).relative_to(roots.workspace).as_posix()
            guarded.append(GuardedPath(relative_path, f"is denied to {FILE_READER}"))
    return guarded


def _has_protected_name(names: list[Path]) -> bool:
    return any(part.lower() in _PROTECTED_NAMES for name in names for part in name.parts)


def _overlaps(path: Path, workspace: Path, protected: list[Path]) -> bool:
    """Tell whether the path is in a protected place, or is a subfolder that holds one."""
    folded_path = _fold_case(path)
    for place in map(_fold_case, protected):
        if folded_path.is_relative_to(place):
            return True
        if path != workspace and place.is_relative_to(folded_path):
            return True
    return False


def _fold_case(path: Path) -> Path:
    """Some file systems ignore letter case."""
    return Path(str(path).lower())
