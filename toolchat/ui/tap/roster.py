"""Lists a tap's conversations, and decides which one is shown."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from toolchat.tap.conversation import TappedConversation
from toolchat.ui.tap.screen import TapScreen
from toolchat.ui.tap.shown import ShownConversation
from toolchat.ui.tap.tabs import MAX_TABS, Tab, skip_shared_start
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.util.formatting import format_dollars

# The shown conversation gives way to another once it has been quiet for this long.
QUIET_SECONDS = 2.0
FRAME_SECONDS = 1 / 10


class Roster:
    """Follows the active conversation, unless the user has chosen one or is using the panes."""

    def __init__(self, screen: TapScreen, shown: ShownConversation, tasks: TaskRunner) -> None:
        self.conversations: list[TappedConversation] = []
        self.latest: TappedConversation | None = None
        """This is the conversation in which something has last happened."""
        self._screen = screen
        self._shown = shown
        self._numbers: dict[str, int] = {}
        self._costs: dict[str, float] = {}
        self._busy: dict[str, TappedConversation] = {}
        self._waiting: TappedConversation | None = None
        self._chosen: TappedConversation | None = None
        self._stays_until = 0.0
        self._refresher = Refresher(tasks, self._refresh)

    def note_change(self, conversation: TappedConversation) -> None:
        if conversation.id not in self._numbers:
            self.conversations.append(conversation)
            self._numbers[conversation.id] = len(self.conversations)
        cost = conversation.status.session_usage.cost
        if cost is not None:
            self._costs[conversation.id] = cost
        self._busy.pop(conversation.id, None)
        if conversation.is_busy:
            self._busy[conversation.id] = conversation
        if conversation is self._shown.conversation and self._chosen is None:
            self._stays_until = time.monotonic() + QUIET_SECONDS
        self.latest = conversation
        self._refresher.request()

    def check_following(self) -> None:
        """Call this now and then, since a quiet conversation brings no event."""
        if self._find_successor() is not None:
            self._refresher.request()

    @asynccontextmanager
    async def asking_about(self, conversation: TappedConversation) -> AsyncIterator[None]:
        """Show a held call's conversation, and no other, until the question has been answered."""
        self._waiting = conversation
        try:
            await self._show(conversation)
            yield
        finally:
            self._waiting = None
            self._stays_until = time.monotonic() + QUIET_SECONDS
            self._draw()

    async def choose(self, conversation: TappedConversation) -> None:
        """Show a conversation, and stay with it."""
        self._chosen = conversation
        self._screen.is_pinned = True
        if self._waiting is None:
            await self._show(conversation)

    def follow_again(self) -> None:
        self._chosen = None
        self._screen.is_pinned = False
        self._stays_until = 0
        self._refresher.request()

    async def _show(self, conversation: TappedConversation) -> None:
        self._stays_until = time.monotonic() + QUIET_SECONDS
        await self._shown.show(conversation)
        self._draw()

    def make_tab(self, conversation: TappedConversation) -> Tab:
        number = self._numbers[conversation.id]
        neighbours = [each.title for each in self.conversations[max(0, number - 2) : number + 1]]
        return Tab(
            number=number,
            title=skip_shared_start(conversation.title, neighbours) or conversation.model,
            has_failure=conversation.has_failure,
            is_busy=conversation.is_busy,
            is_waiting=conversation is self._waiting,
        )

    async def _refresh(self) -> None:
        successor = self._find_successor()
        if successor is None:
            self._draw()
        else:
            await self._show(successor)
        await asyncio.sleep(FRAME_SECONDS)

    def _find_successor(self) -> TappedConversation | None:
        shown = self._shown.conversation
        if self._waiting is not None or time.monotonic() < self._stays_until:
            return None
        if shown is not None and self._screen.is_in_use:
            return None
        if shown is not None and shown.is_busy and self._chosen is None:
            return None
        wanted = self._chosen or next(reversed(self._busy.values()), self.latest)
        return None if wanted is shown else wanted

    def _draw(self) -> None:
        shown = self._shown.conversation
        if shown is None or not self._screen.is_attached:
            return
        count = len(self.conversations)
        number = self._numbers[shown.id]
        neighbours = self.conversations[max(0, number - MAX_TABS) : number + MAX_TABS - 1]
        tabs = [self.make_tab(each) for each in neighbours]
        self._screen.tabs.show(tabs, number, count, self._summarize(number))
        self._screen.conversation_count = count
        self._shown.show_status()

    def _summarize(self, shown_number: int) -> str:
        parts = [f"{shown_number:,} of {len(self.conversations):,}"]
        if self._busy:
            parts.append(f"{len(self._busy):,} busy")
        if self._costs:
            total = format_dollars(sum(self._costs.values()))
            is_whole = len(self._costs) == len(self.conversations)
            parts.append(f"{total} in all" if is_whole else f"at least {total}")
        return " · ".join(parts)
