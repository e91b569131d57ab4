"""Puts a call before the user."""

from toolchat.config.settings import Settings
from toolchat.core.approval import ApprovalRequest, ApprovalResponse, Deny
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.tasks import TaskRunner


async def ask_for_approval(
    screen: ChatScreen,
    tasks: TaskRunner,
    settings: Settings,
    request: ApprovalRequest,
) -> ApprovalResponse:
    screen.panes.paint()
    if settings.config.bell:
        screen.app.bell()
    dialog = ApprovalDialog(request, screen.composer, settings.workspace)
    response = await tasks.interrupt_with(dialog)
    return response or Deny()
