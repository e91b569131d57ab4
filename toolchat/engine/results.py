"""Gives each call its one result: masked, and cut to what the turn can still afford."""

from toolchat import events as ev
from toolchat.config.schema import Limits
from toolchat.engine.session import Session
from toolchat.history import paging_advice
from toolchat.masking import Masker
from toolchat.text import head_and_tail
from toolchat.toolbox.namespace import Result

_SHORTEST_CUT = 200
"""Below this, a result is sent whole or not at all."""


class Results:
    def __init__(self, session: Session, limits: Limits, masker: Masker, *, in_turn: bool) -> None:
        self.limit = ""
        """The turn limit that was reached, if one was."""
        self._session, self._limits, self._masker, self._in_turn = session, limits, masker, in_turn
        self._answered: set[int] = set()

    def admit(self, calls: list[ev.Call]) -> list[ev.Call]:
        """The calls that are within the turn's count. The rest are answered here."""
        if not self._in_turn:
            return calls
        room = 0 if self.limit else max(0, self._limits.calls - self._session.ledger.calls)
        for call in calls[room:]:
            self.limit = self.limit or f"{self._limits.calls:,} calls (limits.calls)"
            self.error(call, "not_run", self._refusal())
        return calls[:room]

    def over_budget(self) -> str:
        if self._chars_left() > 0:
            return ""
        self._reach_character_limit()
        return self._refusal()

    def done(self, call: ev.Call, result: Result, seconds: float) -> None:
        self._end(call, "done", result, seconds)

    def error(self, call: ev.Call, state: ev.CallState, message: str, *, debug: str = "", seconds: float = 0) -> None:
        self._end(call, state, Result(f"[error] {message}", debug=debug), seconds)

    def _refusal(self) -> str:
        return f"not run: this turn has reached its limit of {self.limit}. Answer with what you have"

    def _chars_left(self) -> int:
        return self._limits.turn_chars - self._session.ledger.chars if self._in_turn else self._limits.result_chars

    def _reach_character_limit(self) -> None:
        self.limit = self.limit or f"{self._limits.turn_chars:,} characters of results (limits.turn_chars)"

    def _end(self, call: ev.Call, state: ev.CallState, result: Result, seconds: float) -> None:
        if call.number in self._answered:
            return
        self._answered.add(call.number)
        whole = self._masker.mask(result.text)
        shown = head_and_tail(whole, self._limits.result_chars, paging_advice(call.number))
        if len(shown) > max(left := self._chars_left(), _SHORTEST_CUT):
            self._reach_character_limit()
            if left < _SHORTEST_CUT and state == "done":
                shown = "[error] the call succeeded, but its result is withheld: this turn has reached its limit"
            else:
                shown = head_and_tail(whole, max(left, _SHORTEST_CUT), "; this turn has reached its limit")
        debug = self._masker.mask(result.debug)
        self._session.emit(
            ev.CallEnded(
                call.number, state, shown, None if shown == whole else whole, result.media, round(seconds, 4), debug
            )
        )
