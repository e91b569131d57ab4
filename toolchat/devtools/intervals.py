"""How sure a count of hits is. Five of five still allows a true rate of 57%."""

import math
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    """The true rate of hits lies between these two, which are from 0 to 1, with 95% confidence."""

    low: float
    high: float

    def overlaps(self, other: "Interval") -> bool:
        return self.low <= other.high and other.low <= self.high

    def __str__(self) -> str:
        """Rounding never makes a bound 0% or 100%, which would claim too much."""
        return f"{_to_percent(self.low)}–{_to_percent(self.high)}%"


def wilson_interval(hits: int, runs: int) -> Interval:
    """Return Wilson's score interval, which unlike the usual one holds up for a few runs."""
    weight = runs + _Z**2
    centre = (hits + _Z**2 / 2) / weight
    variance = hits * (runs - hits) / runs if runs else 0
    margin = _Z * math.sqrt(variance + _Z**2 / 4) / weight
    low = 0 if hits == 0 else centre - margin
    high = 1 if hits == runs else centre + margin
    return Interval(low, high)


def _to_percent(rate: float) -> int:
    if rate in (0, 1):
        return round(rate * 100)
    return min(99, max(1, round(rate * 100)))
