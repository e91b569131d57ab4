"""Takes back the file changes of the latest turn that made some."""

from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.core.errors import ToolchatError
from toolchat.gate.undo.journal import Change, Journal
from toolchat.gate.undo.snapshots import FOLDER, LinkChangedError, digest_of, restore_snapshot
from toolchat.util.masking import Masker


@dataclass(frozen=True)
class UndoReport:
    restored: list[str]
    left_alone: dict[str, str]
    """Each file that was not restored has the reason beside it."""

    @property
    def is_complete(self) -> bool:
        return not self.left_alone

    def __str__(self) -> str:
        sentences = []
        if self.restored:
            sentences.append(f"Restored: {', '.join(self.restored)}.")
        for name, reason in self.left_alone.items():
            sentences.append(f"Left as it is: {name} ({reason}).")
        sentences.append("Changes made by shell commands or in databases stay.")
        return " ".join(sentences)


def undo_latest_turn(journal: Journal, workspace: Path, masker: Masker) -> UndoReport:
    """Restore the files, and leave a note for the model. This blocks on the disk."""
    turn = journal.read_latest_turn()
    if turn is None:
        raise ToolchatError(
            "There is nothing to undo: no turn has changed a file in this workspace."
        )

    # Files come before the folders that hold them, and each file's last change comes first.
    changes = sorted(turn.changes.values(), key=lambda change: -len(change.before.path.parts))
    names = []
    left_alone: dict[str, str] = {}
    for change in changes:
        name = change.before.path.relative_to(workspace).as_posix()
        if name in left_alone:
            continue
        names.append(name)
        obstacle = _take_back(change, masker)
        if obstacle is not None:
            left_alone[name] = obstacle

    restored = [name for name in dict.fromkeys(names) if name not in left_alone]
    report = UndoReport(restored, left_alone)
    journal.mark_undone(turn, f"The user undid an earlier turn's file changes. {report}")
    return report


def _take_back(change: Change, masker: Masker) -> str | None:
    """Restore one path, or say why it is left as it is. An error keeps the copies for later."""
    path = change.before.path
    digest_now = digest_of(path)
    if digest_now == change.before.digest:
        return None
    if change.digest_after is None:
        return "the call's outcome is unknown"
    if digest_now != change.digest_after:
        return "it has changed since"

    content = masker.unseal(change.before.content)
    if content is None:
        raise ToolchatError(
            f"{path} held an API key that is not set now. Set the key, and undo again."
        )
    try:
        restore_snapshot(replace(change.before, content=content))
    except LinkChangedError:
        return "a link now leads elsewhere"
    except OSError as error:
        if change.digest_after == FOLDER:  # The user has put something into it.
            return str(error.strerror).lower()
        raise ToolchatError(
            f"{path} could not be restored: {error.strerror}. Undo again."
        ) from None
    return None
