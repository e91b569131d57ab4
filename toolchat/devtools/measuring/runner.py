"""Asks each model each case, several runs at once, and keeps what went wrong."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ToolchatError
from toolchat.devtools.cases.case import Case
from toolchat.devtools.checks import Run, prepare_checks, run_case
from toolchat.devtools.measuring.tally import Example, Tally
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.util.network.proxies import is_loopback

JOBS_FOR_A_REMOTE_SERVER = 4
# Each error has been retried already. After this many in a row, a case or a model is given up.
MAX_ERRORS_OF_A_CASE = 3
MAX_ERRORS_OF_A_MODEL = 6


def choose_jobs(profile: Profile, given: int | None) -> int:
    """A server on this machine mostly queues requests, which would only inflate their times."""
    if profile.embedded:
        return 1
    is_local = is_loopback(urlsplit(profile.base_url).hostname or "")
    return given or (1 if is_local else JOBS_FOR_A_REMOTE_SERVER)


class _Contestant:
    """One model, with a tally for each case."""

    def __init__(self, conversation: Conversation, tallies: list[Tally]) -> None:
        self.conversation = conversation
        self.tallies = tallies
        self._errors_in_a_row = 0
        self._errors_by_case: Counter[int] = Counter()
        self._has_answered = False
        self._is_unreachable = False

    def note(self, tally: Tally, run: Run) -> None:
        if run.outcome == "error":
            self._errors_in_a_row += 1
            self._errors_by_case[tally.number] += 1
        else:
            self._errors_in_a_row = 0
            self._errors_by_case[tally.number] = 0
        kinds = {type(record.event) for record in run.records}
        self._has_answered |= run.refusal is not None or ev.StreamReceived in kinds
        self._is_unreachable = ev.RequestSent in kinds and not self._has_answered

    def has_given_up(self, tally: Tally) -> bool:
        if self._is_unreachable or self._errors_in_a_row >= MAX_ERRORS_OF_A_MODEL:
            return True
        return self._errors_by_case[tally.number] >= MAX_ERRORS_OF_A_CASE


class CheckRunner:
    """Its tallies hold what there is so far, however `run` ends."""

    def __init__(self, workspace: Workspace, cases: Sequence[Case], notify: Subscriber) -> None:
        self._workspace = workspace
        self._cases = cases
        self._notify = notify
        self._contestants: list[_Contestant] = []
        self._can_store = True

    @property
    def tallies_by_model(self) -> list[list[Tally]]:
        return [each.tallies for each in self._contestants]

    async def add_model(self, conversation: Conversation, runs: int) -> None:
        """Plan the runs of a conversation's model, or raise ToolchatError if all would fail."""
        await prepare_checks(self._cases, conversation)
        model = conversation.model.connection.profile.model
        tallies = [
            Tally(number=number, case=case, model=model, planned=runs)
            for number, case in enumerate(self._cases, 1)
        ]
        self._contestants.append(_Contestant(conversation, tallies))

    async def run(self, jobs: int | None, on_run: Callable[[], None]) -> None:
        """Make every run. Raise ToolchatError for a refused key, or a mistake in the options."""
        profile = self._contestants[0].conversation.model.profile
        jobs = choose_jobs(profile, jobs)
        if not profile.embedded:
            await self._run_together(self._contestants, jobs, on_run)
            return
        for contestant in self._contestants:  # Only one model is in memory at a time.
            await self._run_together([contestant], jobs, on_run)
            await contestant.conversation.model.close()

    async def _run_together(
        self, contestants: Sequence[_Contestant], jobs: int, on_run: Callable[[], None]
    ) -> None:
        for each in contestants:  # The time of a first run should not include this.
            await each.conversation.model.connect()
        queue = _list_runs(contestants)

        async def work() -> None:
            for contestant, tally in queue:
                await self._run_once(contestant, tally)
                on_run()

        workers = [asyncio.create_task(work()) for _ in range(jobs)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _run_once(self, contestant: _Contestant, tally: Tally) -> None:
        run = await run_case(tally.case, contestant.conversation)
        if run.is_key_refused:
            raise ToolchatError(run.detail)
        contestant.note(tally, run)
        example = tally.add(run)
        if example is not None and self._can_store:
            await self._keep(run, example)

    async def _keep(self, run: Run, example: Example) -> None:
        records = list(map(_mark_as_check, run.records))
        try:
            info = await self._workspace.sessions.store_records(self._workspace.path, records)
        except ToolchatError as error:
            if self._can_store:
                self._notify(ev.Notice(f"Misses are not kept as sessions. {error}", "warning"))
            self._can_store = False
        else:
            example.session = info.id


def _list_runs(contestants: Sequence[_Contestant]) -> Iterator[tuple[_Contestant, Tally]]:
    """Go model by model, since a local server may have to load each."""
    for contestant in contestants:
        for tally in contestant.tallies:
            for _ in range(tally.planned):
                if not contestant.has_given_up(tally):
                    yield contestant, tally


def _mark_as_check(record: ev.Record) -> ev.Record:
    if isinstance(record.event, ev.TurnEnded):
        return ev.Record(record.at, replace(record.event, is_check=True))
    return record
