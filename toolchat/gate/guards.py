"""The files that always ask, whatever a wildcard allows: secrets, and places that make code run."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toolchat.core.approval import Rule
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.rules.matching import FILE_READER, denied_paths, is_path_denied
from toolchat.gate.rules.path import Roots, find_link_target, follow_links
from toolchat.gate.rules.spellings import from_workspace_side, read_leniently
from toolchat.sdk.paths import fold, is_secret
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
    @cache
    def list_once() -> list[Path]:
        return [from_workspace_side(place, workspace) for place in list_protected()]

    guarded = []
    for path in map(Path, call.resources.paths):
        relative = path.relative_to(workspace)
        lenient = read_leniently(path, workspace)
        # A link is judged by its own name, and by that of its target.
        names = [relative, lenient.relative_to(workspace)]
        if str(path) in call.resources.aliases:
            names.append(Path(call.resources.aliases[str(path)]))

        # Deleting a link to a protected place would free its name for a file that is not.
        places = {path, lenient, follow_links(path)}

        if any(is_secret(name) for name in names):
            guarded.append(GuardedPath(relative.as_posix(), "is a secret file"))
        elif call.spec.effect == "read":
            continue
        elif has_protected_name(names) or _overlaps(places, workspace, list_once()):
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


def find_ruled_links(call: ValidatedCall, deny: Sequence[Rule], roots: Roots) -> list[GuardedPath]:
    """Find the links through which a deny rule reaches its files, and would not without them."""
    links = [Path(path) for path in call.resources.paths if os.path.islink(path)]  # noqa: PTH114
    targets = [find_link_target(rule.pattern, roots) for rule in deny if rule.pattern]
    places = [target for target in targets if target is not None]
    return [
        GuardedPath(link.relative_to(roots.workspace).as_posix(), "is a link in a deny rule")
        for link in links
        if _overlaps([follow_links(link)], roots.workspace, places)
    ]


def has_protected_name(names: list[Path]) -> bool:
    return any(part.lower() in _PROTECTED_NAMES for name in names for part in name.parts)


def _overlaps(paths: Iterable[Path], workspace: Path, places: list[Path]) -> bool:
    """Tell whether a path is in one of the places, or is another folder that holds one."""
    spelled_places = list(map(_spell, places))
    for path in paths:
        spelled = _spell(path)
        if any(spelled.startswith(place) for place in spelled_places):
            return True
        if path != workspace and any(place.startswith(spelled) for place in spelled_places):
            return True
    return False


def _spell(path: Path) -> str:
    """Spell a path so that all inside it starts so. Some file systems ignore letter case."""
    return fold(path.as_posix()).removesuffix("/") + "/"
