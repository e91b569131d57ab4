"""An experiment: the variants of one request, and the sending of their runs."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from string import ascii_uppercase

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.destinations import Destination, Destinations
from toolchat.devtools.experiments.edited_tools import find_edited
from toolchat.devtools.experiments.outcomes import Hit, Outcome, read_outcome
from toolchat.devtools.experiments.source import Source
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.engine.model import Model
from toolchat.engine.trials import Trial
from toolchat.util.urls import is_same_origin

DEFAULT_RUNS = 10
MAX_RUNS = 200
MAX_VARIANTS = 12
MAX_PARALLEL = 4
# A reply is guessed to be this long if the recorded one does not say.
_USUAL_OUTPUT_TOKENS = 200


@dataclass(frozen=True)
class Plan:
    """What the next batch would send."""

    counts: dict[Variant, int]

    @property
    def requests(self) -> int:
        return sum(self.counts.values())

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(variant.destination.place for variant in self.counts))

    @property
    def tokens(self) -> int:
        return sum(variant.estimate.total * count for variant, count in self.counts.items())

    @property
    def cost(self) -> float | None:
        """The cost is None unless every price is known."""
        total = 0.0
        for variant, count in self.counts.items():
            cost = 0 if variant.destination.server.profile.embedded else variant.likely_cost
            if cost is None:
                return None
            total += cost * count
        return total


class Experiment:
    """It sends nothing until `run` is called, and has no way to run a tool. Close it when done."""

    def __init__(self, source: Source, destinations: Destinations) -> None:
        self.source = source
        self.destinations = destinations
        self.variants: list[Variant] = []
        self.hit: Hit | None = None
        """Only the user knows what is right, and the recorded call may be just what was wrong."""
        self.batch_size = DEFAULT_RUNS
        self.edited_tools: dict[str, Json] = {}
        """These loaded tools differ from the request's, in these fields."""
        self.stop_reason = ""
        """If the last batch left runs out by itself, this says why."""
        self.on_change: Callable[[], None] = lambda: None
        self._queue: deque[tuple[Variant, Run]] = deque()
        self._batch: asyncio.Task[object] | None = None
        self._home_model = self._choose_home_model()
        self.unchanged_body: Json = {}
        """This is the first variant's body, even if that has been removed."""

    @property
    def _is_at_recorded_server(self) -> bool:
        request = self.source.request
        base_url = self.destinations.home.server.profile.base_url
        return request is not None and is_same_origin(request.sent.url, base_url)

    def _choose_home_model(self) -> str:
        home = self.destinations.home
        if home.server.profile.embedded:  # Its name is a file to load, which no session may choose.
            return home.server.profile.model
        recorded = self.source.parsed.model
        if self._is_at_recorded_server and recorded:
            return recorded
        # As in the chat, a program's request keeps its model unless the user has named one.
        if self.source.is_from_program:
            return home.choice.model or recorded or home.server.profile.model
        return home.server.profile.model or recorded

    async def start(self) -> None:
        """Add the first variant, which has no changes."""
        self.unchanged_body = (await self.add(Changes())).body

    async def compare_tools(self, loaded: Sequence[ToolSpec]) -> None:
        self.edited_tools = await asyncio.to_thread(find_edited, self.source, loaded)

    def asks_the_same_as(self, other: "Experiment") -> bool:
        return (
            self.source.position == other.source.position
            and self.destinations.home.server.address == other.destinations.home.server.address
            and self.unchanged_body == other.unchanged_body
        )

    @property
    def has_work(self) -> bool:
        return any(
            variant.runs or variant.body is not self.unchanged_body for variant in self.variants
        )

    def reopen(self, destinations: Destinations) -> None:
        """Go on after `close`, with new connections to the same servers, or raise ConfigError."""
        moved = {self.destinations.home: destinations.home}
        for variant in self.variants:
            old = variant.destination
            if old not in moved:
                moved[old] = destinations.find(old.choice, self.source.dialect)
        for variant in self.variants:
            variant.destination = moved[variant.destination]
        self.destinations = destinations

    # Variants

    async def add(
        self, changes: Changes, destination: Destination | None = None, model: str = ""
    ) -> Variant:
        """Add a variant, by default for the first server and its model, or raise ToolchatError."""
        destination = destination or self.destinations.home
        variant = await asyncio.to_thread(
            self._make_variant, changes, destination, model or self._home_model
        )
        if len(self.variants) == MAX_VARIANTS:
            raise ToolchatError(f"An experiment has at most {MAX_VARIANTS} variants. Remove one.")
        for other in self.variants:
            if other.destination is destination and other.body == variant.body:
                raise ToolchatError(f"That changes nothing: it is the same as {other.letter}.")
        taken = {other.letter for other in self.variants}
        variant.letter = next(letter for letter in ascii_uppercase if letter not in taken)
        self.variants.append(variant)
        return variant

    def _make_variant(self, changes: Changes, destination: Destination, model: str) -> Variant:
        source = self.source
        body = source.body
        if source.request is None:  # The chat would send the file with its own options too.
            body = self.destinations.home.sender.prepare(source.dialect, body)
        body = changes.apply(source, body | {"model": model} if model else body)

        labels = changes.list_labels(source)
        if destination is not self.destinations.home and not destination.server.profile.embedded:
            labels.insert(0, f"{model} at {destination.server.place}")
        elif model != (self._home_model if labels else source.parsed.model):
            labels.insert(0, model)
        reply = source.request.reply if source.request else None
        output_tokens = reply.usage.output if reply and reply.usage else 0
        return Variant(
            letter="",
            label=" · ".join(labels) or "unchanged",
            changes=changes,
            destination=destination,
            model=model,
            body=body,
            tools=source.list_specs(body),
            hosted_tools=source.dialect.strip_hosted_tools(body)[1],
            estimate=destination.sender.estimate_cost(body, output_tokens or _USUAL_OUTPUT_TOKENS),
        )

    # Runs

    def plan(self) -> Plan:
        """Variants that are behind catch up. When none is, each gets a batch more."""
        had = {len(variant.runs) for variant in self.variants}
        goal = max(had) + self.batch_size if len(had) == 1 else max(*had, self.batch_size)
        counts = {variant: goal - len(variant.runs) for variant in self.variants}
        return Plan({variant: count for variant, count in counts.items() if count})

    async def run(self) -> None:
        """Send what `plan` says. A stop keeps the runs that have ended."""
        if self.is_running:
            return
        counts = self.plan().counts
        self.stop_reason = ""
        self._batch = asyncio.current_task()
        batches = [[(variant, Run()) for _ in range(count)] for variant, count in counts.items()]
        # They take turns, so that a stop or a slow minute is the same to all of them.
        self._queue.extend(each for turn in zip_longest(*batches) for each in turn if each)
        for variant, run in self._queue:
            variant.runs.append(run)

        # The local model's runs would only share the processor, and each be timed as slower.
        is_local = any(variant.destination.server.profile.embedded for variant in counts)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(1 if is_local else MAX_PARALLEL):
                    group.create_task(self._work())
        finally:
            self._batch = None
            self._queue.clear()
            for variant in counts:
                variant.runs = [run for run in variant.runs if run.outcome is not None]
            self.on_change()

    @property
    def is_running(self) -> bool:
        return self._batch is not None

    def stop(self) -> None:
        """Cancel the task that awaits `run`, if there is one."""
        if self._batch is not None and not self._batch.cancelling():
            self._batch.cancel()

    async def close(self) -> None:
        """End the runs first, since one that went on would open its connection again."""
        self.stop()
        if self._batch is not None:
            await asyncio.wait([self._batch])
        await self.destinations.close()

    async def _work(self) -> None:
        while self._queue:
            variant, run = self._queue.popleft()
            run.has_started = True
            self.on_change()
            try:
                run.trial = await self._send(variant, run)
            except ToolchatError as error:
                run.outcome = Outcome.failure(str(error))
                self._give_up_on(variant, str(error))
            else:
                self._stop_if_hopeless(variant, run.trial)
                run.outcome = await read_outcome(run.trial, variant.tools, self.source)
            self.on_change()

    async def _send(self, variant: Variant, run: Run) -> Trial:
        def observe(event: ev.Event) -> None:
            run.observe(event)
            self.on_change()

        send = partial(
            variant.destination.sender.send,
            self.source.dialect,
            variant.body,
            observe,
            first_call=self.source.history.next_call_number,
            is_literal=self.source.is_from_program,
            literal_names=self.source.literal_names,
        )
        # A server's errors belong to the results, while a rate limit is only to be waited out.
        trial = await send(retries=False)
        refusal = trial.refusal
        if refusal is not None and refusal.is_account_problem and refusal.may_pass:
            return await send(retries=True)
        return trial

    def _stop_if_hopeless(self, variant: Variant, trial: Trial) -> None:
        refusal = trial.refusal
        place = variant.destination.place
        if refusal is not None and refusal.is_account_problem:
            self._queue.clear()
            cause = f"{refusal} {trial.advice}".strip()
            self.stop_reason = f"Stopped for a problem with the account at {place}. {cause}"
        elif refusal is not None and refusal.is_unknown_path:
            api = self.source.dialect.native.name
            self._give_up_on(variant, f"{place} does not speak the request's API, {api}.")
        elif refusal is not None and refusal.status == 404:
            self._give_up_on(variant, str(refusal))
        elif trial.reply.interrupted and not trial.has_answered:
            was_well = any(outcome.is_counted for outcome in variant.outcomes[-1:])
            if not was_well:  # One lost connection does not show that a server is gone.
                self._give_up_on(variant, trial.reply.problem)

    def _give_up_on(self, variant: Variant, reason: str) -> None:
        self._queue = deque(each for each in self._queue if each[0] is not variant)
        self.stop_reason = self.stop_reason or f"Stopped {variant.letter}. {reason}"


async def open_experiment(source: Source, model: Model, kept: list[Experiment]) -> Experiment:
    """Go on with a kept experiment on the same request and server, or else keep a new one."""
    fresh = Experiment(source, Destinations(model))
    await fresh.start()
    for experiment in kept:
        if experiment.asks_the_same_as(fresh):
            experiment.reopen(fresh.destinations)
            return experiment
    kept.append(fresh)
    return fresh
