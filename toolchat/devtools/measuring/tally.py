"""Counts the runs of one case on one model."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from toolchat.core.events import Usage
from toolchat.devtools.cases.case import Case
from toolchat.devtools.checks import Run
from toolchat.devtools.intervals import Interval, wilson_interval

# A model's words differ in every run. Past the first limit, only a new kind of miss is kept.
MAX_EXAMPLES = 10
MAX_EXAMPLES_WITH_NEW_KINDS = 20


@dataclass
class Example:
    """One way in which runs went wrong. `tools check --json` prints these fields."""

    instead: str
    detail: str
    count: int = 1
    session: str | None = None
    """The first such run is kept as this session, unless the store failed."""


@dataclass(kw_only=True)
class Tally:
    number: int
    """This is the case's place in its file, from 1."""
    case: Case
    model: str
    planned: int
    hits: int = 0
    errors: int = 0
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)
    instead: Counter[str] = field(default_factory=Counter)
    """This counts the misses by kind."""
    doubts: Counter[str] = field(default_factory=Counter)
    """This counts the hits that prove little, by reason."""
    examples: list[Example] = field(default_factory=list)

    @property
    def runs(self) -> int:
        """A request that failed says nothing of the model, so it is not among these."""
        return self.hits + self.instead.total()

    @property
    def not_run(self) -> int:
        return self.planned - self.runs - self.errors

    @property
    def interval(self) -> Interval:
        return wilson_interval(self.hits, self.runs)

    def is_below(self, threshold: Fraction) -> bool:
        return self.hits < threshold * self.runs

    def passes(self, threshold: Fraction) -> bool:
        return self.runs == self.planned and not self.is_below(threshold)

    def add(self, run: Run) -> Example | None:
        """Count a run. If it went wrong in a new way, return its example."""
        self.model = run.model or self.model
        self.seconds += run.seconds
        self.usage += run.usage or Usage()
        if run.outcome == "hit":
            self.hits += 1
            if run.doubt:
                self.doubts[run.doubt] += 1
            return None
        if run.outcome == "error":
            self.errors += 1
        else:
            self.instead[run.instead] += 1
        return self._add_example(run)

    def _add_example(self, run: Run) -> Example | None:
        same_kind = [each for each in self.examples if each.instead == run.instead]
        for example in same_kind:
            if example.detail == run.detail:
                example.count += 1
                return None
        if len(self.examples) >= (MAX_EXAMPLES if same_kind else MAX_EXAMPLES_WITH_NEW_KINDS):
            return None
        self.examples.append(Example(run.instead, run.detail))
        return self.examples[-1]
