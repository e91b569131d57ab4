"""The one path of every call: parse, validate, decide, record, run, shorten."""

import asyncio
import hashlib
import shlex
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from toolchat import events as ev
from toolchat.engine.approval import Answer, Approver, Question
from toolchat.engine.helpers import HELPERS, HelperRunner
from toolchat.engine.offer import Controls
from toolchat.engine.results import Results
from toolchat.engine.session import Session
from toolchat.engine.undo import Backup
from toolchat.engine.workbench import Workbench
from toolchat.errors import ToolchatError
from toolchat.gate import snapshots
from toolchat.gate.policy import Verdict
from toolchat.plugin import Preview
from toolchat.specs import ToolSpec, flat_name
from toolchat.text import one_line, to_json
from toolchat.toolbox.catalog import find_tool
from toolchat.toolbox.namespace import CallError, Prepared, Runner, Surroundings
from toolchat.wire.arguments import ArgumentsError, parse_object, read_arguments
from toolchat.wire.schemas import conform


class Stopped(Exception):
    """The user denied all the calls and stopped the turn."""


class _Ended(Exception):
    """A call goes no further."""

    def __init__(self, state: ev.CallState, message: str) -> None:
        super().__init__(message)
        self.state = state


class Batch:
    """The calls of one reply, or one that the user typed. Each gets exactly one result, whatever happens."""

    def __init__(self, bench: Workbench, session: Session, approver: Approver | None, *, in_turn: bool) -> None:
        self.results = Results(session, bench.limits, bench.masker, in_turn=in_turn)
        self._bench, self._session, self._approver, self._in_turn = bench, session, approver, in_turn
        self._helpers = HelperRunner(session, [], {})
        self._reads: list[asyncio.Task[None]] = []
        self._running: dict[int, float] = {}
        self._changed = False

    async def run(self, calls: list[ev.Call], controls: Controls, searchable: list[ToolSpec]) -> None:
        self._helpers = HelperRunner(self._session, searchable, self._bench.descriptions)
        state: ev.CallState = "cancelled"
        try:
            async with self._bench.in_use:
                for call, prepared in await self._validated(self.results.admit(calls), controls):
                    await self._take(call, prepared)
                await self._finish_reads()
        except Stopped:
            state = "denied"
            raise
        finally:
            for read in self._reads:
                read.cancel()
            for call in calls:
                if call.number in self._running:
                    message = "cancelled while it was running; it may have partly taken effect"
                    self.results.error(
                        call, "cancelled", message, seconds=time.monotonic() - self._running[call.number]
                    )
                else:
                    self.results.error(call, state, "not run: the user stopped the turn")

    async def _validated(self, calls: list[ev.Call], controls: Controls) -> list[tuple[ev.Call, Prepared]]:
        valid, bad = [], None
        tools = [*self._bench.catalog.tools, *HELPERS]
        for position, call in enumerate(calls):
            try:
                spec = self._find(tools, call)
                if objection := controls.objection(spec.name, position):
                    self.results.error(call, "not_run", f"not run: {objection}")
                    continue
                arguments, guess = read_arguments(call, spec.parameters)
                prepared = await self._prepare(spec, arguments)
                self._session.emit(
                    ev.CallReady(call.number, spec.name, spec.effect, prepared.arguments, guess), more_follows=True
                )
                valid.append((call, prepared))
            except (ArgumentsError, CallError) as error:
                bad = bad or call
                self.results.error(call, "invalid", str(error), debug=getattr(error, "debug", ""))
        if bad is None:
            return valid
        for call, _ in valid:
            culprit = one_line(bad.tool, 64)
            self.results.error(
                call, "not_run", f"not run: the call to {culprit} beside it was invalid. Send both again"
            )
        return []

    def _find(self, tools: list[ToolSpec], call: ev.Call) -> ToolSpec:
        if spec := find_tool(tools, call.name, call.namespace):
            return spec
        spell = str if call.style == "marker" or not self._in_turn else flat_name
        names = [spec.name for spec in tools if spec.namespace and not self._bench.policy.is_off(spec)]
        same_member = [name for name in names if name.rpartition(".")[2] == call.tool]
        near = same_member[:3] or get_close_matches(call.tool, names, 3)
        advice = "Did you mean" if near else "Some that exist:"
        listed = ", ".join(map(spell, near or names[:20])) or "none"
        raise CallError(f"there is no tool {one_line(call.name, 64)!r}. {advice} {listed}{'?' if near else ''}")

    def _runner(self, spec: ToolSpec) -> Runner:
        return self._bench.catalog.namespaces[spec.namespace].runner if spec.namespace else self._helpers

    async def _prepare(self, spec: ToolSpec, arguments: dict[str, Any]) -> Prepared:
        return await self._runner(spec).prepare(spec, conform(arguments, spec.parameters, spec.parameters))

    async def _finish_reads(self) -> None:
        await asyncio.gather(*self._reads)
        self._reads = []

    async def _take(self, call: ev.Call, prepared: Prepared) -> None:
        """Reads run side by side. A change waits for them, and holds up all that follows it."""
        is_read = prepared.spec.effect == "read"
        if not is_read:
            await self._finish_reads()
        try:
            if problem := self.results.over_budget():
                raise _Ended("not_run", problem)
            if self._changed and prepared.subjects.paths:  # An earlier call may have made a link.
                prepared = await self._prepare(prepared.spec, prepared.arguments)
            work = await self._start(call, await self._decide(call, prepared))
        except _Ended as ended:
            self.results.error(call, ended.state, str(ended))
        except CallError as error:
            self.results.error(call, "invalid", str(error), debug=error.debug)
        except (ToolchatError, OSError) as error:
            self.results.error(call, "not_run", f"not run: {error}")
        else:
            if is_read:
                self._reads.append(asyncio.ensure_future(work))
            else:
                self._changed = True
                await work

    def _judge(self, call: Prepared) -> Verdict:
        return self._bench.policy.judge(call.spec, call.arguments, call.subjects, attended=bool(self._approver))

    def _denied(self, call: ev.Call, by: str, message: str) -> _Ended:
        self._session.emit(ev.CallDecided(call.number, False, by), more_follows=True)
        return _Ended("denied", message)

    async def _decide(self, call: ev.Call, prepared: Prepared) -> Answer:
        verdict, spec, ledger = self._judge(prepared), prepared.spec, self._session.ledger
        if verdict.action == "deny":
            raise self._denied(call, verdict.reason, f"denied: {verdict.reason}")
        if self._in_turn and not spec.repeatable and ledger.has_run(fingerprint := _fingerprint(prepared)):
            if not ledger.changed_since(fingerprint):
                raise _Ended("skipped", "not run again: the same call already ran in this turn. Use its result")
            if spec.effect == "irreversible":
                verdict = Verdict("ask", "it repeats an irreversible call of this turn")
                if not self._approver:
                    raise self._denied(call, "nobody to ask", f"not run again: {verdict.reason}")
        if verdict.action == "run":
            return Answer("approve", Question(prepared, verdict, None, {}, self._reviser(spec)), by=verdict.reason)
        if not self._approver:
            flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in verdict.rules or [spec.name])
            self._session.emit(
                ev.Notice(f"{spec.name} was denied, with nobody to ask. To permit it: {flags}", "warning")
            )
            raise self._denied(
                call, "nobody to ask", f"denied: it needs approval ({verdict.reason}), and nobody is here to give it"
            )
        answer = await self._approver(await self._question(prepared, verdict))
        if answer.action == "approve":
            if answer.grant:
                self._bench.policy.grant(answer.grant, answer.scope)
            return answer
        denial = self._denied(call, answer.by, "denied by the user" + (f": {answer.reason}" if answer.reason else ""))
        if answer.action == "stop":
            raise Stopped
        raise denial

    async def _question(self, call: Prepared, verdict: Verdict) -> Question:
        digests = {} if call.spec.effect == "read" else await asyncio.to_thread(snapshots.digests, call.subjects.paths)
        try:
            preview = await self._runner(call.spec).preview(call, await self._bench.surroundings(call))
        except CallError as error:
            if not (verdict.guarded or error.debug):  # The tool foresees its failure, so nobody need be asked.
                raise
            preview = Preview("", note=f"No preview: {error}")  # The model must not learn of a secret this way.
        return Question(call, verdict, preview, digests, self._reviser(call.spec))

    def _reviser(self, spec: ToolSpec) -> Callable[[str], Awaitable[Question]]:
        async def revise(text: str) -> Question:
            try:
                call = await self._prepare(spec, parse_object(text))
            except ArgumentsError as error:
                raise CallError(str(error)) from None
            if (verdict := self._judge(call)).action == "deny":
                raise CallError(f"denied: {verdict.reason}")
            return replace(await self._question(call, verdict), edited=True)

        return revise

    async def _start(self, call: ev.Call, answer: Answer) -> Awaitable[None]:
        """The last checks, and the record. Nothing is awaited between them and the run."""
        question, prepared = answer.question, answer.question.call
        around = await self._bench.surroundings(prepared)
        backup = Backup(self._bench, self._session, prepared)
        await backup.take()
        if question.digests and question.digests != await asyncio.to_thread(snapshots.digests, question.digests):
            raise _Ended("not_run", "not run: the file changed after the preview. Read it again first")
        if (verdict := self._judge(prepared)).action == "deny":
            raise self._denied(call, verdict.reason, f"denied: {verdict.reason}")
        by = f"{answer.by}, with {', '.join(answer.grant)} {answer.scope}" if answer.grant else answer.by
        decided = ev.CallDecided(call.number, True, by, prepared.arguments if question.edited else None)
        self._session.emit(decided, more_follows=True)
        running = ev.CallRunning(call.number, prepared.spec.effect, _fingerprint(prepared))
        if prepared.spec.effect == "read":
            self._session.emit(running)
        elif not (backup.record() and self._session.emit_if_saved(running)):
            backup.finish()
            raise _Ended("not_run", "not run: the session cannot be saved, and no change runs unrecorded")
        self._running[call.number] = time.monotonic()
        preface = (
            f"[The user edited the arguments to {one_line(to_json(prepared.arguments), 1500)}]"
            if question.edited
            else ""
        )
        return self._execute(call, prepared, around, backup, preface)

    async def _execute(
        self, call: ev.Call, prepared: Prepared, around: Surroundings, backup: Backup, note: str
    ) -> None:
        def progress(text: str) -> None:
            self._session.emit(ev.CallProgress(call.number, self._bench.masker.mask(text)))

        started = self._running[call.number]
        try:
            result = await self._runner(prepared.spec).run(prepared, around, progress)
        except CallError as error:
            message = f"{error}\n{note}".strip()
            self.results.error(call, "failed", message, debug=error.debug, seconds=time.monotonic() - started)
        else:
            self.results.done(
                call,
                replace(result, text=f"{note}\n{result.text}" if note else result.text),
                time.monotonic() - started,
            )
        finally:
            backup.finish()


def _fingerprint(call: Prepared) -> str:
    return hashlib.sha256(f"{call.spec.name} {call.canonical}".encode()).hexdigest()[:24]
