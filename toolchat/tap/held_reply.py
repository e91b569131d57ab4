"""One reply that the gate holds: its calls, what is recorded of them, and what is sent on."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from toolchat.config.schema import Api
from toolchat.core import events as ev
from toolchat.core.history import Round
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.deliveries.delivery import Delivery
from toolchat.dialects.deliveries.frames import UnclearReplyError
from toolchat.dialects.gating import read_delivery
from toolchat.sdk.api import CUSTOM_INPUT
from toolchat.sessions.log import SessionLog
from toolchat.tap.decisions import Decisions
from toolchat.tap.held_calls import HeldCall, hold_calls
from toolchat.util.masking import Masker
from toolchat.util.text import one_line, to_json

_MAX_NAME_CHARS = 64
_MAX_NOTED_CHARS = 500


class HeldReply:
    _delivery: Delivery

    def __init__(self, reply: ev.ReplyEnded, session: SessionLog, masker: Masker) -> None:
        """The reply is as the decoder read it, with nothing masked. Call `find_calls` first."""
        self.calls: list[HeldCall] = []
        self._reply = reply
        self._session = session
        self._masker = masker

    @property
    def is_stored(self) -> bool:
        return self._delivery.is_stored

    async def find_calls(
        self,
        api: Api,
        status: int,
        data: bytes,
        tools: Sequence[ToolSpec],
    ) -> None:
        """Find the calls as the program would, or raise UnclearReplyError."""
        self._delivery = await asyncio.to_thread(read_delivery, api, status, data)
        if self._reply.interrupted and self._reply.calls:
            raise UnclearReplyError("it has a call, and did not end well")
        number = self._session.history.next_call_number
        delivered = self._delivery.calls
        recorded = self._reply.calls
        self.calls = await asyncio.to_thread(hold_calls, delivered, recorded, tools, number)
        for held in self.calls:
            if held.recorded and not held.problem:
                spec = held.call.spec
                arguments = self._masker.mask_values(held.call.arguments)
                name = self._masker.mask(spec.name)
                self._session.emit(ev.CallReady(held.number, name, spec.effect, arguments))

    async def rewrite(self, decisions: Decisions, retried_request: Json | None) -> bytes | None:
        """Return the body with the user's edits, or None if it goes on as it came.

        `retried_request` is the program's own, if the reply answers a later one of the relay's.
        """
        edits = {}
        for position, held in enumerate(self.calls):
            edited = decisions.approvals[held.number].edited
            if edited is not None:
                is_custom = held.delivered.is_custom
                edits[position] = edited[CUSTOM_INPUT] if is_custom else to_json(edited)
        was_bound = retried_request is not None and self._delivery.unbind(retried_request)
        if not edits and not was_bound:
            return None
        return await asyncio.to_thread(self._delivery.rewrite, edits)

    def record_approvals(self, decisions: Decisions) -> None:
        for held in self.calls:
            approval = decisions.approvals[held.number]
            by = self._masker.mask(approval.by)
            if held.recorded:
                self._session.emit(ev.CallDecided(held.number, True, by, approval.edited))
            else:
                edit = "" if approval.edited is None else f", as {to_json(approval.edited)}"
                self._note(held, f"permitted ({by}){edit}")

    def record_denials(self, decisions: Decisions) -> None:
        for held in self.calls:
            ended = self._end(held, decisions)
            denial = decisions.denials.get(held.number)
            if not held.recorded:
                self._note(held, ended.shown.removeprefix("[error] "))
                continue
            if denial is not None:
                by = self._masker.mask(denial.by)
                self._session.emit(ev.CallDecided(held.number, False, by))
            self._session.emit(ended)

    def record_unclear(self) -> None:
        shown = "[error] not passed on: its reply could not be read for certain"
        for call in self._reply.calls:
            if call.number not in self._session.history.results:
                self._session.emit(ev.CallEnded(call.number, "not_run", shown))

    def describe_denial(self, decisions: Decisions) -> str:
        held = self._find_denied(decisions)
        return f"The call to {_name(held)} was {decisions.denials[held.number]}."

    def as_round(self, decisions: Decisions) -> Round:
        """Return the reply with every call that the program would have got, and their results."""
        calls = []
        for held in self.calls:
            delivered = held.delivered
            opaque = held.recorded.opaque if held.recorded else {}
            call = ev.Call(
                number=held.number,
                id=delivered.id,
                name=delivered.name,
                namespace=delivered.namespace,
                arguments=delivered.arguments,
                style="custom" if delivered.is_custom else "json",
                opaque={"item": delivered.item} if delivered.item else opaque,
                is_literal=True,
            )
            calls.append(call)
        results = {held.number: self._end(held, decisions) for held in self.calls}
        return Round(replace(self._reply, calls=calls), results=results)

    def _end(self, held: HeldCall, decisions: Decisions) -> ev.CallEnded:
        denial = decisions.denials.get(held.number)
        if denial is not None:
            return ev.CallEnded(held.number, "denied", self._masker.mask(f"[error] {denial}"))
        culprit = _name(self._find_denied(decisions))
        message = f"not run: the call to {culprit} beside it was denied. Send this one again"
        return ev.CallEnded(held.number, "not_run", self._masker.mask(f"[error] {message}"))

    def _find_denied(self, decisions: Decisions) -> HeldCall:
        return next(held for held in self.calls if held.number in decisions.denials)

    def _note(self, held: HeldCall, outcome: str) -> None:
        """Tell of a call that has no card."""
        arguments = one_line(self._masker.mask(held.delivered.arguments), _MAX_NOTED_CHARS)
        self._session.emit(ev.Notice(self._masker.mask(f"{_name(held)} {arguments}: {outcome}.")))


def _name(held: HeldCall) -> str:
    return one_line(held.delivered.tool, _MAX_NAME_CHARS)
