"""How many calls, and how many characters of results, a turn can still afford."""

from dataclasses import dataclass

from toolchat.core.events import LimitName
from toolchat.core.ledger import Ledger
from toolchat.core.paging import MIN_PAGE_CHARS
from toolchat.gate.parts import Gate
from toolchat.util.formatting import pluralize


@dataclass(frozen=True)
class ReachedLimit:
    name: LimitName
    amount: int

    def __str__(self) -> str:
        if self.name == "calls":
            return pluralize(self.amount, "tool call")
        return f"{pluralize(self.amount, 'character')} of results"


class TurnBudget:
    """It reads the gate's limits anew each time, since the user may change them during a turn."""

    def __init__(self, gate: Gate, ledger: Ledger) -> None:
        self.reached_limit: ReachedLimit | None = None
        """This is the first limit that was reached. No call of a later reply runs."""
        self._gate = gate
        self._ledger = ledger

    @property
    def chars_left(self) -> int:
        """A small remainder counts as nothing, since no useful page would fit into it."""
        turn_chars = self._gate.limits.turn_chars
        left = turn_chars - self._ledger.turn_result_chars
        if left < min(MIN_PAGE_CHARS, turn_chars // 10):
            return 0
        return left

    @property
    def refusal(self) -> str:
        """The model reads this for each call past the limit."""
        return (
            f"not run: this turn has reached its limit of {self.reached_limit}. "
            "Answer with what you have"
        )

    def admit(self, call_count: int) -> int:
        """Return how many of a reply's calls may go ahead."""
        if self.reached_limit is not None:
            return 0
        max_calls = self._gate.limits.calls
        calls_left = max(0, max_calls - self._ledger.turn_calls)
        if call_count <= calls_left:
            return call_count
        self.reached_limit = ReachedLimit("calls", max_calls)
        return calls_left

    def reach_char_limit(self) -> None:
        if self.reached_limit is None:
            self.reached_limit = ReachedLimit("turn_chars", self._gate.limits.turn_chars)
