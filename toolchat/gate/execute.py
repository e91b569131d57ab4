"""The third step: backs up a permitted call's files, checks it a last time, and runs it."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.hints import find_adoptable_hint
from toolchat.core.status import CallOutput
from toolchat.core.toolset import CallContext, Toolset, Validator
from toolchat.gate.diffs import find_diff
from toolchat.gate.errors import CallBlockedError
from toolchat.gate.judge import Judge, Permission
from toolchat.gate.parts import Gate
from toolchat.gate.repeats import fingerprint_of
from toolchat.gate.results import Results
from toolchat.gate.rules.matching import UNCONFINED_SHELL
from toolchat.gate.undo.backup import Backup
from toolchat.gate.undo.journal import TurnId
from toolchat.gate.undo.snapshots import find_size_problem
from toolchat.sdk.printed import MAX_PRINTED_CHARS
from toolchat.sessions.database import StoreError
from toolchat.sessions.log import SessionLog
from toolchat.util.formatting import pluralize
from toolchat.util.threads import finish_in_thread


class Execution:
    """One permitted call. `start` can still hold it back; after that, `run` must follow."""

    def __init__(
        self,
        number: int,
        permission: Permission,
        *,
        gate: Gate,
        session: SessionLog,
        judge: Judge,
    ) -> None:
        self._number = number
        self._permission = permission
        self._call = permission.call
        self._gate = gate
        self._session = session
        self._judge = judge
        self._backup: Backup | None = None
        self._started_at = 0.0
        self._progress = ""
        self._printed = ""

    @property
    def last_progress(self) -> str:
        """If the call is stopped, this is all that is left of its output."""
        return "\n".join(filter(None, [self._printed.strip(), self._progress]))

    @property
    def seconds(self) -> float:
        """This is the time since the call started."""
        return time.monotonic() - self._started_at

    async def start(self, validator: Validator) -> CallContext:
        """Put on record that the call runs, or raise CallBlockedError if it must not."""
        context = await asyncio.to_thread(self._gate.context_for, self._call)
        fingerprint = await asyncio.to_thread(fingerprint_of, self._call)
        diff = await find_diff(self._permission, context, validator, self._gate)
        try:
            # The slow steps come first, so that little time passes after the last checks.
            is_store_usable = await self._back_up()
            await self._judge.confirm(self._permission)
            self._record_decision()
            if not is_store_usable:
                raise _unrecorded_error()
            self._warn_if_unconfined(context)
            await self._record_start(fingerprint, diff)
            # The user can act during any await, so none may follow this check.
            self._judge.check_switch(self._call)
        except BaseException:
            if self._backup is not None:
                await finish_in_thread(self._backup.discard)
            raise
        self._started_at = time.monotonic()
        return replace(context, check_url=partial(self._judge.check_url, self._permission))

    async def run(self, toolset: Toolset, context: CallContext, results: Results) -> None:
        """Run the call, and give `results` its outcome."""
        # A tool that pages must not write more than the turn can still afford.
        context = replace(
            context,
            result_chars=results.give_room(self._number),
            show_output=self._report_output,
            show_traffic=partial(results.add_traffic, self._number),
        )
        try:
            result = await toolset.run(self._call, context, self._report_progress)
        except CallError as error:
            results.report_failure(self._number, error, self.seconds)
        else:
            results.succeed(self._number, result, self.seconds)
        finally:
            if self._backup is not None:
                await finish_in_thread(self._backup.finish)

    async def _back_up(self) -> bool:
        """Copy the files that a change names. Return False if the store cannot take them."""
        paths = self._call.resources.paths
        if self._call.spec.effect == "read" or not paths:
            return True
        size_problem = await asyncio.to_thread(find_size_problem, paths)
        if size_problem is not None:
            warning = f"Undo will not cover this call: it names {size_problem}."
            self._session.emit(ev.Notice(warning, "warning"))
            return True

        # The journal's rows refer to the session's.
        if not await self._session.flush():
            return False
        turn_id = TurnId(self._session.id, self._session.turn_key)
        self._backup = Backup(paths, turn_id, self._gate.journal, self._gate.masker)
        try:
            await finish_in_thread(self._backup.record)
        except StoreError as error:
            self._session.emit(ev.Notice(str(error), "error"))
            return False
        return True

    def _record_decision(self) -> None:
        edited = self._call.arguments if self._permission.edited else None
        self._session.emit(ev.CallDecided(self._number, True, self._permission.by, edited))

    def _warn_if_unconfined(self, context: CallContext) -> None:
        """Say once in a turn what the dialog would have said of each command."""
        call = self._call
        if not call.resources.commands or context.sandbox or self._permission.was_asked:
            return
        if call.spec.name == UNCONFINED_SHELL:
            return
        warning = (
            f"There is no sandbox here ({self._gate.sandbox.problem}), so {call.spec.name} runs "
            "unasked with all your rights and the network. `toolchat doctor` gives the remedy."
        )
        if warning not in self._session.ledger.turn_notices:
            self._session.emit(ev.Notice(warning, "warning"))

    async def _record_start(self, fingerprint: str, diff: str) -> None:
        call = self._call
        hint = find_adoptable_hint(call.spec)
        running = ev.CallRunning(self._number, call.spec.effect, fingerprint, diff, hint)
        if await self._session.emit_if_saved(running):
            return
        if call.spec.effect != "read":
            raise _unrecorded_error()
        self._session.emit(running)

    def _report_progress(self, text: str, lines_above: int = 0) -> None:
        masked = self._gate.masker.mask(text)
        earlier = f"[{pluralize(lines_above, 'earlier line')} not kept]\n" if lines_above else ""
        self._progress = earlier + masked
        self._session.emit(ev.CallProgress(self._number, masked, lines_above))

    def _report_output(self, text: str) -> None:
        self._printed = (self._printed + text)[-MAX_PRINTED_CHARS:]
        self._session.emit(CallOutput(self._number, text))


def _unrecorded_error() -> CallBlockedError:
    return CallBlockedError(
        "not_run",
        "not run: the session cannot be saved, and no change runs unrecorded",
    )
