"""One turn: ask the model, take its calls through the gate, send the results, and again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.dialects.decoding.endings import CALLS_MISSING
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.leaks import Leak, explain_doubt, explain_leak
from toolchat.engine.prompt_check import USE_MARKERS_COMMAND
from toolchat.engine.requester import Answer, Requester
from toolchat.gate.budget import TurnBudget
from toolchat.gate.errors import TurnStoppedError
from toolchat.providers.connection import Connection
from toolchat.util.urls import mask_url

if TYPE_CHECKING:
    from toolchat.engine.resender import Resender

MAX_PAUSES = 10


class Turn:
    """Alternates requests and their calls. `prepare_turn` makes one."""

    def __init__(
        self,
        requester: "Requester | Resender",
        dispatcher: Dispatcher,
        connection: Connection,
        controls: ToolControls,
    ) -> None:
        self._requester = requester
        self._dispatcher = dispatcher
        self._connection = connection
        self._controls = controls
        self._session = dispatcher.session
        self._budget = TurnBudget(dispatcher.parts.gate, self._session.ledger)
        self._pauses = 0

    async def run(self, given: Sequence[ev.Event] = ()) -> ev.TurnEnded:
        """Go on until the model answers in words. The caller emits the ending.

        `given` is a request and its reply, which take the place of the first ones.
        """
        while True:
            answer = self._take(given) if given else await self.ask()
            given = ()
            reply = answer.reply
            if reply.ending == "failed":
                place = mask_url(self._connection.profile.base_url) or "the local model"
                message = f"No whole reply from {place}. {reply.problem} Nothing ran."
                return ev.TurnEnded("failed", message)
            if reply.problem and not _fails_turn(answer):
                self._warn(reply.problem)

            # The model gets one reply after it has been told of a limit.
            told_limit = self._budget.reached_limit
            try:
                await self.answer_calls(answer, reply.calls)
            except TurnStoppedError:
                return ev.TurnEnded("cancelled", "You denied the calls and stopped the turn.")
            if told_limit is not None:
                message = f"The turn reached its limit of {told_limit}."
                return ev.TurnEnded("limit", message, told_limit.name)

            # Before the calls are answered, a cancellation here would leave them with no result.
            leak = await self.find_leak(answer)
            if not reply.calls:
                return await self._conclude(answer, leak)
            if leak is not None:
                self._warn(f"Another call came as text ({leak.format_name}), and is not run.")

    def _take(self, exchange: Sequence[ev.Event]) -> Answer:
        reply = exchange[-1]
        assert isinstance(reply, ev.ReplyEnded)
        for event in exchange:
            self._session.emit(event)
        return self._requester.answer_with(reply, self._controls)

    async def ask(self) -> Answer:
        """Get the next reply. A server that has paused one goes on when it is sent back."""
        while True:
            answer = await self._requester.ask(self._controls)
            if answer.reply.calls or answer.reply.interrupted or not answer.reply.paused:
                return answer
            self._pauses += 1
            if self._pauses >= MAX_PAUSES:
                raise ToolchatError(
                    f"The server paused its reply {MAX_PAUSES} times without finishing it. "
                    "Try again."
                )

    async def find_leak(self, answer: Answer) -> Leak | None:
        if not answer.offered or answer.reply.ending == "refused":
            return None
        return await asyncio.to_thread(
            explain_leak,
            answer.reply,
            answer.offered,
            has_native_tools=self._connection.dialect.has_native_tools,
        )

    async def answer_calls(self, answer: Answer, calls: Sequence[ev.Call]) -> None:
        """Take these of a reply's calls through the gate. Any others must have their results."""
        if not answer.reply.calls:
            return
        await self._dispatcher.answer(
            calls,
            self._controls,
            searchable=answer.searchable,
            budget=self._budget,
            strict=self._connection.profile.strict,
        )
        # A model that had to call a tool in every reply could never end the turn.
        if self._controls.choice.mode == "required":
            self._controls = replace(self._controls, choice=ToolChoice())

    async def _conclude(self, answer: Answer, leak: Leak | None) -> ev.TurnEnded:
        reply = answer.reply
        if leak is not None:
            return self._fail_on_leak(reply, leak)
        if _has_lost_its_call(answer):
            remedy = "Try again. If you run the server, check its tool parser."
            return ev.TurnEnded("failed", f"{reply.problem} {remedy}")
        if reply.ending in ("cut", "refused"):
            return ev.TurnEnded("failed", reply.problem)
        if not reply.text.strip():
            message = "The model's reply was empty. Try again, or put it another way."
            return ev.TurnEnded("failed", message)

        if reply.ending == "unconfirmed" and not reply.problem:
            self._warn("The server did not say why the reply ended, so it may be cut.")
        doubt = await asyncio.to_thread(
            explain_doubt,
            reply.text,
            answer.offered,
            has_native_tools=self._connection.dialect.has_native_tools,
        )
        if doubt is not None:
            self._warn(doubt)
        choice = self._controls.choice
        if choice.mode == "required":
            self._warn(f"The server ignored tool_choice ({choice}): the model called nothing.")
        return ev.TurnEnded("done")

    def _fail_on_leak(self, reply: ev.ReplyEnded, leak: Leak) -> ev.TurnEnded:
        if leak.is_read_in_text_mode and isinstance(self._requester, Requester):
            self._warn(f"--api text reads {leak.format_name} calls.", offer=USE_MARKERS_COMMAND)
        if reply.ending == "cut":
            return ev.TurnEnded("failed", f"{reply.problem} {leak.explanation}")
        return ev.TurnEnded("failed", leak.explanation)

    def _warn(self, text: str, offer: str = "") -> None:
        self._session.emit(ev.Notice(text, "warning", offer))


def _fails_turn(answer: Answer) -> bool:
    """A reply with calls never does, since the model must get their results."""
    if answer.reply.calls:
        return False
    return answer.reply.ending in ("cut", "refused") or _has_lost_its_call(answer)


def _has_lost_its_call(answer: Answer) -> bool:
    return bool(answer.offered) and answer.reply.problem == CALLS_MISSING
