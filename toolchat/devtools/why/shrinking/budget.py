"""Sends trials until the budget is spent, the user stops, or the server can give no verdict."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking.failures import Failure, read_failures
from toolchat.dialects.base import Dialect
from toolchat.engine.trials import Trial, TrialSender

# llama.cpp and Ollama answer so when a request trips up a template, and will do so again.
_INTERNAL_ERROR = 500

HaltReason = Literal["budget", "stopped", "no_verdict"]


class HaltError(Exception):
    """No more can be learned. The best so far stands."""

    def __init__(self, reason: HaltReason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True)
class Answer:
    """What the server has made of one body."""

    failures: list[Failure] = field(default_factory=list)
    has_calls: bool = False
    input_tokens: int = 0
    may_be_outage: bool = False

    @property
    def is_refused(self) -> bool:
        return any(failure.is_refusal for failure in self.failures)


class BudgetedSender:
    """Every request of a shrinking goes through here, one at a time, and none is retried unseen."""

    def __init__(
        self,
        sender: TrialSender,
        dialect: Dialect,
        budget: int,
        on_request: Callable[[], None],
    ) -> None:
        self.dialect = dialect
        self.budget = budget
        self.sent = 0
        self.reserved = 0
        """So many requests are kept back for a later step."""
        self.url = ""
        """The latest request that came to an end went here."""
        self._sender = sender
        self._on_request = on_request
        self._is_stopped = False
        self._deadline: asyncio.Timeout | None = None

    def stop(self) -> None:
        self._is_stopped = True
        self._hang_up()

    async def send(self, body: Json, *, needs_reply: bool = True) -> Answer:
        """Send a body, or raise HaltError. Unless its reply is needed, hang up once that begins."""
        self._check_stop()
        if self.sent + self.reserved >= self.budget:
            raise HaltError("budget")
        self._on_request()
        self._check_stop()
        self.sent += 1

        subscriber = None if needs_reply else self._hang_up_at_delta
        try:
            async with asyncio.timeout(None) as self._deadline:
                trial = await self._sender.send(self.dialect, body, subscriber, retries=False)
        except TimeoutError:
            self._check_stop()
            return Answer()
        finally:
            self._deadline = None

        _require_verdict(trial)
        sent = trial.records[0].event
        assert isinstance(sent, ev.RequestSent)
        self.url = sent.url
        usage = trial.reply.usage
        return Answer(
            failures=await asyncio.to_thread(read_failures, trial, body),
            has_calls=bool(trial.reply.calls),
            input_tokens=usage.input if usage else 0,
            may_be_outage=trial.refusal is not None and trial.refusal.may_pass,
        )

    def _check_stop(self) -> None:
        if self._is_stopped:
            raise HaltError("stopped")

    def _hang_up_at_delta(self, event: ev.Event) -> None:
        if isinstance(event, (*ev.DELTAS, ev.CallStarted)):
            self._hang_up()

    def _hang_up(self) -> None:
        if self._deadline is not None and not self._deadline.expired():
            self._deadline.reschedule(0)


def _require_verdict(trial: Trial) -> None:
    """A rate limit, an outage or a bad key says nothing of the request."""
    refusal = trial.refusal
    if not trial.has_answered:
        raise HaltError("no_verdict", trial.reply.problem)
    if refusal is None:
        return
    is_outage = refusal.may_pass and refusal.status != _INTERNAL_ERROR
    if refusal.route_remedy:
        raise HaltError("no_verdict", str(refusal))
    if is_outage or refusal.is_account_problem:
        raise HaltError("no_verdict", f"{refusal} {trial.advice}".rstrip())
