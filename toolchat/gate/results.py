"""The last step: gives each call its one result, masked, and cut to what the turn can afford."""

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.history import paging_advice
from toolchat.core.toolset import ToolResult
from toolchat.gate.budget import TurnBudget
from toolchat.gate.parts import Gate
from toolchat.util.text import head_and_tail

# No result is cut to less than this for the turn's sake. It is withheld instead.
_MIN_CUT_CHARS = 200
_WITHHELD = (
    "[error] the call succeeded, but its result is withheld: this turn has reached its limit"
)


class Results:
    """Only the first result that a call is given counts."""

    def __init__(self, gate: Gate, budget: TurnBudget | None, emit: Subscriber) -> None:
        self._result_chars = gate.limits.result_chars
        self._masker = gate.masker
        self._budget = budget
        self._emit = emit
        self._answered: set[int] = set()

    def succeed(self, number: int, result: ToolResult, seconds: float) -> None:
        self._end(number, "done", result, seconds)

    def fail(
        self,
        number: int,
        state: ev.CallState,
        message: str,
        *,
        debug: str = "",
        seconds: float = 0,
    ) -> None:
        self._end(number, state, ToolResult(f"[error] {message}", debug=debug), seconds)

    def _end(self, number: int, state: ev.CallState, result: ToolResult, seconds: float) -> None:
        if number in self._answered:
            return
        self._answered.add(number)

        # Masking comes before cutting, which could leave half a key unrecognised.
        whole = self._masker.mask(result.text)
        shown = self._cut(number, state, whole)
        self._emit(
            ev.CallEnded(
                call=number,
                state=state,
                shown=shown,
                whole=None if shown == whole else whole,
                media=result.media,
                seconds=round(seconds, 4),
                debug=self._masker.mask(result.debug),
            )
        )

    def _cut(self, number: int, state: ev.CallState, whole: str) -> str:
        shown = head_and_tail(whole, self._result_chars, paging_advice(number))
        if self._budget is None:
            return shown
        chars_left = self._budget.chars_left
        room = max(chars_left, _MIN_CUT_CHARS)
        if len(shown) <= room:
            return shown

        self._budget.reach_char_limit()
        if chars_left < _MIN_CUT_CHARS and state == "done":
            return _WITHHELD
        return head_and_tail(whole, room, "; this turn has reached its limit")
