"""Puts the history of another program's request into a session, as that session's own events."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.entries import find_last_round
from toolchat.dialects.foreign.parsed import Message, Part, Reply, Result
from toolchat.sessions.log import SessionLog
from toolchat.sessions.recovery import NO_RESULT_SEEN
from toolchat.util.masking import Masker

NO_RESULT_IN_REQUEST = "[The request has no result for this call.]"


def quote_parts(session: SessionLog, parts: Sequence[Part], masker: Masker) -> None:
    """Add parts that follow what the session has, and leave a turn open if they await a reply.

    A result ends the session's open call that has its id. A call that the history has moved on
    from with no result is ended as `passed_on`. Calls at the very end stay open.
    """
    quoter = _Quoter(session, masker)
    between: list[Message | Result] = []
    for part in parts:
        if isinstance(part, Reply):
            quoter.add_input(between)
            quoter.add_reply(part)
            between = []
        else:
            between.append(part)
    quoter.add_input(between)


def end_open_calls(session: SessionLog) -> None:
    """End the calls whose results the program has not reported, and now never will."""
    history = session.history
    if not history.open_calls:
        return
    last_round = find_last_round(history.entries)
    assert last_round is not None
    text = NO_RESULT_IN_REQUEST if last_round.reply.is_quoted else NO_RESULT_SEEN
    for number in list(history.open_calls):
        ended = ev.CallEnded(number, "passed_on", text, outcome="no result", answered_by="program")
        session.emit(ended)


class _Quoter:
    def __init__(self, session: SessionLog, masker: Masker) -> None:
        self._session = session
        self._history = session.history
        self._emit = session.emit
        self._mask = masker.mask

    def add_input(self, parts: Sequence[Message | Result]) -> None:
        """Add all that comes between two replies. Results go first, wherever they stand."""
        messages = self._add_results([part for part in parts if isinstance(part, Result)])
        messages += [part for part in parts if isinstance(part, Message)]
        for message in messages:
            if message.role == "user":
                self._start_turn(message)
            else:
                self._emit(ev.NoteAdded(self._mask(message.text), self._mask_media(message.media)))
        if messages:
            self._open_turn()

    def add_reply(self, reply: Reply) -> None:
        end_open_calls(self._session)
        self._open_turn()
        numbered = enumerate(reply.calls, self._history.next_call_number)
        mask = self._mask
        self._emit(
            ev.ReplyEnded(
                text=mask(reply.text),
                reasoning=mask(reply.reasoning),
                calls=[self._quote_call(call, number) for number, call in numbered],
                hosted=[(mask(name), mask(details)) for name, details in reply.hosted],
                is_quoted=True,
            )
        )
        if not reply.calls:
            self._end_turn()

    def _add_results(self, results: list[Result]) -> list[Message]:
        """End the calls that these answer. Return the others as notes, so that they are seen."""
        numbers_by_id: defaultdict[str, deque[int]] = defaultdict(deque)
        for call in self._history.open_calls.values():
            numbers_by_id[self._mask(call.id)].append(call.number)

        unmatched = []
        for result in results:
            number = self._find_call(result, numbers_by_id[self._mask(result.call_id)])
            if number is None:
                heading = f"[Result for {result.call_id or 'no id'}, which is no open call]"
                unmatched.append(Message("system", f"{heading}\n{result.text}", result.media))
                continue
            self._open_turn()
            state: ev.CallState = "failed" if result.is_error else "done"
            text = self._mask(result.text)
            media = self._mask_media(result.media)
            self._emit(ev.CallEnded(number, state, text, media=media, answered_by="program"))
        return unmatched

    def _find_call(self, result: Result, numbers: deque[int]) -> int | None:
        open_calls = self._history.open_calls
        while numbers:
            number = numbers.popleft()
            if number in open_calls:
                return number
        # A call that came with no id has been given one, which the program does not know.
        return None if result.call_id else next(iter(open_calls), None)

    def _start_turn(self, message: Message) -> None:
        end_open_calls(self._session)
        self._end_turn()
        for media in self._mask_media(message.media):
            name = media.name or media.media_type
            self._emit(ev.NoteAdded(f"[Attached: {name}]", [media], attachment=name))
        self._emit(ev.TurnStarted(self._mask(message.text)))

    def _open_turn(self) -> None:
        if not self._history.is_in_turn:
            self._emit(ev.TurnStarted(None))

    def _end_turn(self) -> None:
        if self._history.is_in_turn:
            self._emit(ev.TurnEnded("done"))

    def _quote_call(self, call: ev.Call, number: int) -> ev.Call:
        return replace(
            call,
            number=number,
            id=self._mask(call.id),
            name=self._mask(call.name),
            namespace=self._mask(call.namespace),
            arguments=self._mask(call.arguments),
        )

    def _mask_media(self, media: list[ev.Media]) -> list[ev.Media]:
        mask = self._mask
        return [ev.Media(mask(each.media_type), each.base64, mask(each.name)) for each in media]
