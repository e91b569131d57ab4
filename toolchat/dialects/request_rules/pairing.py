"""Pairs a history's calls with its results, and finds the fewest faults that explain the rest."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from toolchat.dialects.lenient import as_text
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules.review import Review, quote

_ID_FIELDS = {"chat": "tool_call_id", "responses": "call_id", "messages": "tool_use_id"}
_PLACES = {
    "chat": "straight after the assistant's message, before any other message",
    "responses": "after the call",
    "messages": "at the start of the user's message that follows the call",
}
_MAX_LISTED_IDS = 3


@dataclass
class Call:
    path: JsonPath
    id: str
    item_id: str = ""
    """In Responses, a call has a second id, which is easily taken for the first."""
    needs_result: bool = True
    """This is false once it has one, and if another finding or the API excuses it."""


@dataclass(frozen=True)
class _Result:
    path: JsonPath
    given_id: Any
    reply: int
    """It stands after the reply with this number."""

    @property
    def id(self) -> str:
        return as_text(self.given_id)


class Pairing:
    """Takes a history in order. `finish` then records what does not pair."""

    def __init__(self, review: Review, *, server_holds_calls: bool = False) -> None:
        self._review = review
        self.server_holds_calls = server_holds_calls
        self._replies: list[list[Call]] = [[]]
        self._waiting: dict[str, Call] = {}
        self._used_ids: set[str] = set()
        self._answered: set[str] = set()
        self._excused: set[str] = set()
        self._strays: list[_Result] = []

    def add_reply(self, calls: list[Call]) -> None:
        """Take the calls that the model made at once."""
        if self._repeats_last_reply(calls):
            self._review.add(
                "repeated-call",
                calls[0].path,
                f"The reply with the call {quote(calls[0].id)} is in the history more than once.",
                "Append the reply once, and then one result for each of its calls.",
                cause="reply",
            )
            return
        self.end_results()
        self._replies[-1] = calls
        ids: set[str] = set()
        for call in calls:
            # Only Messages wants an id to be unique in the whole history.
            is_reused = self._review.api == "messages" and call.id in self._used_ids
            if call.id and (call.id in ids or is_reused):
                self._refuse_shared_id(call)
            ids.add(call.id)
            self._waiting[call.id] = call
        self._used_ids |= ids

    def _repeats_last_reply(self, calls: list[Call]) -> bool:
        last = self._replies[-1]
        if not calls or len(calls) != len(last):
            return False
        has_same_ids = all(
            new.id and new.id == old.id for new, old in zip(calls, last, strict=True)
        )
        return has_same_ids and any(call.needs_result for call in last)

    def _refuse_shared_id(self, call: Call) -> None:
        self._excused.add(call.id)
        self._review.add(
            "repeated-call",
            call.path,
            f"Two calls have the id {quote(call.id)}.",
            "Send each call once, under an id of its own that its result has too.",
            cause=("id", call.id),
        )

    def end_results(self) -> None:
        """Note a message that no result of an earlier call may follow."""
        self._replies.append([])
        if self._review.api != "responses":  # There, a result may come at any later point.
            self._waiting = {}

    def add_result(self, path: JsonPath, given_id: Any) -> None:
        result = _Result(path, given_id, len(self._replies) - 1)
        call = self._waiting.pop(result.id, None)
        is_held = self.server_holds_calls and not self._replies[-1] and result.id
        if call is not None:
            call.needs_result = False
        elif not is_held or result.id in self._answered:
            self._strays.append(result)
            return
        self._answered.add(result.id)

    def excuse(self, given_id: Any) -> None:
        """Say nothing of this id, since another finding covers its call or its result."""
        self._excused.add(as_text(given_id))

    def finish(self) -> None:
        if self._review.unreadable & {"messages", "input"}:
            return
        strays = [result for result in self._strays if result.id not in self._excused]
        strays = self._match_misplaced(strays)
        for result in self._match_mistyped(strays):
            self._refuse_stray(result)
        for reply in self._replies:
            self._refuse_unanswered(self._list_open(reply))

    def _list_open(self, reply: list[Call]) -> list[Call]:
        return [call for call in reply if call.needs_result and call.id not in self._excused]

    def _match_misplaced(self, strays: list[_Result]) -> list[_Result]:
        """Return the results whose id is that of no open call."""
        open_calls: dict[str, list[tuple[int, Call]]] = defaultdict(list)
        for number, reply in enumerate(self._replies):
            for call in self._list_open(reply):
                open_calls[call.id].append((number, call))

        left = []
        for result in strays:
            if not result.id or not open_calls[result.id]:
                left.append(result)
                continue
            number, call = open_calls[result.id].pop()
            call.needs_result = False
            self._answered.add(result.id)
            place = "before it" if result.reply < number else "after something else"
            self._review.add(
                "misplaced-result",
                result.path,
                f"The result of the call {quote(result.id)} comes {place}.",
                f"Put each result {_PLACES[self._review.api]}.",
                cause=number,
            )
        return left

    def _match_mistyped(self, strays: list[_Result]) -> list[_Result]:
        """Return the results that do not stand where a call lacks one."""
        open_calls = [deque(call for call in reply if call.needs_result) for reply in self._replies]
        left = []
        for result in strays:
            candidates = open_calls[result.reply]
            while candidates and candidates[0].id and candidates[0].id in self._excused:
                candidates.popleft()
            if not candidates:
                left.append(result)
                continue
            call = candidates.popleft()
            call.needs_result = False
            if call.id:  # A call with no id has a finding of its own.
                self._refuse_mistyped(result, call)
        return left

    def _refuse_mistyped(self, result: _Result, call: Call) -> None:
        field = _ID_FIELDS[self._review.api]
        cause = None
        if not result.id:
            cause = problem = f"A result has no string in `{field}`."
        elif result.id == call.item_id:
            problem = f"A result names its call by the item's `id`, {quote(result.id)}."
            cause = "item id"
        elif result.id in self._answered:
            problem = f"A second result has the id {quote(result.id)}, and another call has none."
            cause = result.id
        else:
            problem = f"A result has the id {quote(result.id)}, which no call before it has."
        fix = f"Set its `{field}` to {quote(call.id)}, the id of the call that lacks a result."
        self._review.add("wrong-result-id", result.path, problem, fix, cause)

    def _refuse_stray(self, result: _Result) -> None:
        if result.id and result.id in self._answered:
            self._review.add(
                "repeated-result",
                result.path,
                f"The call {quote(result.id)} has more than one result.",
                "Send one result for each call, with all its parts joined.",
                cause=result.id,
            )
        else:
            self._review.add(
                "result-without-call",
                result.path,
                f"The result with the id {quote(result.given_id)} answers no call before it.",
                "Send the model's call back before its result, or trim the two together.",
                cause=result.reply,
            )

    def _refuse_unanswered(self, calls: list[Call]) -> None:
        calls = [call for call in calls if call.id]
        if not calls:
            return
        ids = ", ".join(quote(call.id) for call in calls[:_MAX_LISTED_IDS])
        if len(calls) > _MAX_LISTED_IDS:
            ids += f" and {len(calls) - _MAX_LISTED_IDS:,} more"
        subject = f"call {ids} has" if len(calls) == 1 else f"calls {ids} have"
        self._review.add(
            "missing-result",
            calls[0].path,
            f"The {subject} no result.",
            f"Put a result {_PLACES[self._review.api]}, even if it was denied or cancelled.",
        )
