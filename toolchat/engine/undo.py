"""Keeps files as they were before a call, and takes a turn's changes back."""

import asyncio
from contextlib import suppress
from pathlib import Path

from toolchat import events as ev
from toolchat.engine.session import Session
from toolchat.engine.workbench import Workbench
from toolchat.errors import ToolchatError
from toolchat.gate import snapshots
from toolchat.sessions.changes import Change
from toolchat.sessions.database import StoreError
from toolchat.toolbox.namespace import Prepared


class Backup:
    def __init__(self, bench: Workbench, session: Session, call: Prepared) -> None:
        self._bench, self._session = bench, session
        self._places = [] if call.spec.effect == "read" else call.subjects.paths
        self._before: list[snapshots.Snapshot] = []
        self._rows: dict[str, int] = {}
        self._existing: set[Path] = set()

    async def take(self) -> None:
        if not self._places:
            return
        if problem := await asyncio.to_thread(snapshots.too_large, self._places):
            self._session.emit(ev.Notice(f"Undo will not cover this call: it names {problem}.", "warning"))
            return
        self._before = await asyncio.to_thread(snapshots.take, self._places)
        self._existing = set(snapshots.affected(self._places))

    def record(self) -> bool:
        seal = self._bench.masker.seal
        changes = [Change(each.path, each.digest, seal(each.content), each.mode) for each in self._before]
        try:
            if changes and self._session.save():
                self._rows = self._bench.changes.begin(self._session.info.id, self._session.turn_key, changes)
        except StoreError as error:
            self._session.emit(ev.Notice(str(error), "error"))
        return len(self._rows) == len(changes)

    def finish(self) -> None:
        if not self._rows:
            return
        with suppress(StoreError, OSError):  # With no outcome on record, undo leaves the file alone.
            self._bench.changes.finish({row: snapshots.digest_of(Path(path)) for path, row in self._rows.items()})
            created = [path for path in snapshots.affected(self._places) if path not in self._existing]
            changes = [Change(str(p), snapshots.ABSENT, b"", 0, snapshots.digest_of(p)) for p in created]
            if changes := [change for change in changes if change.after != snapshots.ABSENT]:
                self._bench.changes.begin(self._session.info.id, self._session.turn_key, changes)


def undo(bench: Workbench) -> tuple[str, bool]:
    """Take back the latest turn that changed files. Returns the report, and whether all of it was undone."""
    session, changes = bench.changes.latest_turn()
    if not changes:
        raise ToolchatError("There is nothing to undo: no turn has changed a file in this workspace.")
    restored, kept = list[str](), dict[str, str]()
    # Files before the folders that hold them; each file from its last change to its first.
    for change in sorted(changes, key=lambda change: -len(Path(change.path).parts)):
        name = Path(change.path).relative_to(bench.workspace).as_posix()
        if name not in kept:
            if problem := _take_back(bench, change):
                kept[name] = problem
            else:
                restored.append(name)
    restored = [name for name in dict.fromkeys(restored) if name not in kept]
    lines = [f"Restored: {', '.join(restored)}."] if restored else []
    lines += [f"Left as it is: {name} ({problem})." for name, problem in kept.items()]
    report = " ".join([*lines, "Changes made by shell commands or in databases stay."])
    bench.changes.forget(changes, session, f"The user undid an earlier turn's file changes. {report}")
    return report, not kept


def _take_back(bench: Workbench, change: Change) -> str:
    now = snapshots.digest_of(Path(change.path))
    if now == change.before:
        return ""
    if now != change.after:
        return "it has changed since" if change.after else "the call's outcome is unknown"
    if (content := bench.masker.unseal(change.content)) is None:
        raise ToolchatError(f"{change.path} held an API key that is not set now. Set the key, and undo again.")
    try:
        snapshots.restore(snapshots.Snapshot(change.path, change.before, content, change.mode))
    except OSError as error:
        if change.after != snapshots.FOLDER and error.errno:  # Keep the copies, for another try.
            raise ToolchatError(f"{change.path} could not be restored: {error.strerror}. Undo again.") from None
        return str(error.strerror).lower()
    return ""
