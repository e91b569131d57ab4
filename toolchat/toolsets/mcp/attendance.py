"""Ties a server's open questions to the requests that may be waiting for their answers."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class Attendance:
    """Before 2026-07-28 a question does not name its request, so it counts for all in flight."""

    def __init__(self) -> None:
        self.is_abandoned = False
        """The latest request was stopped or timed out, so a question now is a leftover of it."""
        self._requests: set[asyncio.Timeout] = set()
        self._seconds_left: dict[asyncio.Timeout, float] = {}
        self._questions: dict[asyncio.Task[Any], set[asyncio.Timeout]] = {}

    @property
    def question_count(self) -> int:
        return len(self._questions)

    @contextmanager
    def attending(self, timeout: asyncio.Timeout) -> Iterator[None]:
        self.is_abandoned = False
        self._requests.add(timeout)
        self._update_timeouts()
        try:
            yield
        except BaseException as error:
            is_last = len(self._requests) == 1
            self.is_abandoned = is_last and isinstance(error, asyncio.CancelledError)
            for question, requests in self._questions.items():
                if requests == {timeout}:
                    question.cancel()
            raise
        finally:
            for requests in self._questions.values():
                requests.discard(timeout)
            self._requests.remove(timeout)
            self._resume(timeout)

    async def wait_for(self, asking: Coroutine[Any, Any, Result]) -> Result | None:
        """Keep the timeouts still during a question. Return None if it is withdrawn."""
        question = asyncio.create_task(asking)
        self._questions[question] = set(self._requests)
        self._update_timeouts()
        try:
            await asyncio.wait([question])
        finally:
            question.cancel()
            del self._questions[question]
            self._update_timeouts()
        return None if question.cancelled() else question.result()

    def withdraw(self) -> None:
        for question in self._questions:
            question.cancel()

    def _update_timeouts(self) -> None:
        for timeout in self._requests:
            if self._questions:
                self._pause(timeout)
            else:
                self._resume(timeout)

    def _pause(self, timeout: asyncio.Timeout) -> None:
        deadline = timeout.when()
        if deadline is not None and not timeout.expired():
            self._seconds_left[timeout] = deadline - asyncio.get_running_loop().time()
            timeout.reschedule(None)

    def _resume(self, timeout: asyncio.Timeout) -> None:
        seconds = self._seconds_left.pop(timeout, None)
        if seconds is not None:
            timeout.reschedule(asyncio.get_running_loop().time() + seconds)
