"""Holds each reply until its calls are decided, and asks the model again after a denial."""

from collections.abc import Awaitable, Callable

from toolchat.core.approval import ApprovalRequest, ApprovalResponse
from toolchat.core.broadcast import Subscriber
from toolchat.engine.parts import Parts
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.flow import HeldFlow
from toolchat.tap.recorder import Recorder

# A front end is asked about one call at a time. The question is cancelled if the program gives up.
TapApprover = Callable[[TappedConversation, ApprovalRequest], Awaitable[ApprovalResponse]]


class Holder:
    def __init__(
        self,
        parts: Parts,
        recorder: Recorder,
        approver: TapApprover | None,
        publish: Subscriber,
    ) -> None:
        """With no approver, a call that would ask is denied."""

    async def hold(self, flow: HeldFlow) -> None:
        raise NotImplementedError
