"""Takes back the file changes of the latest turn that made some."""

import errno
import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.gate.undo import snapshots
from toolchat.gate.undo.journal import Change, ChangedTurn, Journal
from toolchat.gate.undo.originals import KEPT_DAYS, KeptCopy, keep_copy, prune_copies
from toolchat.gate.undo.snapshots import ABSENT, FOLDER, UNREADABLE, LinkChangedError, Snapshot
from toolchat.util.folders import Folders
from toolchat.util.masking import Masker

# The user's later work is in the way, so trying again would not help.
_OBSTACLES = {
    errno.ENOTEMPTY: "directory not empty",
    errno.ENOTDIR: "a file has taken its folder's place",
    errno.EEXIST: "a file has taken its folder's place",
}


@dataclass(frozen=True)
class UndoReport:
    restored: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)
    """Each file that was not touched has the reason beside it."""
    partly_restored: list[str] = field(default_factory=list)
    """Something else changed these between two calls, and they are as it left them."""
    kept: list[KeptCopy] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return not self.left_alone and not self.partly_restored

    def describe_files(self) -> list[str]:
        sentences = []
        if self.restored:
            sentences.append(f"Restored: {', '.join(self.restored)}.")
        for name in self.partly_restored:
            sentences.append(
                f"Partly restored: {name} (back to a change that was made between two calls)."
            )
        for name, reason in self.left_alone.items():
            sentences.append(f"Left as it is: {name} ({reason}).")
        sentences += [str(copy) for copy in self.kept]
        if self.kept:
            sentences.append(f"Such a copy stays for {KEPT_DAYS} days.")
        return sentences

    def __str__(self) -> str:
        limits = "Changes made by shell commands or in databases stay."
        return " ".join([*self.describe_files(), limits])


def undo_latest_turn(
    journal: Journal,
    workspace: Path,
    masker: Masker,
    folders: Folders,
) -> UndoReport:
    """Restore the files, and leave a note for the model. This blocks on the disk.

    After an error the journal is whole, so the turn can be undone again.
    """
    turn = journal.read_latest_turn()
    if turn is None:
        raise ToolchatError(
            "There is nothing to undo: no turn has changed a file in this workspace."
        )

    prune_copies(folders)
    undo = _Undo(masker, folders)
    try:
        for changes in _group_by_path(turn):
            undo.take_back(changes[0].before.path.relative_to(workspace).as_posix(), changes)
        journal.mark_undone(turn, f"The user undid an earlier turn's file changes. {undo.report}")
    except ToolchatError as error:
        raise ToolchatError(" ".join([str(error), *undo.report.describe_files()])) from None
    return undo.report


def _group_by_path(turn: ChangedTurn) -> list[list[Change]]:
    """Return each path's changes from first to last, with the paths in the order to restore."""
    by_path: dict[Path, list[Change]] = {}
    for change in turn.changes.values():
        by_path.setdefault(change.before.path, []).insert(0, change)

    def order(changes: list[Change]) -> int:
        # What the turn made goes first, from the inside out. The rest comes from the outside in.
        original = changes[0].before
        depth = len(original.path.parts)
        return -depth if original.digest == ABSENT else depth

    return sorted(by_path.values(), key=order)


class _Undo:
    def __init__(self, masker: Masker, folders: Folders) -> None:
        self.report = UndoReport()
        self._masker = masker
        self._folders = folders

    def take_back(self, name: str, changes: list[Change]) -> None:
        """Restore one path as far as is safe, and keep whatever else the journal alone holds."""
        original = changes[0].before
        digest_now = snapshots.digest_of(original.path)
        target, obstacle = _find_target(changes, digest_now)
        if target is not None and target.digest != digest_now:
            obstacle = self._restore(target)
            if obstacle is None:
                digest_now = target.digest

        if digest_now == original.digest:
            self.report.restored.append(name)
        elif obstacle is None:
            self.report.partly_restored.append(name)
        else:
            self.report.left_alone[name] = obstacle

        for version in _list_users_versions(changes):
            if version.digest not in (digest_now, ABSENT, FOLDER):
                self._keep(name, version, is_original=version.digest == original.digest)

    def _restore(self, snapshot: Snapshot) -> str | None:
        """Restore a path, or say why it is left as it is."""
        path = snapshot.path
        content = self._unseal(snapshot)
        if content is None:
            raise ToolchatError(
                f"{path} held an API key that is not set now, or a secret of an env file. "
                "Set the key or give its --env-file, and undo again."
            )
        try:
            snapshots.restore_snapshot(replace(snapshot, content=content))
        except LinkChangedError:
            return "a link now leads elsewhere"
        except OSError as error:
            if error.errno in _OBSTACLES:
                return _OBSTACLES[error.errno]
            raise ToolchatError(
                f"{path} could not be restored: {error.strerror}. Undo again."
            ) from None
        return None

    def _keep(self, name: str, snapshot: Snapshot, *, is_original: bool) -> None:
        content = self._unseal(snapshot)
        lacks_key = content is None
        if content is None:  # The journal has only the key's hash, so the mask loses nothing.
            content = self._masker.unseal_or_mask(snapshot.content)
        try:
            path = keep_copy(replace(snapshot, content=content), name, self._folders)
        except OSError as error:
            raise ToolchatError(
                f"The original of {name} could not be saved in {self._folders.data}: "
                f"{error.strerror}. It is still on record; undo again."
            ) from None
        self.report.kept.append(KeptCopy(name, path, is_original, lacks_key))

    def _unseal(self, snapshot: Snapshot) -> bytes | None:
        # Release 0.1.0 stored a file that only looks sealed as it was.
        if hashlib.sha256(snapshot.content).hexdigest() == snapshot.digest:
            return snapshot.content
        return self._masker.unseal(snapshot.content)


def _find_target(changes: list[Change], digest: str) -> tuple[Snapshot | None, str | None]:
    """Go back through the changes. Return the earliest state reached, and what stops it there."""
    if digest.startswith(UNREADABLE):
        return None, "it cannot be read"
    if digest == changes[0].before.digest:
        return None, None
    old_style_digest = snapshots.digest_in_first_release(changes[-1].before.path)
    if old_style_digest is not None and old_style_digest == changes[-1].digest_after:
        digest = old_style_digest

    target = None
    for change in reversed(changes):
        if digest not in (change.before.digest, change.digest_after):
            if change.digest_after is None:
                return target, "the call's outcome is unknown"
            return target, "it has changed since"
        target = change.before
        digest = target.digest
    return target, None


def _list_users_versions(changes: list[Change]) -> list[Snapshot]:
    """List the states of a path that no call of the turn is known to have made."""
    versions: dict[str, Snapshot] = {}
    made_by_call = None
    for change in changes:
        if change.before.digest != made_by_call:
            versions.setdefault(change.before.digest, change.before)
        made_by_call = change.digest_after
    return list(versions.values())
