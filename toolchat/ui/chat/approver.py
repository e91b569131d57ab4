"""Puts a call before the user."""

import asyncio
import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

from textual.screen import Screen

from toolchat.config.settings import Settings
from toolchat.core.approval import ApprovalRequest, ApprovalResponse, Approve, Deny, Grant
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.chat.uncovering import Uncovering
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.tasks import TaskRunner

_OPENING_SECONDS = 0.2
_SKIPPED_COLLECTIONS = 4


class DialogApprover:
    """Asks in a dialog at the bottom of the chat, which makes room for it.

    The model's call waits while another screen covers the chat, whose keys mean other things.
    """

    def __init__(
        self,
        screen: ChatScreen,
        tasks: TaskRunner,
        settings: Settings,
        uncovering: Uncovering,
    ) -> None:
        self._uncovering = uncovering
        self._screen = screen
        self._tasks = tasks
        self._settings = settings
        self._guard = HeldKeyGuard(time.monotonic)

    async def __call__(self, request: ApprovalRequest) -> ApprovalResponse:
        screen = self._screen
        if self._settings.config.bell:
            screen.app.bell()
        must_wait = not request.is_typed and not await self._tasks.is_on_top(screen)
        if must_wait:
            awaited = "answer" if request.needs_answer else "yes"
            await self._uncovering.wait(f"{request.call.spec.name} waits for your {awaited}.")

        screen.panes.show_question(request.number)
        dialog = self._make_dialog(request, follows_screen=must_wait)
        try:
            with _putting_off_collection():
                response = await self._tasks.interrupt_with(dialog)
        finally:
            screen.make_room(0)
            screen.panes.show_question(None)
        if isinstance(response, Approve) and response.grant is not None:
            screen.show_notice(_describe_grant(response.grant, response.request))
        return response or Deny()

    def _make_dialog(
        self, request: ApprovalRequest, *, follows_screen: bool
    ) -> Screen[ApprovalResponse]:
        # A chat in which nothing asks never loads the dialog.
        from toolchat.ui.dialogs.approval import ApprovalDialog, ChatParts

        parts = ChatParts(
            composer=self._screen.composer,
            conversation=self._screen.panes.conversation,
            workspace=self._settings.workspace,
            variables=self._settings.environment.variables,
            make_room=self._screen.make_room,
            guard=self._guard,
        )
        return ApprovalDialog(request, parts, follows_screen=follows_screen)


@contextmanager
def _putting_off_collection() -> Iterator[None]:
    """Opening makes so many objects that a full garbage collection would often add to its wait."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    timer = asyncio.get_running_loop().call_later(_OPENING_SECONDS, _resume_collecting)
    try:
        yield
    finally:
        timer.cancel()
        gc.enable()


def _resume_collecting() -> None:
    # Young collections count towards a full one. Without these, closed dialogs would pile up.
    for _ in range(_SKIPPED_COLLECTIONS):
        gc.collect(generation=1)
    gc.enable()


def _describe_grant(grant: Grant, request: ApprovalRequest) -> str:
    if request.is_foreign:
        return f"Allowed {', '.join(grant.rules)} until this tap ends."
    text = f"Allowed {', '.join(grant.rules)} ({grant.scope})"
    wide = request.wide_grant
    if wide is not None and wide.rules == grant.rules:
        text += f", but not {wide.exceptions}"
    return f"{text}. /rules revokes it."
