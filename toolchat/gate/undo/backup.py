"""Copies the files that one call names, and records what the call did to them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from toolchat.gate.undo import snapshots
from toolchat.gate.undo.journal import Change, Journal, TurnId
from toolchat.gate.undo.snapshots import ABSENT, Snapshot
from toolchat.sessions.database import StoreError
from toolchat.util.masking import Masker


class Backup:
    """Call `record`, and then either `finish` or `discard`. Every method blocks on the disk."""

    def __init__(
        self,
        paths: Sequence[str],
        turn_id: TurnId,
        journal: Journal,
        masker: Masker,
    ) -> None:
        self._paths = paths
        self._turn_id = turn_id
        self._journal = journal
        self._masker = masker
        self._known_paths: set[Path] = set()
        self._recorded: dict[int, Path] = {}

    def record(self) -> None:
        """Put the files into the journal as they are now."""
        affected = snapshots.list_affected(self._paths)
        self._known_paths = set(affected)
        changes = []
        for snapshot in snapshots.take_snapshots(affected):
            sealed = replace(snapshot, content=self._masker.seal(snapshot.content))
            changes.append(Change(sealed))
        self._recorded = self._journal.add(self._turn_id, changes)

    def discard(self) -> None:
        """Drop the copies, since the call will not run."""
        if self._recorded:
            with suppress(StoreError):  # With no outcome on record, undo leaves a file alone.
                self._journal.remove(self._recorded)

    def finish(self) -> None:
        """Record the call's outcome, with the files that it has created."""
        if not self._recorded:
            return
        with suppress(StoreError, OSError):  # With no outcome on record, undo leaves a file alone.
            self._journal.set_outcomes(
                {number: snapshots.digest_of(path) for number, path in self._recorded.items()}
            )
            creations = self._find_creations()
            if creations:
                self._journal.add(self._turn_id, creations)

    def _find_creations(self) -> list[Change]:
        creations = []
        for path in snapshots.list_affected(self._paths):
            if path in self._known_paths:
                continue
            digest = snapshots.digest_of(path)
            if digest != ABSENT:
                creations.append(Change(Snapshot(path, ABSENT), digest))
        return creations
