"""The requests that a host has not answered, and which of them is to blame for a timeout."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolchat.core.errors import CallError
from toolchat.core.toolset import ProgressHandler, UrlCheck
from toolchat.sdk.messages import Load, Message, Request, Started, Validate
from toolchat.toolsets.errors import DisturbedError, timeout_error
from toolchat.toolsets.plugins.clock import Clock
from toolchat.toolsets.plugins.output import Output

# A thread that only waits for the GIL uses less CPU time than this during a probe.
MIN_BUSY_SECONDS = 0.03


@dataclass(eq=False, kw_only=True)
class OpenRequest:
    """It stays open after its caller has given up, for as long as the host works on it."""

    request: Request
    outcome: asyncio.Future[Message | CallError]
    seconds: float
    can_repeat: bool
    output: Output
    on_progress: ProgressHandler | None = None
    check_url: UrlCheck | None = None
    id: int = 0
    thread: int | None = None
    is_queued: bool = False
    """It waits for the main thread, so it can be neither late nor to blame."""
    clock: Clock = field(init=False)

    def __post_init__(self) -> None:
        self.clock = Clock(self.seconds)

    @property
    def subject(self) -> str:
        """This names the tool that the request is about, or else its plugin."""
        match self.request:
            case Load():
                return Path(self.request.path).stem
            case Validate():
                return self.request.tool
            case _:
                return self.request.invocation.tool

    def note_start(self, started: Started) -> None:
        """The time that it waited for its turn is not counted against it."""
        if self.thread is None:
            self.thread = started.thread
            self.is_queued = False
            self.clock.reset()

    async def wait(self) -> None:
        """Return when there is an outcome, or the time is up."""
        endings: list[asyncio.Future[Any]] = [self.outcome, self.clock.expired]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.clock.stop()

    def settle(self, outcome: Message | CallError) -> None:
        """Only the first outcome counts."""
        if not self.outcome.done():
            self.outcome.set_result(outcome)


def blame_in_working_host(late: OpenRequest, requests: Sequence[OpenRequest]) -> None:
    """Fail a late request. If an older one is still open, it may hold a lock that this needs."""
    error = timeout_error(late.seconds, late.output.finish())
    if requests and requests[0] is not late:
        error = DisturbedError(str(error), error.debug, error.outcome)
    late.settle(error)


def blame_in_stalled_host(
    late: OpenRequest,
    requests: Sequence[OpenRequest],
    cpu_seconds: Mapping[int, float],
) -> None:
    """Fail a late request, and release the others that can be tried elsewhere.

    Something holds the GIL, or blocks the loop of the async tools. If a single thread is busy,
    that is the one. `cpu_seconds` has what each thread used during the probe.
    """
    busy_threads = [thread for thread, used in cpu_seconds.items() if used >= MIN_BUSY_SECONDS]
    for request in requests:
        if busy_threads == [request.thread]:
            if request is late:
                late.settle(timeout_error(late.seconds, late.output.finish()))
        elif request is late or request.can_repeat:
            message = "the plugin's process got stuck with this call and others in it"
            request.settle(DisturbedError(f"{message}, and was stopped", request.output.finish()))
