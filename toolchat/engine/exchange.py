"""One request and its reply, recorded as they happen."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from toolchat import events as ev
from toolchat import wire
from toolchat.engine.session import Session
from toolchat.errors import ToolchatError
from toolchat.masking import Masker
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.providers.failures import Refusal
from toolchat.wire import bodies
from toolchat.wire.sse import LineBuffer

_SAVE_SECONDS = 0.5
_SAVE_CHUNKS = 1500  # So that saving a burst never takes a frame's time.
_DRAIN_SECONDS = 0.01


class _Pace:
    """When reading should pause: a burst would starve the keys, and a trickle wake the process for every word."""

    def __init__(self) -> None:
        self._until, self._chunks = time.monotonic() + 0.004, 0

    def is_due(self) -> bool:
        self._chunks += 1
        return time.monotonic() > self._until

    async def pause(self, latest: list[ev.Event]) -> None:
        # No nap in a call's arguments: the next request waits for their end.
        if self._chunks < 15 and latest and isinstance(latest[-1], ev.TextDelta | ev.ReasoningDelta):
            await asyncio.sleep(0.035)
        else:
            for _ in range(8):  # A key passes through several tasks on its way to the screen.
                await asyncio.sleep(0)


class Exchange:
    def __init__(self, session: Session, connection: Connection, masker: Masker) -> None:
        self._session, self._connection, self._masker = session, connection, masker
        self._chunks: list[tuple[float, str]] = []
        self._saver: asyncio.TimerHandle | None = None
        self._started = 0.0
        self._first_token: float | None = None

    async def run(self, request: wire.Request) -> ev.ReplyEnded:
        """Raises Refusal for an HTTP error. Any other failure is the reply's ending."""
        transport, profile = await self._connection.transport(), request.profile
        pieces = [self._masker.mask(piece) for piece in bodies.split_body(wire.build_body(request))]
        first_call, path = self._session.history.next_call, wire.endpoint(profile.api)
        decoder = wire.decoder_for(profile.api, first_call)
        self._session.emit(
            ev.RequestSent(
                url=transport.base_url + path,
                api=profile.api,
                model=profile.model,
                first_call=first_call,
                body=bodies.difference(self._session.last_request, pieces),
            ),
            more_follows=True,
        )
        asyncio.get_running_loop().call_later(0.02, self._session.save)  # While the server thinks.
        self._started = time.monotonic()
        try:
            async with transport.stream(path, "".join(pieces).encode()) as data:
                await self._read(data, decoder)
        except Refusal as refusal:
            self._record(refusal.body[:100_000])
            decoder.fail(f"HTTP {refusal.status}: {refusal.message}")
            raise
        except ToolchatError as error:
            decoder.fail(str(error))
        except asyncio.CancelledError:
            decoder.fail("", "cancelled")
            raise
        finally:
            reply = self._end(decoder, request)
        return reply

    async def _read(self, data: AsyncIterator[bytes], decoder: wire.Decoder) -> None:
        buffer, pace = LineBuffer(), _Pace()
        async for chunk in data:
            events = []
            if lines := buffer.feed(chunk):
                self._record(lines)
                self._show(events := decoder.feed(lines))
            if decoder.finished:
                with suppress(Exception):  # Reading to the end only keeps the connection for the next request.
                    await asyncio.wait_for(anext(data), _DRAIN_SECONDS)
                return
            if pace.is_due():
                await pace.pause(events)
                pace = _Pace()
        if rest := buffer.rest():
            self._record(rest)
            self._show(decoder.feed(rest))

    def _show(self, events: list[ev.Event]) -> None:
        for event in events:
            if self._first_token is None:
                self._first_token = self._elapsed()
            self._session.emit(event)

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started, 4)

    def _record(self, lines: str) -> None:
        self._chunks.append((self._elapsed(), lines))
        self._saver = self._saver or asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._save)
        if len(self._chunks) >= _SAVE_CHUNKS:
            self._save()

    def _save(self, *, more_follows: bool = False) -> None:
        if self._saver:
            self._saver.cancel()
            chunks, self._chunks, self._saver = self._chunks, [], None
            self._session.emit(ev.StreamReceived(chunks), more_follows=more_follows)

    def _end(self, decoder: wire.Decoder, request: wire.Request) -> ev.ReplyEnded:
        self._show(decoder.close())
        self._save(more_follows=True)
        reply = decoder.reply()
        reply = replace(
            reply,
            problem=self._masker.mask(reply.problem),
            origin=request.origin,
            usage=reply.usage and replace(reply.usage, cost=prices.cost(request.profile, reply.usage)),
            first_token_seconds=self._first_token,
            seconds=self._elapsed(),
        )
        self._session.emit(reply)
        for call in reply.calls if reply.broken_off else ():
            self._session.emit(ev.CallEnded(call.number, "cancelled", "[error] not run: the reply did not finish"))
        return reply
