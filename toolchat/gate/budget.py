"""How many calls, and how many characters of results, a turn can still afford."""

from toolchat.config.schema import Limits
from toolchat.core.ledger import Ledger
from toolchat.util.formatting import pluralize


class TurnBudget:
    def __init__(self, limits: Limits, ledger: Ledger) -> None:
        self.reached_limit: str | None = None
        """This names the first limit that was reached. No call of a later reply runs."""
        self._limits = limits
        self._ledger = ledger

    @property
    def chars_left(self) -> int:
        return self._limits.turn_chars - self._ledger.turn_result_chars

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
        calls_left = max(0, self._limits.calls - self._ledger.turn_calls)
        if call_count <= calls_left:
            return call_count
        self.reached_limit = f"{pluralize(self._limits.calls, 'call')} (limits.calls)"
        return calls_left

    def reach_char_limit(self) -> None:
        if self.reached_limit is None:
            chars = self._limits.turn_chars
            self.reached_limit = f"{chars:,} characters of results (limits.turn_chars)"
