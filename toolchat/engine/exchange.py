"""One request and its reply, recorded as they happen."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.dialects import dialect_for
from toolchat.dialects.client_calls import add_client_calls
from toolchat.dialects.decoding.sse import LineBuffer
from toolchat.dialects.writing.request import Request
from toolchat.engine.prompt_check import PromptCheck
from toolchat.engine.stream_recorder import MAX_RECORDED_REFUSAL_CHARS, StreamRecorder
from toolchat.providers import prices
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import Transport
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker

# A front end can stand between a reply's bytes and their reader, to choose when they are read.
# It must pass on every chunk, unchanged and in order.
Throttle = Callable[[AsyncIterator[bytes]], AsyncGenerator[bytes, None]]

_DRAIN_SECONDS = 0.01


async def unthrottled(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    async for chunk in chunks:
        yield chunk


@dataclass(frozen=True, kw_only=True)
class GivenBody:
    """This is sent in place of the body that the dialect would write for a request."""

    body: Json
    literal_names: Collection[str] | None = None
    """These tools' names are taken as they are written. With None, all are."""
    first_call: int | None = None
    """With None, the reply's calls are numbered as the session goes on."""
    headers: Mapping[str, str] = field(default_factory=dict)
    retries: bool = True


class Exchange:
    """Can be run once. However that ends, its RequestSent is followed by a ReplyEnded."""

    def __init__(
        self,
        request: Request,
        session: SessionLog,
        masker: Masker,
        prompt_check: PromptCheck | None = None,
        given: GivenBody | None = None,
    ) -> None:
        self.was_prompt_cut = False
        """The server has cut the prompt, so the reply has failed and has no text."""
        self.has_read_all = False
        """The server has ended its reply in good order, even if that was empty."""
        self._prompt_check = prompt_check
        self._request = request
        self._given = given
        self._session = session
        self._masker = masker
        self._dialect = dialect_for(request.profile)
        self._first_call = session.history.next_call_number
        if given is not None and given.first_call is not None:
            self._first_call = given.first_call
        self._decoder = self._dialect.new_decoder(self._first_call)
        declared = {spec.name for spec in request.tools if spec.declaration}
        self._decoder.read_literally(declared if given is None else given.literal_names)
        self._recorder = StreamRecorder(session)
        self._started_at = 0.0
        self._first_token_seconds: float | None = None

    @property
    def server_error(self) -> object:
        """If the server reported an error inside the reply, this is its JSON."""
        return self._decoder.server_error

    async def run(self, transport: Transport, throttle: Throttle = unthrottled) -> ev.ReplyEnded:
        """Raise RefusalError for an HTTP error. Any other failure is the reply's ending."""
        sent = self._given or GivenBody(body=self._dialect.build_body(self._request))
        body = self._session.encode_body(sent.body)
        self._session.emit(
            ev.RequestSent(
                url=transport.url(self._dialect.path),
                api=self._dialect.name,
                model=self._request.profile.model,
                first_call=self._first_call,
                body=body.diff,
            )
        )
        headers = self._dialect.write_headers(self._request.profile) | dict(sent.headers)
        path = self._dialect.path
        self._started_at = time.monotonic()
        try:
            async with transport.stream(path, body.data, headers, retries=sent.retries) as stream:
                await self._read(stream, throttle)
            self.has_read_all = True
            if self._prompt_check is not None:
                await self._prompt_check.ask_after_reply()
        except RefusalError as refusal:
            self._recorder.add(self._elapsed(), refusal.body[:MAX_RECORDED_REFUSAL_CHARS])
            self._decoder.fail(f"HTTP {refusal.status}: {refusal.message}")
            raise
        except ToolchatError as error:
            self._decoder.fail(str(error))
        except asyncio.CancelledError:
            self._decoder.cancel()
            raise
        except Exception:
            # The session goes on after the turn reports this, so no call may be left unanswered.
            self._decoder.fail("There was an internal error.")
            raise
        finally:
            reply = self._end()
        return reply

    async def _read(self, stream: AsyncIterator[bytes], throttle: Throttle) -> None:
        # A screen draws what comes together at once. `run --json` promises each fragment apart.
        if throttle is not unthrottled:
            self._decoder.join_deltas()
        buffer = LineBuffer()
        async with aclosing(throttle(stream)) as chunks:
            async for chunk in chunks:
                self._decode(buffer.feed(chunk))
                if self._decoder.finished:
                    await _drain(stream)
                    return
        self._decode(buffer.flush())

    def _decode(self, lines: str) -> None:
        if lines:
            self._recorder.add(self._elapsed(), lines)
            self._emit_deltas(self._decoder.feed(lines))

    def _emit_deltas(self, events: list[ev.Event]) -> None:
        for event in events:
            if self._first_token_seconds is None:
                self._first_token_seconds = self._elapsed()
            self._session.emit(event)

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started_at, 4)

    def _end(self) -> ev.ReplyEnded:
        self._emit_deltas(self._decoder.close())
        self._recorder.flush()

        reply = self._set_aside_if_cut(self._decoder.reply())
        if self._given is not None:
            reply = add_client_calls(reply, self._first_call)
        usage = reply.usage
        if usage is not None:
            usage = replace(usage, cost=prices.cost(self._request.profile, usage))
        reply = replace(
            reply,
            problem=self._masker.mask(reply.problem),
            origin=self._request.origin,
            opaque=reply.opaque | self._dialect.write_opaque(self._request),
            usage=usage,
            first_token_seconds=self._first_token_seconds,
            seconds=self._elapsed(),
        )
        self._session.emit(reply)

        if reply.interrupted:
            for call in reply.calls:
                message = "[error] not run: the reply did not finish"
                self._session.emit(ev.CallEnded(call.number, "cancelled", message))
        return reply

    def _set_aside_if_cut(self, reply: ev.ReplyEnded) -> ev.ReplyEnded:
        """An answer to half a prompt is invented. Only the recorded bytes keep it."""
        if self._prompt_check is None or reply.interrupted:
            return reply
        problem = self._prompt_check.find_cut(reply.usage)
        if problem is None:
            return reply
        self.was_prompt_cut = True
        return replace(reply, text="", ending="failed", problem=problem)


async def _drain(stream: AsyncIterator[bytes]) -> None:
    """Read to the stream's end if it comes at once, which only keeps the connection open."""
    with suppress(Exception):
        await asyncio.wait_for(anext(stream), _DRAIN_SECONDS)
