"""What a front end shows before, during and after shrinking."""

from dataclasses import dataclass, field
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.util.formatting import format_count, format_dollars, pluralize

Outcome = Literal["shrunk", "budget", "stopped", "no_verdict", "no_failure"]

# A refused request is free, and most of the accepted ones are far smaller than the original.
_LIKELY_PAID_COPIES = 5


@dataclass(frozen=True, kw_only=True)
class ShrinkPlan:
    """What shrinking would send, for the user to see first."""

    url: str
    model: str
    budget: int
    usage: ev.Usage
    """This is the estimate for one request of the original's size."""
    stripped: list[str]

    def describe(self) -> list[str]:
        likely = self._write_cost(min(self.budget, _LIKELY_PAID_COPIES))
        requests = pluralize(self.budget, "request")
        lines = [
            f"Shrinking sends up to {requests} for {self.model} to {self.url}, and runs no tool.",
            f"That is likely to take {likely}, and {self._write_cost(self.budget)} "
            "if every request is paid for at full size. Long replies add to that.",
        ]
        if self.usage.cost is None:
            lines.append("The model's price is not known.")
        if self.stripped:
            lines.append(describe_stripped(self.stripped))
        return lines

    def _write_cost(self, requests: int) -> str:
        tokens = f"about {format_count(self.usage.total * requests)} tokens"
        if self.usage.cost is None:
            return tokens
        return f"{tokens} ({format_dollars(self.usage.cost * requests)})"


@dataclass(frozen=True, kw_only=True)
class ShrinkProgress:
    """Where shrinking has got to. The sizes are in characters of JSON."""

    step: str
    sent: int
    budget: int
    size: int
    original_size: int

    def describe(self) -> str:
        sizes = f"{self.size:,} of {self.original_size:,} characters left"
        return f"{self.step} · {self.sent} of {self.budget} requests sent · {sizes}"


@dataclass(frozen=True, kw_only=True)
class ShrinkResult:
    """What shrinking has found. All of it is masked."""

    outcome: Outcome
    has_failed: bool
    """The original was seen to fail, and so was `smallest`."""
    summary: str
    notes: list[str]
    smallest: Json
    diagnoses: list[Diagnosis]
    """Their pointers lead into the original body."""
    sent: int
    curl: str
    report: str
    """This is Markdown, for a bug tracker."""


@dataclass
class Evidence:
    """What a comparison has shown: faults, and facts that are none."""

    diagnoses: list[Diagnosis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Evidence") -> None:
        self.diagnoses += other.diagnoses
        self.notes += other.notes


def describe_stripped(names: list[str]) -> str:
    return f"Left out, since the provider would run or store something: {', '.join(names)}."
