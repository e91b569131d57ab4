"""Draws the one conversation that is shown. The others cost the screen nothing."""

import asyncio

from toolchat.core import events as ev
from toolchat.core.broadcast import Broadcaster, Subscriber, Unsubscribe
from toolchat.core.errors import ToolchatError
from toolchat.core.status import SessionOpened
from toolchat.engine.conversation import SessionStatus
from toolchat.tap.conversation import TappedConversation
from toolchat.ui.chat.activity import Activity
from toolchat.ui.chat.presenter import describe_usage
from toolchat.ui.tap.screen import TapScreen
from toolchat.util.formatting import format_count

_ON_ITS_WAY = "Waiting for the model"
_OF_A_REPLY = (ev.RequestSent, ev.ReasoningDelta, ev.TextDelta, ev.CallStarted)


class ShownConversation:
    def __init__(self, screen: TapScreen) -> None:
        self.conversation: TappedConversation | None = None
        self._url = ""  # The conversation's latest request went here.
        self._screen = screen
        self._events = Broadcaster()
        self._switching = asyncio.Lock()
        self._leave: Unsubscribe = lambda: None
        self._activity = _ON_ITS_WAY
        self._last_kind: type[ev.Event] | None = None

    def require(self) -> TappedConversation:
        if self.conversation is None:
            raise ToolchatError("No conversation has arrived yet.")
        return self.conversation

    @property
    def status(self) -> SessionStatus:
        return self.require().status

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe:
        return self._events.subscribe(subscriber)

    async def show(self, conversation: TappedConversation) -> None:
        async with self._switching:
            if conversation is self.conversation:
                return
            self._leave()
            self._leave = lambda: None
            self.conversation = conversation
            try:
                self._leave = await conversation.follow(self._observe)
            except BaseException:
                # The panes must not pass for those of the conversation that could not be read.
                self.conversation = None
                self._observe(SessionOpened([]))
                raise

    def _observe(self, event: ev.Event) -> None:
        if not self._screen.is_attached:
            return
        if isinstance(event, SessionOpened):
            self._open(event.past)
        else:
            self._screen.panes.apply(event)
        # Thousands of deltas come in a second, and only the first of a run can change a bar.
        if type(event) is self._last_kind and isinstance(event, ev.DELTAS):
            return
        self._last_kind = type(event)
        if isinstance(event, ev.RequestSent):
            self._url = event.url
        if isinstance(event, _OF_A_REPLY):
            self._activity = Activity().follow(event) or _ON_ITS_WAY
        self.show_status()
        self._events.publish(event)

    def _open(self, past: list[ev.Event]) -> None:
        urls = (event.url for event in reversed(past) if isinstance(event, ev.RequestSent))
        self._url = next(urls, "")
        self._activity = _ON_ITS_WAY
        self._screen.show_session(past)

    def show_status(self) -> None:
        conversation = self.conversation
        if conversation is None:
            return
        status = conversation.status
        tokens = status.context_tokens
        self._screen.show_facts(
            model=conversation.model,
            url=self._url,
            context=f"context ~{format_count(tokens)}" if tokens else "",
            usage=describe_usage(status.session_usage),
        )
        self._screen.status_line.show_activity(self._activity if conversation.is_busy else None)
        self._screen.refresh_keys()
