"""The engine's side of a flow, which is fed with the messages of the relay's process."""

import asyncio
from collections.abc import AsyncIterator

from toolchat.tap.flow import FlowError, ProgramRequest, UpstreamReply
from toolchat.tap.relay import messages as m
from toolchat.tap.relay.channel import Channel
from toolchat.tap.relay.decoding import Decoder

# Less than this is quickly decompressed, or else so repetitive that it is quickly written out.
_MAX_INLINE_BYTES = 4096
_CHUNKS_BETWEEN_YIELDS = 100


class WatchedFlow:
    request: ProgramRequest
    """This is set once the body has been decompressed, before any handler has the flow."""

    def __init__(self, flow_id: int, limits: m.Limits) -> None:
        self._id = flow_id
        self._limits = limits
        self._attempt = 0
        self._parts: asyncio.Queue[m.ReplyMessage] = asyncio.Queue()
        self._reply: UpstreamReply | None = None
        self._failure = ""
        self._has_ended = False

    @property
    def is_over(self) -> bool:
        return self._has_ended

    def put(self, message: m.FlowMessage) -> None:
        if isinstance(message, m.ReplyMessage) and message.attempt == self._attempt:
            self._parts.put_nowait(message)
            self._has_ended |= isinstance(message, m.End)

    def abandon(self, reason: str) -> None:
        """No more messages will come."""
        self.put(m.End(self._id, self._attempt, reason))

    async def receive(self) -> UpstreamReply:
        if self._reply is None and not self._failure:
            match await self._parts.get():
                case m.Head(status=status, encoding=encoding):
                    self._reply = UpstreamReply(status=status, chunks=self._read(encoding))
                case m.End(failure=failure):
                    self._failure = failure
        if self._reply is None:
            raise FlowError(self._failure)
        return self._reply

    async def _read(self, encoding: str) -> AsyncIterator[tuple[float, bytes]]:
        decoder = Decoder("The reply", encoding, self._limits)
        parts = self._parts
        count = 0
        while isinstance(part := await parts.get(), m.Chunk):
            if encoding and len(part.data) > _MAX_INLINE_BYTES:
                data = await asyncio.to_thread(decoder.feed, part.data)
            else:
                data = decoder.feed(part.data)
            if data:
                yield part.seconds, data
            # A queue that is never empty would never give the loop a turn.
            count += 1
            if count % _CHUNKS_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
        if isinstance(part, m.End) and part.failure:
            raise FlowError(part.failure)
        decoder.finish()


class GatedFlow(WatchedFlow):
    def __init__(self, flow_id: int, limits: m.Limits, channel: Channel) -> None:
        super().__init__(flow_id, limits)
        self._channel = channel
        self._whole_reply: bytes | None = None
        self._closed = asyncio.Event()
        self._was_answered = False
        self.is_decided = False
        """The flow has been released or refused."""

    @property
    def is_over(self) -> bool:
        return self.is_decided or self._closed.is_set()

    def put(self, message: m.FlowMessage) -> None:
        super().put(message)
        if isinstance(message, m.Closed):
            self._was_answered = message.was_answered
            self.abandon(m.PROGRAM_LEFT)

    def abandon(self, reason: str) -> None:
        super().abandon(reason)
        self._closed.set()

    async def receive(self) -> UpstreamReply:
        if self._attempt == 0:
            self._send(None)
        return await super().receive()

    async def resend(self, body: bytes) -> None:
        self._send(body)

    async def release(self, body: bytes | None = None) -> None:
        if self._whole_reply is None:
            raise FlowError(
                self._failure or "The reply was not read to its end, so it is withheld."
            )
        plain_body = self._whole_reply if body is None else body
        self.decide(m.Release(self._id, plain_body, is_changed=body is not None))
        await self._closed.wait()
        if not self._was_answered:
            raise FlowError("The program had left, or could no longer take this reply.")

    async def refuse(self, message: str) -> None:
        self.decide(m.Refuse(self._id, 400, message))
        await self._closed.wait()

    def decide(self, command: m.Release | m.Refuse) -> None:
        """Only the first decision counts."""
        if not self.is_decided:
            self.is_decided = True
            self._channel.send(command)

    def _send(self, body: bytes | None) -> None:
        if self._closed.is_set():
            raise FlowError(m.PROGRAM_LEFT)
        self._attempt += 1
        self._parts = asyncio.Queue()
        self._reply = None
        self._failure = ""
        self._whole_reply = None
        self._channel.send(m.Send(self._id, self._attempt, body))

    async def _read(self, encoding: str) -> AsyncIterator[tuple[float, bytes]]:
        attempt = self._attempt
        pieces = []
        try:
            async for seconds, data in super()._read(encoding):
                pieces.append(data)
                yield seconds, data
        except FlowError as error:
            self._failure = str(error)
            raise
        if attempt == self._attempt:
            self._whole_reply = b"".join(pieces)
