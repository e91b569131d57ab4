"""Works out what has to go from a history for it to fit a number of tokens."""

from dataclasses import replace
from itertools import pairwise

from toolchat.core.history import History
from toolchat.core.trims import Trim

# A line stands in for an entry that is omitted, so a small one is not worth it.
_STAND_IN_TOKENS = 40
_MIN_OMITTED_TOKENS = 100

# A turn that is too large by itself loses its largest entries, until this share of it is left.
_OVERSIZED_TURN_SHARE = 0.1


class TrimPlanner:
    """Plans each trim from the whole history, so that what one leaves out can return in the next.

    The history must not grow while the planner is in use.
    """

    def __init__(self, history: History) -> None:
        self._whole = [entry.estimated_tokens for entry in history.entries]
        self._short = [entry.shortened.estimated_tokens for entry in history.entries]
        self._end = len(history.entries)
        self._past_turns = [range(start, end) for start, end in pairwise(history.turn_starts)]
        self._current_turn = range(history.turn_start, self._end)

    def measure(self, trim: Trim) -> int:
        """Estimate the tokens that a trim leaves."""
        return self._measure(trim, range(trim.first_kept, self._end))

    def smallest(self, *, cut_newest: bool) -> Trim:
        """Leave only the current turn, with its newest results shortened or whole."""
        first_whole = self._end if cut_newest else self._end - 1
        return Trim(first_kept=self._current_turn.start, first_whole=first_whole)

    def plan(self, target: float, *, cut_newest: bool) -> Trim:
        """Shed what is too large by itself, then the oldest results, and then the oldest turns."""
        newest = self._end - 1
        cut = {
            position
            for position in range(newest)
            if self._whole[position] > target and self._can_shorten(position)
        }
        if cut_newest and self._can_shorten(newest):
            cut.add(newest)

        oversized_turns = [turn for turn in self._past_turns if self._shortest(turn) > target]
        omitted = {position for turn in oversized_turns for position in self._largest_of(turn)}
        trim = Trim(cut=frozenset(cut), omitted=frozenset(omitted))

        trim = self._shorten_oldest(trim, target)
        return self._drop_oldest(trim, target, oversized_turns)

    def find_oversized(self) -> set[int]:
        """Return the entries of the current turn that are to blame if it does not fit alone."""
        return self._largest_of(self._current_turn)

    def find_shortened(self, trim: Trim) -> list[int]:
        return [
            position
            for position in range(trim.first_kept, self._end)
            if trim.shortens(position) and self._can_shorten(position)
        ]

    def count_dropped_turns(self, trim: Trim) -> int:
        return sum(turn.start < trim.first_kept for turn in self._past_turns)

    def _shorten_oldest(self, trim: Trim, target: float) -> Trim:
        excess = self.measure(trim) - target
        first_whole = 0
        while excess > 0 and first_whole < self._end - 1:
            if first_whole not in trim.cut and first_whole not in trim.omitted:
                excess -= self._whole[first_whole] - self._short[first_whole]
            first_whole += 1
        return replace(trim, first_whole=first_whole)

    def _drop_oldest(self, trim: Trim, target: float, oversized_turns: list[range]) -> Trim:
        excess = self.measure(trim) - target
        first_kept = 0
        for turn in self._past_turns:
            # Omitting a turn's entries serves to keep the turns before it, and here there are none.
            if excess <= 0 and turn not in oversized_turns:
                break
            excess -= self._measure(trim, turn)
            first_kept = turn.stop
        omitted = frozenset(position for position in trim.omitted if position >= first_kept)
        return replace(trim, first_kept=first_kept, omitted=omitted)

    def _largest_of(self, turn: range) -> set[int]:
        left = self._shortest(turn)
        allowed = left * _OVERSIZED_TURN_SHARE
        largest = set()
        for position in sorted(turn, key=lambda position: -self._short[position]):
            if left <= allowed or self._short[position] < _MIN_OMITTED_TOKENS:
                break
            largest.add(position)
            left -= self._short[position]
        return largest

    def _can_shorten(self, position: int) -> bool:
        return self._short[position] < self._whole[position]

    def _shortest(self, turn: range) -> int:
        return sum(self._short[position] for position in turn)

    def _measure(self, trim: Trim, positions: range) -> int:
        tokens = 0
        for position in positions:
            if position in trim.omitted:
                tokens += _STAND_IN_TOKENS
            elif trim.shortens(position):
                tokens += self._short[position]
            else:
                tokens += self._whole[position]
        return tokens
