"""Turns the lines of a reply into live events, and at last into one ReplyEnded."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.decoding.other_api import explain_other_api
from toolchat.dialects.decoding.sse import DONE, EventParser
from toolchat.dialects.errors import StreamError
from toolchat.dialects.limits import REPLY_TOO_DEEP, is_too_deep
from toolchat.sdk.exact_json import read_json
from toolchat.util.text import repair_surrogates, to_json

# Events are read without being validated first, so one of the wrong shape raises one of these.
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


class Decoder(ABC):
    """Decodes one reply. Call `feed` as lines arrive, then `close`, then `reply`."""

    api: ClassVar[str]

    def __init__(self, draft: ReplyDraft) -> None:
        self.finished = False
        """Nothing more will be read: the server has said so, or the reply has been broken off."""
        self.server_error: object = None
        """If the server reported an error inside the reply, this is its JSON."""
        self.reply_id = ""
        """A later request can name the reply by this id, if the server may hold the history."""
        self._draft = draft
        self._parser = EventParser()
        self._first_event: Json | None = None

    def read_literally(self, names: Collection[str] | None = None) -> None:
        """Take these tools' names as they are written, or else all. Call it before `feed`."""
        self._draft.is_literal = lambda name: names is None or name in names

    def join_deltas(self) -> None:
        """From now on, make one event of the neighbouring deltas that are fed together."""
        self._draft.events.joins_deltas = True

    def feed(self, lines: str) -> list[ev.Event]:
        """Read whole lines. A fault ends the reply without raising, so what came before is kept."""
        self._read_events(self._parser.feed(lines))
        return self._draft.events.take()

    def close(self) -> list[ev.Event]:
        """Read what was held back in case more would come."""
        self._read_events(self._parser.close())
        try:
            self._draft.flush()
        except StreamError as error:
            self.fail(str(error))
        return self._draft.events.take()

    def fail(self, problem: str) -> None:
        """End the reply as failed. The first failure is the one that is reported."""
        self._break_off("failed", problem)

    def cancel(self) -> None:
        """End the reply as cancelled, unless it has already failed."""
        self._break_off("cancelled", "")

    def reply(self) -> ev.ReplyEnded:
        """Return the whole reply. Its origin, cost and times are for the caller to add."""
        calls = self._finish_calls()
        opaque = self._collect_opaque()
        if is_too_deep([opaque, *(call.opaque for call in calls)]):
            self.fail(REPLY_TOO_DEEP)
            calls = []
            opaque = {}

        if self._draft.ending is None:
            self._refuse_other_api(calls)
        if self._draft.ending is None:
            self._infer_ending(calls)
        return ev.ReplyEnded(
            text=self._draft.text,
            reasoning=self._draft.reasoning,
            calls=calls,
            ending=self._draft.ending or "failed",
            problem=self._draft.problem,
            # The round trip repairs surrogates, which could not be stored or sent.
            opaque=read_json(to_json(opaque)),
            hosted=self._draft.hosted,
            usage=self._draft.usage,
        )

    @abstractmethod
    def _read_event(self, event: Json) -> None:
        """Add one of the server's events to the draft.

        It must raise StreamError if the server reports an error, and ignore events of unknown
        kinds. It must give the draft an ending only when the server has stated one.
        """

    @abstractmethod
    def _collect_opaque(self) -> Json:
        """Return what the server wants back with this reply. The stream may have been cut short."""

    def _finish_calls(self) -> list[ev.Call]:
        """Return the reply's calls. An override may amend the drafts first."""
        return self._draft.finish_calls()

    def _read_events(self, events: Iterable[Any]) -> None:
        if self.finished:
            return
        try:
            for event in events:
                if event is DONE:
                    self.finished = True
                elif isinstance(event, list):
                    self._read_event(event[0])
                elif event is not None:
                    self._read_event(event)
                    self._first_event = self._first_event or event
                # Taking the next event parses it, and what follows the end must not fail a reply.
                if self.finished:
                    break
        except StreamError as error:
            self.server_error = error.body
            self.fail(str(error))
        except _SHAPE_ERRORS as error:
            self.fail(f"The server sent an event of a shape that this API does not have ({error}).")

    def _break_off(self, ending: ev.Ending, problem: str) -> None:
        if self._draft.ending != "failed":
            self._draft.end(ending, repair_surrogates(problem))
            self.finished = True

    def _refuse_other_api(self, calls: list[ev.Call]) -> None:
        """Another API's events are passed over as unknown, and would look like an empty reply."""
        if self._first_event is None or calls or self._draft.has_text:
            return
        problem = explain_other_api(self._first_event, self.api)
        if problem is not None:
            self.fail(problem)

    def _infer_ending(self, calls: list[ev.Call]) -> None:
        """Judge a reply whose server never said why it ended."""
        has_whole_calls = bool(calls) and not any(call.cut for call in calls)
        if self.finished or has_whole_calls:
            self._draft.end("unconfirmed")
        else:
            self.fail("The reply stopped before its end.")
