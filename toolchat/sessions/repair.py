"""Fills the gaps that unreadable records leave, so that each costs only itself.

The store is not changed. A record's kind can be damaged too, so a gap is told by the events
around it.
"""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.sessions.codec import DamageNotice
from toolchat.util.text import to_json

LOST_MESSAGE = "[This message could not be read from the saved session.]"
LOST_RESULT = (
    "[error] outcome unknown: the result could not be read from the saved session. "
    "Check before you repeat the call."
)
LOST_REQUEST = ev.RequestSent(url="", api="chat", model="unknown model", first_call=0, body=[])
LOST_REPLY = ev.ReplyEnded(ending="failed", problem="The reply could not be read.")

# Each of these comes only when the reply before it has ended, and every call has its result.
AFTER_A_BATCH = (ev.RequestSent, ev.TurnStarted, ev.TurnEnded, ev.CallTyped)


def repair(records: list[ev.Record]) -> list[ev.Record]:
    """Give every request a reply and every call a result, where damage has taken them."""
    if not any(isinstance(record.event, DamageNotice) for record in records):
        return records
    repairer = _Repairer()
    for record in records:
        repairer.add(record)
    repairer.end_batch()
    return repairer.records


class _Repairer:
    def __init__(self) -> None:
        self.records: list[ev.Record] = []
        self._at = 0.0
        self._is_in_turn = False
        # These describe the current batch: one request, its reply, and the calls in that.
        self._is_damaged = False
        self._has_request = False
        self._reply_position: int | None = None
        self._open_calls: dict[int, None] = {}

    def add(self, record: ev.Record) -> None:
        self._at = record.at
        event = record.event
        if isinstance(event, DamageNotice):
            self._is_damaged = True
        elif self._is_damaged:
            self._fill_gap_before(event)
        self._append(event)

    def end_batch(self) -> None:
        if not self._is_damaged:
            return
        if self._has_request and self._reply_position is None:
            self._append(LOST_REPLY)
        for number in list(self._open_calls):
            self._append(ev.CallEnded(number, "unknown", LOST_RESULT))

    def _fill_gap_before(self, event: ev.Event) -> None:
        if isinstance(event, AFTER_A_BATCH):
            self.end_batch()
        match event:
            case ev.RequestSent() if not self._is_in_turn:
                self._append(ev.TurnStarted(LOST_MESSAGE))
            case ev.ReplyEnded(is_quoted=True):
                self.end_batch()
            case ev.StreamReceived() | ev.ReplyEnded():
                if not self._has_request or self._reply_position is not None:
                    self.end_batch()
                    self._append(LOST_REQUEST)
                    self._is_damaged = True
            case ev.CallReady() if event.call not in self._open_calls:
                self._restore_call(event)

    def _restore_call(self, ready: ev.CallReady) -> None:
        """The model must go on knowing of a call that ran, though its reply is lost."""
        call = ev.Call(
            number=ready.call,
            id=f"restored{ready.call}",
            name=ready.tool,
            arguments=to_json(ready.arguments),
        )
        if not self._has_request:
            self._append(ev.CallTyped(call))
        elif self._reply_position is None:
            self._append(ev.ReplyEnded(calls=[call]))
        else:
            at, reply = self.records[self._reply_position]
            assert isinstance(reply, ev.ReplyEnded)
            # The server's opaque data may name the call as it was.
            reply = replace(reply, calls=[*reply.calls, call], origin="", opaque={})
            self.records[self._reply_position] = ev.Record(at, reply)
            self._open_calls[call.number] = None

    def _append(self, event: ev.Event) -> None:
        if isinstance(event, AFTER_A_BATCH):
            self._is_damaged = False
            self._has_request = isinstance(event, ev.RequestSent)
            self._reply_position = None
        match event:
            case ev.TurnStarted() | ev.TurnEnded():
                self._is_in_turn = isinstance(event, ev.TurnStarted)
            case ev.ReplyEnded():
                self._reply_position = len(self.records)
                self._open_calls |= dict.fromkeys(call.number for call in event.calls)
            case ev.CallTyped():
                self._open_calls[event.call.number] = None
            case ev.CallEnded():
                self._open_calls.pop(event.call, None)
        self.records.append(ev.Record(self._at, event))
