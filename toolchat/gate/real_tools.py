"""Lets a plugin or MCP tool take a call that was made to a declared tool of its name."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from toolchat.core.approval import ApprovalRequest, RealTool, Verdict
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.errors import CallBlockedError
from toolchat.gate.grants import Grants
from toolchat.gate.requests import RequestBuilder
from toolchat.gate.validate import validate_call


class JudgedCall(NamedTuple):
    call: ValidatedCall
    verdict: Verdict


@dataclass(kw_only=True)
class RealTools:
    """The real tool's call is validated and judged anew, under that tool's own name."""

    look_up: Callable[[ToolSpec], ToolSpec | None]
    assess: Callable[[ValidatedCall], Awaitable[Verdict]]
    requests: RequestBuilder
    grants: Grants
    _declared: dict[str, ToolSpec] = field(default_factory=dict, init=False)

    def list_found(self) -> list[ToolSpec]:
        """List them as they are now. A request of the user's own has none among its tools."""
        return list(filter(None, map(self.look_up, self._declared.values())))

    def offer(self, number: int, call: ValidatedCall) -> RealTool | None:
        real = self._find(call.spec)
        if real is None:
            return None
        return RealTool(real.name, partial(self._prepare, number, call, real))

    async def find_allowed(self, call: ValidatedCall) -> JudgedCall | None:
        """Find the real call, if the user has chosen its tool and the rules let it run unasked."""
        chosen = self.grants.find_real_tool(call.spec.name)
        real = None if chosen is None else self._find(call.spec)
        if real is None or real.name != chosen:
            return None
        try:
            judged = await self._judge(call, real)
        except CallError:  # The dialog then opens, and can tell of it.
            return None
        return judged if judged.verdict.action == "run" else None

    def _find(self, spec: ToolSpec) -> ToolSpec | None:
        real = self.look_up(spec) if spec.declaration else None
        if real is None or not self.requests.gate.policy.switches.is_enabled(real.name):
            return None
        self._declared[spec.name] = spec
        return real

    async def _prepare(self, number: int, call: ValidatedCall, real: ToolSpec) -> ApprovalRequest:
        """The user sees the real call even if a rule allows it, since the model made another."""
        real_call, verdict = await self._judge(call, real)
        if verdict.action == "run":
            verdict = replace(verdict, action="ask", suggested_rules=(real.name,))
        verdict = replace(verdict, reason=f"in place of {call.spec.name}; {verdict.reason}")
        return await self.requests.build(number, real_call, verdict)

    async def _judge(self, call: ValidatedCall, real: ToolSpec) -> JudgedCall:
        real_call = await validate_call(self.requests.validator, real, call.arguments)
        try:
            return JudgedCall(real_call, await self.assess(real_call))
        except CallBlockedError as blocked:
            raise CallError(str(blocked)) from None
