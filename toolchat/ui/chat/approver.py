"""Puts a call before the user."""

import time

from toolchat.config.settings import Settings
from toolchat.core.approval import ApprovalRequest, ApprovalResponse, Approve, Deny, Grant
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.dialogs.approval import ApprovalDialog, ChatParts
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.tasks import TaskRunner


class DialogApprover:
    """Asks in a dialog at the bottom of the chat, which makes room for it."""

    def __init__(self, screen: ChatScreen, tasks: TaskRunner, settings: Settings) -> None:
        self._screen = screen
        self._tasks = tasks
        self._settings = settings
        self._parts = ChatParts(
            composer=screen.composer,
            workspace=settings.workspace,
            variables=settings.environment.variables,
            make_room=screen.make_room,
            guard=HeldKeyGuard(time.monotonic),
        )

    async def __call__(self, request: ApprovalRequest) -> ApprovalResponse:
        screen = self._screen
        screen.panes.show_question(request.number)
        if self._settings.config.bell:
            screen.app.bell()
        try:
            response = await self._tasks.interrupt_with(ApprovalDialog(request, self._parts))
        finally:
            screen.make_room(0)
            screen.panes.show_question(None)
        if isinstance(response, Approve) and response.grant is not None:
            screen.show_notice(_describe_grant(response.grant, response.request))
        return response or Deny()


def _describe_grant(grant: Grant, request: ApprovalRequest) -> str:
    text = f"Allowed {', '.join(grant.rules)} ({grant.scope})"
    wide = request.wide_grant
    if wide is not None and wide.rules == grant.rules:
        text += f", but not {wide.exceptions}"
    return f"{text}. /rules revokes it."
