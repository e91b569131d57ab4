"""One form of the request, with its runs and their totals."""

from dataclasses import dataclass, field
from statistics import median

from toolchat.core import events as ev
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.destinations import Destination
from toolchat.devtools.experiments.outcomes import Hit, Outcome
from toolchat.devtools.intervals import Interval, wilson_interval
from toolchat.engine.trials import Trial

_MAX_TAIL_CHARS = 400


@dataclass(eq=False)
class Run:
    """One request. It has an outcome once it has ended, and a trial if it could be sent."""

    has_started: bool = False
    tail: str = ""
    """This is the end of what has streamed so far."""
    trial: Trial | None = None
    outcome: Outcome | None = None

    def observe(self, event: ev.Event) -> None:
        if isinstance(event, ev.CallStarted):
            self.tail += f" {event.name} "
        elif isinstance(event, ev.DELTAS):
            self.tail += event.text
        self.tail = self.tail[-_MAX_TAIL_CHARS:]


@dataclass(frozen=True)
class Score:
    hits: int
    runs: int

    @property
    def interval(self) -> Interval:
        return wilson_interval(self.hits, self.runs)

    def __str__(self) -> str:
        return f"{self.hits}/{self.runs}"


@dataclass(eq=False, kw_only=True)
class Variant:
    letter: str
    label: str
    changes: Changes
    destination: Destination
    model: str
    body: Json
    tools: list[ToolSpec]
    hosted_tools: list[str]
    """The provider would run these, so they are left out of what is sent."""
    estimate: ev.Usage
    """This is a guess at one run, from before there was any."""
    runs: list[Run] = field(default_factory=list)

    def name_run(self, run: Run) -> str:
        return f"{self.letter}{self.runs.index(run) + 1}"

    @property
    def outcomes(self) -> list[Outcome]:
        return [run.outcome for run in self.runs if run.outcome is not None]

    def score(self, hit: Hit) -> Score:
        counted = [outcome for outcome in self.outcomes if outcome.is_counted]
        return Score(sum(map(hit.is_met_by, counted)), len(counted))

    @property
    def seconds(self) -> float | None:
        """This is the median time of the runs that count."""
        times = [
            run.trial.reply.seconds
            for run in self.runs
            if run.trial and run.outcome and run.outcome.is_counted
        ]
        return median(times) if times else None

    @property
    def usages(self) -> list[ev.Usage]:
        replies = [run.trial.reply for run in self.runs if run.trial is not None]
        return [reply.usage for reply in replies if reply.usage is not None]

    @property
    def usage(self) -> ev.Usage:
        return sum(self.usages, ev.Usage())

    @property
    def likely_cost(self) -> float | None:
        """This is what one more run should cost, if the price is known."""
        cost = self.usage.cost
        return self.estimate.cost if cost is None else cost / len(self.usages)
