"""Records one reply to a tapped program as it comes."""

import asyncio
import time
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.dialects import dialect_for
from toolchat.dialects.client_calls import add_client_calls
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.sse import LineBuffer
from toolchat.dialects.errors import error_message
from toolchat.engine.stream_recorder import MAX_RECORDED_REFUSAL_CHARS, StreamRecorder
from toolchat.providers import prices
from toolchat.providers.refusal import parse_body
from toolchat.sessions.log import SessionLog
from toolchat.tap.flow import Flow
from toolchat.tap.masked_stream import MaskedStream, mask_reply
from toolchat.tap.requests import ReadRequest
from toolchat.util.masking import Masker

_UNFINISHED = "[error] the reply did not finish"


class ReplyReader:
    """Can read once. However that ends, `end` gives the session a ReplyEnded."""

    def __init__(self, request: ReadRequest, session: SessionLog, masker: Masker) -> None:
        self.status = 0
        """This is 0 if no reply came."""
        self.data = bytearray()
        self._request = request
        self._session = session
        self._masker = masker
        self._first_call = session.history.next_call_number
        self._decoder = self._new_decoder()
        self._buffer = LineBuffer()
        self._recorder = StreamRecorder(session)
        self._stream = MaskedStream(masker, self._recorder.add, session.emit)
        self._started_at = time.monotonic()
        self._seconds: float | None = None
        self._first_token_seconds: float | None = None
        self._has_masked = False
        self._breakage = ""
        self._is_cancelled = False
        self._decoded: ev.ReplyEnded | None = None
        self._ended: ev.ReplyEnded | None = None

    @property
    def reply_id(self) -> str:
        return self._decoder.reply_id

    async def read(self, flow: Flow, *, is_watching: bool) -> None:
        """A watched program has each byte already, and may leave once it has what it needs."""
        try:
            await self._read(flow, is_watching)
        except ToolchatError as error:
            self._breakage = self._masker.mask(str(error))
            if not is_watching and not self._decoder.finished:
                self._decoder.fail(self._breakage)
        except asyncio.CancelledError:
            self._is_cancelled = True
            raise

    def end(self) -> ev.ReplyEnded:
        """Record the reply's end, unless that is done, and return it with nothing masked."""
        if self._ended is not None:
            return self._ended
        if self._is_refusal:
            self._record_refusal()
        else:
            self._decode(self._buffer.flush())
        reply = self._finish(self._conclude())
        self._ended = reply
        self._stream.close()
        self._recorder.flush()

        self._session.emit(mask_reply(reply, self._masker))
        if reply.interrupted:
            for call in reply.calls:
                self._session.emit(ev.CallEnded(call.number, "cancelled", _UNFINISHED))
        elif self._has_masked:
            self._ended = self._finish(self._decode_unmasked())
        return self._ended

    @property
    def _is_refusal(self) -> bool:
        return self.status >= 300

    def _new_decoder(self) -> Decoder:
        decoder = dialect_for(self._request.profile).new_decoder(self._first_call)
        decoder.read_literally()
        return decoder

    async def _read(self, flow: Flow, is_watching: bool) -> None:
        upstream = await flow.receive()
        self.status = upstream.status
        async for seconds, chunk in upstream.chunks:
            self._seconds = round(seconds, 4)
            self.data += chunk
            if not self._is_refusal:
                self._decode(self._buffer.feed(chunk))
            if is_watching and self._decoder.finished and not self._conclude().interrupted:
                return

    def _decode(self, lines: str) -> None:
        if not lines:
            return
        # An error's words are cut short, which could leave half a key, so masking comes first.
        masked = self._masker.mask(lines)
        self._has_masked |= masked != lines
        self._take(masked, self._decoder.feed(masked))

    def _take(self, lines: str, events: list[ev.Event]) -> None:
        if events and self._first_token_seconds is None:
            self._first_token_seconds = self._elapsed()
        self._stream.add(self._elapsed(), lines, events)

    def _elapsed(self) -> float:
        """The relay's times hold however late a chunk is read."""
        if self._seconds is None:
            return round(time.monotonic() - self._started_at, 4)
        return self._seconds

    def _record_refusal(self) -> None:
        body = self._masker.mask(self.data.decode(errors="replace"))[:MAX_RECORDED_REFUSAL_CHARS]
        self._take(body, [])
        message = error_message(parse_body(body) or body) or "The server gave no reason."
        self._decoder.fail(f"HTTP {self.status}: {message}")

    def _decode_unmasked(self) -> ev.ReplyEnded:
        decoder = self._new_decoder()
        decoder.feed(self.data.decode(errors="replace"))
        decoder.close()
        return decoder.reply()

    def _conclude(self) -> ev.ReplyEnded:
        """Decode no more. Lines that still come are only recorded."""
        if self._decoded is not None:
            return self._decoded
        had_finished = self._decoder.finished
        self._take("", self._decoder.close())
        reply = self._decoder.reply()

        was_broken_off = not had_finished and reply.ending in ("failed", "unconfirmed")
        if was_broken_off and self._is_cancelled:
            reply = replace(reply, ending="cancelled", problem="")
        elif was_broken_off and self._breakage:
            reply = replace(reply, ending="failed", problem=self._breakage)
        self._decoded = reply
        return reply

    def _finish(self, reply: ev.ReplyEnded) -> ev.ReplyEnded:
        reply = add_client_calls(reply, self._first_call)
        usage = reply.usage
        if usage is not None:
            usage = replace(usage, cost=prices.cost(self._request.profile, usage))
        return replace(
            reply,
            origin=self._request.origin,
            usage=usage,
            first_token_seconds=self._first_token_seconds,
            seconds=self._elapsed(),
        )
