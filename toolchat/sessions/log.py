"""The live session. Each event passes through it, to the history, the store and the subscriber."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.findings import Findings
from toolchat.core.history import History
from toolchat.core.ledger import Ledger
from toolchat.sessions import bodies
from toolchat.sessions.base import Base, BaseTracker
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.recorded_dialect import dialect_of
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.sessions.writer import SessionWriter
from toolchat.util.masking import Masker


class SessionLog:
    """The session that a conversation writes to. It is used on the event loop only.

    A `SessionLibrary` makes the ones that are stored, and `scratch` makes one that is not.
    """

    def __init__(
        self,
        info: SessionInfo,
        masker: Masker,
        publish: Subscriber,
        writer: SessionWriter | None,
        past: Iterable[ev.Record] = (),
    ) -> None:
        # The title and totals are those of when it was opened. The library has the current ones.
        self.info = info
        self.history = History()
        self.ledger = Ledger()
        # These are kept by origin, which names an API, a server and a model.
        self.findings: defaultdict[str, Findings] = defaultdict(Findings)
        # This is the size of the context by the last reply's usage, or by a later estimate.
        self.context_tokens = 0
        # This grows with every event that changes the session's trace.
        self.revision = 0
        # This groups a turn's file changes for undo. Going on with a turn keeps its key.
        self.turn_key = ""
        # This is the setup that was saved last.
        self.setup: Setup | None = None
        # A piece of a request that is stored as one of these keys is sent as its value.
        self.unmasked_pieces: Mapping[str, str] = {}
        self._masker = masker
        self._publish = publish
        self._writer = writer
        self._last_request: list[str] = []
        self._last_sent: ev.RequestSent | None = None
        self._encoder = bodies.BodyEncoder()
        self._bases = BaseTracker()
        self._is_in_typed_call = False
        for at, event in past:
            self._apply(at, event)

    @classmethod
    def scratch(cls, masker: Masker, publish: Subscriber = lambda _event: None) -> "SessionLog":
        """Make a session that is not stored, for a trial, a check or a probe."""
        return cls(SessionInfo.new(""), masker, publish, writer=None)

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def saving_problem(self) -> str | None:
        """While saving fails, this says why. The log tries again by itself."""
        if self._writer is None:
            return None
        return self._writer.problem

    @property
    def last_request_body(self) -> str:
        return "".join(self._last_request)

    @property
    def base(self) -> Base | None:
        """If the session began in another program, its requests extend this one."""
        return self._bases.base

    @property
    def descriptions(self) -> Mapping[str, str]:
        """The user has given these descriptions to the base's tools, by name."""
        return self._bases.descriptions

    @property
    def awaits_reply(self) -> bool:
        """It is the model's turn. A base with only instructions, or a stored prompt, starts so."""
        if not self.history.entries:
            return self._bases.has_base
        return self.history.awaits_reply

    def emit(self, event: ev.Event) -> None:
        """Apply an event and publish it at once. If it is to be stored, that follows shortly."""
        # Thousands of these come in a second, and nothing here depends on them.
        if isinstance(event, ev.DELTAS):
            self._publish(event)
            return

        at = time.time()
        self._apply(at, event)
        if self._writer and self._should_store(event):
            self._writer.add(ev.Record(at, event))
        self._publish(event)

    async def emit_if_saved(self, event: ev.Event) -> bool:
        """Emit what must not happen unrecorded, such as the CallRunning of a change.

        The event is applied and published only once it is on the disk. If it cannot be saved, it
        is dropped and False is returned. After a cancellation it may still reach the disk.
        """
        at = time.time()
        if self._writer and not await self._writer.try_to_add(ev.Record(at, event)):
            return False
        self._apply(at, event)
        self._publish(event)
        return True

    def save_setup(self, setup: Setup) -> None:
        """Store a setup. No subscriber hears of it."""
        self.setup = setup
        if self._writer:
            self._writer.add(ev.Record(time.time(), SetupSaved(setup)))

    def record_estimate(self, context_tokens: int) -> None:
        """Note the estimated size of the context, until a reply reports the real one."""
        self.context_tokens = context_tokens

    def encode_body(self, body: Mapping[str, object]) -> bodies.EncodedBody:
        """Mask and encode a request. Emit its RequestSent before encoding another."""
        pieces = self._encoder.split(body, self._history_field)
        # Nothing that is kept between requests is masked, so a key that is new is never missed.
        text = "".join(pieces)
        if self._masker.mask(text) != text:
            pieces = list(map(self._masker.mask, pieces))
            text = "".join(pieces)
        if self.unmasked_pieces:
            text = "".join(map(self.unmasked_pieces.get, pieces, pieces))
        return bodies.EncodedBody(text.encode(), bodies.make_diff(self._last_request, pieces))

    @property
    def _history_field(self) -> str:
        """The last request had its history under this key."""
        if self._last_sent is None:
            return ""
        return dialect_of(self._last_sent).prompt_fields[-1]

    async def flush(self) -> bool:
        """Wait until all that has been emitted is on the disk, or return False if it cannot be."""
        if self._writer is None:
            return True
        return await self._writer.flush()

    async def close(self) -> None:
        """Flush, and let another writer take the session. `saving_problem` tells of any loss."""
        if self._writer:
            await self._writer.close()

    def _should_store(self, event: ev.Event) -> bool:
        if isinstance(event, ev.LiveEvent):
            return False
        # A notice between turns is about the app. Stored, it would make a session of every start.
        if isinstance(event, ev.Notice):
            return self.history.is_in_turn or self._is_in_typed_call
        return True

    def _apply(self, at: float, event: ev.Event) -> None:
        self.history.apply(event)
        self.ledger.apply(event)
        self._bases.apply(event, self._last_request, len(self.history.entries))
        if not isinstance(event, (ev.LiveEvent, ev.StreamReceived)):
            self.revision += 1

        match event:
            case SetupSaved():
                self.setup = event.setup
            case ev.RequestSent():
                self._last_sent = event
                bodies.apply_diff(self._last_request, event.body)
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                self.context_tokens = usage.total
            case ev.TurnStarted(text=str()):
                self.turn_key = f"{self.id} {at}"
            case ev.CallEnded():
                self._is_in_typed_call = False
            case ev.CallTyped():
                self._is_in_typed_call = True
                self.turn_key = f"{self.id} {at}"
