"""Puts a call before the user."""

import asyncio
import time

from toolchat.config.settings import Settings
from toolchat.core.approval import ApprovalRequest, ApprovalResponse, Approve, Deny, Grant
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.dialogs.approval import ApprovalDialog, ChatParts
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.tasks import TaskRunner
from toolchat.ui.widgets.scrolling_view import ScrollingView
from toolchat.util.text import visible

# Textual has no toast without a timeout.
_LASTING_TOAST_SECONDS = 7 * 24 * 60 * 60


class DialogApprover:
    """Asks in a dialog at the bottom of the chat, which makes room for it.

    The model's call waits while another screen covers the chat, whose keys mean other things.
    """

    def __init__(self, screen: ChatScreen, tasks: TaskRunner, settings: Settings) -> None:
        self._screen = screen
        self._tasks = tasks
        self._settings = settings
        self._parts = ChatParts(
            composer=screen.composer,
            conversation=screen.panes.query_one("#conversation", ScrollingView),
            workspace=settings.workspace,
            variables=settings.environment.variables,
            make_room=screen.make_room,
            guard=HeldKeyGuard(time.monotonic),
        )

    async def __call__(self, request: ApprovalRequest) -> ApprovalResponse:
        screen = self._screen
        if self._settings.config.bell:
            screen.app.bell()
        must_wait = not request.is_typed and not await self._tasks.is_on_top(screen)
        if must_wait:
            await self._wait_for_chat(request.call.spec.name)

        screen.panes.show_question(request.number)
        dialog = ApprovalDialog(request, self._parts, follows_screen=must_wait)
        try:
            response = await self._tasks.interrupt_with(dialog)
        finally:
            screen.make_room(0)
            screen.panes.show_question(None)
        if isinstance(response, Approve) and response.grant is not None:
            screen.show_notice(_describe_grant(response.grant, response.request))
        return response or Deny()

    async def _wait_for_chat(self, tool: str) -> None:
        app = self._screen.app
        text = f"{visible(tool)} waits for your yes. Escape returns to the chat."
        changed = asyncio.Event()
        app.screen_change_signal.subscribe(self._screen, lambda _: changed.set(), immediate=True)
        try:
            while not await self._tasks.is_on_top(self._screen):
                # Each screen gets the toast anew, since a click or another toast removes it.
                app.notify(text, severity="warning", timeout=_LASTING_TOAST_SECONDS, markup=False)
                try:
                    await changed.wait()
                finally:
                    # The toast itself may still be in the app's queue.
                    app.call_later(app.clear_notifications)
                changed.clear()
        finally:
            app.screen_change_signal.unsubscribe(self._screen)


def _describe_grant(grant: Grant, request: ApprovalRequest) -> str:
    text = f"Allowed {', '.join(grant.rules)} ({grant.scope})"
    wide = request.wide_grant
    if wide is not None and wide.rules == grant.rules:
        text += f", but not {wide.exceptions}"
    return f"{text}. /rules revokes it."
