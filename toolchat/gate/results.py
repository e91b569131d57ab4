"""The last step: gives each call its one result, masked, and cut to what the turn can afford."""

from dataclasses import dataclass, replace

from toolchat.core import events as ev
from toolchat.core.approval import MadeUpResult
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import CallError
from toolchat.core.paging import MIN_PAGE_CHARS, cut_result, paging_call
from toolchat.core.status import CallTraffic
from toolchat.core.toolset import ToolResult
from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_result
from toolchat.gate.budget import TurnBudget
from toolchat.gate.errors import InvalidCallError
from toolchat.gate.parts import Gate
from toolchat.util.text import one_line, repair_surrogates, visible

MAX_OUTCOME_CHARS = 60
MAX_REPEATING_FRAME_CHARS = 2000
_EMPTY = "(empty)"


@dataclass(frozen=True)
class _Shown:
    """What the model gets of a result."""

    text: str
    remark: str = ""
    """If that is not all, this follows the outcome, which speaks of the whole result."""
    limit: ev.LimitName | None = None


class Results:
    """Only the first result that a call is given counts."""

    def __init__(self, gate: Gate, budget: TurnBudget | None, emit: Subscriber) -> None:
        self._gate = gate
        self._masker = gate.masker
        self._budget = budget
        self._emit = emit
        self._answered: set[int] = set()
        self._traffic: dict[int, list[TrafficLine]] = {}
        self._given_rooms: dict[int, int] = {}

    @property
    def room(self) -> int:
        """A result of up to this many characters would now reach the model whole."""
        if self._budget is None:
            return self._result_chars
        return min(self._result_chars, max(self._budget.chars_left, MIN_PAGE_CHARS))

    @property
    def _result_chars(self) -> int:
        return max(self._gate.limits.result_chars, MIN_PAGE_CHARS)

    def give_room(self, number: int) -> int:
        """Return the room for a call that starts now, and keep it for the call's record."""
        self._given_rooms[number] = self.room
        return self._given_rooms[number]

    def add_traffic(self, number: int, lines: list[TrafficLine]) -> None:
        """Show a running call's lines, and keep them for its result, however the call ends."""
        if number not in self._answered:
            self._traffic.setdefault(number, []).extend(lines)
            self._emit(CallTraffic(number, lines))

    def succeed(self, number: int, result: ToolResult, seconds: float) -> None:
        self._end(number, "done", result, seconds)

    def report_failure(self, number: int, error: CallError, seconds: float) -> None:
        """Answer a call that was started and has failed."""
        result = ToolResult(
            f"[error] {str(error).strip()}",
            media=error.media,
            debug=error.debug,
            outcome=error.outcome,
            faults=error.faults,
        )
        self._end(number, "failed", result, seconds, did_not_run=error.did_not_run)

    def make_up(self, number: int, result: MadeUpResult, answered_by: ev.Answerer) -> None:
        """Answer a call that has not run, in the form that its tool's answer would have."""
        text = repair_surrogates(result.text)
        if not text.strip():  # Some servers refuse a blank result.
            text = _EMPTY
        state: ev.CallState = "done"
        if result.is_error:
            state = "failed"
            text = f"[error] {text.strip()}"
        self._end(number, state, ToolResult(text), seconds=0, answered_by=answered_by)

    def fail(
        self,
        number: int,
        state: ev.CallState,
        message: str,
        *,
        debug: str = "",
        outcome: str = "",
        seconds: float = 0,
    ) -> None:
        result = ToolResult(f"[error] {message}", debug=debug, outcome=outcome)
        self._end(number, state, result, seconds)

    def reject(self, number: int, error: CallError) -> None:
        """Answer a call that is invalid."""
        result = ToolResult(f"[error] {error}", debug=error.debug)
        mended = error if isinstance(error, InvalidCallError) else None
        self._end(number, "invalid", result, seconds=0, mended=mended)

    def refuse(self, number: int) -> None:
        """Answer a call that is past the limit which the turn has reached."""
        assert self._budget is not None
        assert self._budget.reached_limit is not None
        self._answered.add(number)
        shown = f"[error] {self._budget.refusal}"
        limit = self._budget.reached_limit.name
        self._emit(ev.CallEnded(number, "not_run", shown, outcome="past the limit", limit=limit))

    def _end(
        self,
        number: int,
        state: ev.CallState,
        result: ToolResult,
        seconds: float,
        mended: InvalidCallError | None = None,
        did_not_run: bool = False,
        answered_by: ev.Answerer = "tool",
    ) -> None:
        if number in self._answered:
            return
        self._answered.add(number)

        # Masking comes before cutting, which could leave half a key unrecognised.
        whole = self._masker.mask(result.text)
        shown = self._cut(number, state, whole)
        traffic = self._traffic.pop(number, [])
        if shown.text != whole or result.media:
            traffic = list(map(_shorten_reply, traffic))
        self._emit(
            ev.CallEnded(
                call=number,
                state=state,
                shown=shown.text,
                whole=None if shown.text == whole else whole,
                media=result.media,
                seconds=round(seconds, 4),
                debug=_leave_out_traffic(self._masker.mask(result.debug), traffic),
                outcome=self._write_outcome(result.outcome, shown.remark),
                limit=shown.limit,
                mends=mended.mends if mended else [],
                schema_mends=mended.schema_mends if mended else [],
                faults=[self._masker.mask(fault) for fault in result.faults],
                definition=result.definition,
                traffic=traffic,
                did_not_run=did_not_run,
                answered_by=answered_by,
                room=self._given_rooms.get(number, 0),
            )
        )

    def _cut(self, number: int, state: ev.CallState, whole: str) -> _Shown:
        room = self.room
        if len(whole) <= room:
            return _Shown(whole)
        if self._budget is None or room == self._result_chars:
            return _Shown(cut_result(whole, room, number), "cut")

        self._budget.reach_char_limit()
        if self._budget.chars_left < MIN_PAGE_CHARS and state == "done":
            return _Shown(_write_withheld(number, len(whole)), "withheld", "turn_chars")
        # A failure ends with its cause. A page ends with where the next one starts, and the model
        # would go on from there.
        text = cut_result(whole, room, number, keep_tail=state != "done", at_limit=True)
        return _Shown(text, "cut", "turn_chars")

    def _write_outcome(self, outcome: str, remark: str) -> str:
        words = one_line(self._masker.mask(outcome), MAX_OUTCOME_CHARS)
        if words and remark:
            words += f" · {remark}"
        return visible(words)


def _leave_out_traffic(debug: str, traffic: list[TrafficLine]) -> str:
    """Of a server's last words, only those from before the call are not in its traffic already."""
    if not traffic:
        return debug
    known = {line.text.strip() for line in traffic}
    return "\n".join(line for line in debug.split("\n") if line.strip() not in known)


def _shorten_reply(line: TrafficLine) -> TrafficLine:
    """A large result is stored whole, and need not be stored again in the frame that brought it."""
    if not is_result(line) or len(line.text) <= MAX_REPEATING_FRAME_CHARS:
        return line
    start = line.text[:MAX_REPEATING_FRAME_CHARS]
    return replace(line, text=f"{start}… [the rest is in the result]")


def _write_withheld(number: int, chars: int) -> str:
    return (
        "[error] the call succeeded, but its result is withheld: this turn has reached its limit. "
        f"If you may go on, read it with {paging_call(number, 0, chars)}"
    )
