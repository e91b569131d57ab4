"""Lets the user see the later calls of a batch while one waits. It decides nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from toolchat.core.approval import ApprovalRequest, LaterCall, Verdict
from toolchat.core.errors import CallError, ToolchatError
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.errors import CallBlockedError
from toolchat.gate.requests import RequestBuilder

# Once the user has answered, a preview that is under way gets this long to end.
MAX_FINISH_SECONDS = 1.0


class NumberedCall(NamedTuple):
    number: int
    call: ValidatedCall


@dataclass(kw_only=True)
class LookAhead:
    """Is entered for as long as one call waits. No preview outlasts it, to disturb that call."""

    waiting: ApprovalRequest
    later: Sequence[NumberedCall]
    approved: Container[int]
    assess: Callable[[ValidatedCall], Awaitable[Verdict]]
    requests: RequestBuilder
    _previews: list[asyncio.Task[ApprovalRequest]] = field(default_factory=list, init=False)
    _is_open: bool = field(default=False, init=False)

    async def __aenter__(self) -> None:
        self._is_open = True

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._is_open = False
        try:
            # Cancelling a plugin's preview costs it its process, so that is the last resort.
            if self._previews and error_type is None:
                await asyncio.wait(self._previews, timeout=MAX_FINISH_SECONDS)
        finally:
            for preview in self._previews:
                preview.cancel()
        await asyncio.gather(*self._previews, return_exceptions=True)

    async def list_calls(self) -> list[LaterCall]:
        """List the later calls that would ask now. None is previewed yet."""
        listed = []
        changed_by = dict.fromkeys(_list_changed_paths(self.waiting.call), self.waiting.number)
        for number, call in tuple(self.later):
            try:
                verdict = await self.assess(call)
            except (CallBlockedError, CallError, ToolchatError, OSError):
                continue  # It gets that answer when its turn comes.
            paths = _list_changed_paths(call)
            earlier_changes = [changed_by[path] for path in paths if path in changed_by]
            changed_by.update(dict.fromkeys(paths, number))
            if verdict.action == "ask":
                prepare = partial(self._prepare, number, call, verdict, earlier_changes)
                is_approved = number in self.approved
                listed.append(
                    LaterCall(number=number, call=call, prepare=prepare, is_approved=is_approved)
                )
        return listed

    async def _prepare(
        self,
        number: int,
        call: ValidatedCall,
        verdict: Verdict,
        earlier_changes: list[int],
    ) -> ApprovalRequest:
        if not self._is_open:
            raise CallError("the question has been answered")
        if earlier_changes:
            raise CallError(f"call {max(earlier_changes)} changes its file first")
        preview = asyncio.create_task(self.requests.build(number, call, verdict))
        self._previews.append(preview)
        try:
            request = await asyncio.shield(preview)
        except (CallError, ToolchatError, OSError) as error:
            raise CallError(f"it would fail now: {error}") from None
        if request.needs_answer:
            raise CallError("it needs an answer of its own")
        return request


def _list_changed_paths(call: ValidatedCall) -> list[str]:
    if call.spec.effect == "read":
        return []
    return call.resources.paths


def is_as_seen(request: ApprovalRequest, seen: ApprovalRequest) -> bool:
    """Tell whether a call would be put to the user now just as it was before."""
    return (
        request.call == seen.call
        and request.verdict == seen.verdict
        and request.preview == seen.preview
        and request.file_digests == seen.file_digests
    )
