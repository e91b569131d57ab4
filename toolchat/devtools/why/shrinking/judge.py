"""Tells whether a body fails as the original did."""

import asyncio
import hashlib
from collections import Counter
from functools import cached_property

from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking.budget import Answer, BudgetedSender
from toolchat.devtools.why.shrinking.failures import Failure
from toolchat.dialects.base import Dialect
from toolchat.dialects.pieces.fields import cap_output
from toolchat.dialects.pieces.history import read_opening
from toolchat.util.text import to_json

# A model does not do the same each time, so what depends on its reply is tried so often.
TRIES = 3
LOST_CALL = "lost-call"


class FormCheck:
    """Holds bodies to the faults that the original had. Its methods may block."""

    def __init__(self, dialect: Dialect, original: Json, url: str) -> None:
        self._dialect = dialect
        self._url = url
        self._original = original

    @cached_property
    def _opening(self) -> str | None:
        return read_opening(self._original)

    @cached_property
    def _faults(self) -> Counter[str]:
        return self._count_faults(self._original)

    def is_sound(self, body: Json) -> bool:
        is_opened_well = read_opening(body) in (self._opening, "user")
        return is_opened_well and self._count_faults(body) <= self._faults

    def have_same_faults(self, first: Json, second: Json) -> bool:
        return self._count_faults(first) == self._count_faults(second)

    def _count_faults(self, body: Json) -> Counter[str]:
        return Counter(each.rule for each in self._dialect.check_request(body, self._url))


class Judge:
    """Asks about no body twice, nor about one that has a fault which the original lacked."""

    def __init__(self, sender: BudgetedSender, form: FormCheck, failure: Failure) -> None:
        self.form = form
        self.failure = failure
        self.tries = 1
        """A body that has not failed after so many tries is taken not to fail."""
        self.caps_output = False
        self._sender = sender
        self._verdicts: dict[bytes, Failure | None] = {}

    async def find_failure(self, body: Json) -> Failure | None:
        """Return the body's own failure, if that is the same as the original's."""
        key = await asyncio.to_thread(_hash, body)
        if key not in self._verdicts:
            is_sound = await asyncio.to_thread(self.form.is_sound, body)
            self._verdicts[key] = await self._try(body) if is_sound else None
        return self._verdicts[key]

    async def try_capping(self, body: Json) -> None:
        """A whole reply cannot be cut short, so ask for a short one if that changes nothing."""
        self.caps_output = await self.find_failure(cap_output(body)) is not None

    async def _try(self, body: Json) -> Failure | None:
        if self.failure.kind == LOST_CALL:
            return self.failure if await self._loses_call(body) else None
        for _ in range(self.tries):
            answer = await self._send(body)
            if self.failure not in answer.failures and answer.may_be_outage:
                answer = await self._send(body)
            if self.failure in answer.failures:
                return answer.failures[answer.failures.index(self.failure)]
            if answer.is_refused:
                break
        return None

    async def _send(self, body: Json) -> Answer:
        sent = cap_output(body) if self.caps_output else body
        return await self._sender.send(sent, needs_reply=not self.failure.is_refusal)

    async def _loses_call(self, body: Json) -> bool:
        """One pair of replies can differ by chance, so it takes two."""
        other = flip_streaming(self._sender.dialect, body)
        for _ in range(2):
            if not (await self._sender.send(other)).has_calls:
                return False
            answer = await self._sender.send(body)
            if answer.has_calls or answer.is_refused:
                return False
        return True


def flip_streaming(dialect: Dialect, body: Json) -> Json:
    return dialect.set_whole_reply(body) if body.get("stream") else body | {"stream": True}


def _hash(body: Json) -> bytes:
    return hashlib.sha256(to_json(body).encode()).digest()
