"""Finds the tools that a server refuses without naming them, by halving the list."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from toolchat.core.controls import ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.core.history import UserMessage
from toolchat.core.tools import ToolSpec
from toolchat.dialects import dialect_for
from toolchat.dialects.decoding.sse import LineBuffer
from toolchat.dialects.refusals.blame import may_blame_definition
from toolchat.dialects.writing.request import Request
from toolchat.providers.refusal import RefusalError
from toolchat.providers.stream_refusal import read_stream_refusal
from toolchat.providers.transport import Transport
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

MAX_TRIALS = 32
_PROMPT = "Say OK."

# A server that refuses even this has something against tools, and not against one of them.
_PLAIN_TOOL = ToolSpec(
    name="trial.echo",
    description="Repeats a text.",
    parameters={"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)


class ToolTrials:
    """Sends a request's tools with a two-word prompt. No reply is kept, so nothing can run."""

    def __init__(
        self,
        request: Request,
        transport: Transport,
        masker: Masker,
        *,
        refuses_in_stream: bool,
    ) -> None:
        """With `refuses_in_stream`, a 200 proves nothing, so each trial waits for the model."""
        self.count = 0
        self._refuses_in_stream = refuses_in_stream
        self._tools = list(request.tools)
        self._transport = transport
        self._masker = masker
        self._dialect = dialect_for(request.profile)
        self._bare_request = replace(
            request,
            system="",
            entries=[UserMessage(_PROMPT)],
            deferred=frozenset(),
            controls=ToolControls(),
        )
        self._refused: list[ToolSpec] = []

    async def find_refused(self) -> list[ToolSpec]:
        """Return the tools that are refused even alone, as far as the trials could tell."""
        try:
            if await self._is_refused(self._tools) and not await self._is_refused([_PLAIN_TOOL]):
                await self._search(self._tools)
        except ToolchatError:
            pass  # The first refusal is the one to report.
        return self._refused

    async def _search(self, refused_together: Sequence[ToolSpec]) -> None:
        if len(refused_together) == 1:
            self._refused += refused_together
            return
        middle = len(refused_together) // 2
        for half in (refused_together[:middle], refused_together[middle:]):
            if await self._is_refused(half):
                await self._search(half)

    async def _is_refused(self, tools: Sequence[ToolSpec]) -> bool:
        if self.count == MAX_TRIALS:
            raise ToolchatError(f"That takes more than {MAX_TRIALS} trials.")
        self.count += 1

        request = replace(self._bare_request, tools=tools)
        body = self._masker.mask(to_json(self._dialect.build_body(request))).encode()
        headers = self._dialect.write_headers(request.profile)
        try:
            async with self._transport.stream(self._dialect.path, body, headers) as stream:
                if self._refuses_in_stream:
                    await self._read_start(stream)
                return False
        except RefusalError as refusal:
            if not refusal.may_name_a_field:
                raise
            # A server that has broken down meanwhile refuses every tool, but not for its schema.
            if len(tools) == 1 and not may_blame_definition(refusal.message):
                raise
            return True

    async def _read_start(self, stream: AsyncIterator[bytes]) -> None:
        """Read until the model begins, and raise RefusalError if an error comes first."""
        decoder = self._dialect.new_decoder(first_call=1)
        buffer = LineBuffer()
        async for chunk in stream:
            if decoder.feed(buffer.feed(chunk)):
                return
            if decoder.finished:
                break
        decoder.feed(buffer.flush())
        decoder.close()
        refusal = read_stream_refusal(decoder.server_error, decoder.reply())
        if refusal is not None:
            raise refusal
