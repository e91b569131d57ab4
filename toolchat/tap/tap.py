"""The relay, its record and its gate as one object. A front end needs no other part of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.broadcast import Broadcaster, Subscriber, Unsubscribe
from toolchat.core.status import StatusEvent
from toolchat.engine.workspace import Workspace
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.holder import Holder, TapApprover
from toolchat.tap.options import TapOptions
from toolchat.tap.recorder import Recorder
from toolchat.tap.relay.relay import Relay
from toolchat.tap.variables import exempt_relay


@dataclass(frozen=True)
class ConversationChanged(StatusEvent):
    """A tapped conversation has begun, or one of its replies has started or ended."""

    conversation: TappedConversation


class Tap:
    """Start it, and close it before its workspace."""

    def __init__(
        self,
        workspace: Workspace,
        options: TapOptions,
        approver: TapApprover | None = None,
    ) -> None:
        self.options = options
        self._events = Broadcaster()
        parts = workspace.parts
        self._exemptions = exempt_relay(parts.settings.environment.variables)
        publish = self._events.publish
        self._recorder = Recorder(parts, publish, lambda each: publish(ConversationChanged(each)))
        holder = Holder(parts, self._recorder, approver, publish)
        self._relay = Relay(
            options.upstreams,
            parts.settings.environment,
            publish,
            watch=self._recorder.watch,
            hold=holder.hold if options.is_gated else None,
        )

    async def start(self) -> None:
        """Listen on loopback, or raise ToolchatError."""
        await self._relay.start()

    async def close(self) -> None:
        try:
            await self._relay.close()
        finally:
            await self._recorder.close()

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe:
        """Hear of `ConversationChanged`, of `SavingChanged`, and of notices for the user."""
        return self._events.subscribe(subscriber)

    @property
    def variables(self) -> dict[str, str]:
        """These environment variables point a program at the relay."""
        return self._relay.variables | self._exemptions

    @property
    def request_count(self) -> int:
        """This counts the requests that have reached the relay, on any path."""
        return self._relay.request_count

    @property
    def conversations(self) -> Sequence[TappedConversation]:
        """These are the conversations so far, the oldest first."""
        return self._recorder.conversations
