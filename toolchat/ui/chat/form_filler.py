"""Puts an MCP server's form before the user."""

import asyncio
import time
from contextvars import copy_context
from importlib import import_module

from toolchat.config.settings import Settings
from toolchat.core.forms import Form, FormAnswer
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.chat.uncovering import Uncovering
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.tasks import TaskRunner


class DialogFormFiller:
    """The chat's `FormFiller`. A form waits behind an approval, pdb or another screen."""

    def __init__(
        self,
        screen: ChatScreen,
        tasks: TaskRunner,
        settings: Settings,
        uncovering: Uncovering,
    ) -> None:
        """Make it in one of the app's workers, since only they may wait for a dialog."""
        self._screen = screen
        self._tasks = tasks
        self._settings = settings
        self._uncovering = uncovering
        self._guard = HeldKeyGuard(time.monotonic)
        self._context = copy_context()

    async def __call__(self, form: Form) -> FormAnswer:
        # A server asks from a task of its own, in which Textual does not know the app.
        answer = await asyncio.create_task(self._show(form), context=self._context.copy())
        return answer or FormAnswer("cancel")

    async def _show(self, form: Form) -> FormAnswer | None:
        screen = self._screen
        if self._settings.config.bell:
            screen.app.bell()
        screen.status_line.show_form(form.server)
        try:
            return await self._open_dialog(form)
        finally:
            screen.status_line.show_form(None)

    async def _open_dialog(self, form: Form) -> FormAnswer | None:
        # Most sessions meet no form.
        await asyncio.to_thread(import_module, "toolchat.ui.dialogs.form")
        from toolchat.dialects.forms.schema import read_fields
        from toolchat.ui.dialogs.form import FormDialog

        mask = self._settings.environment.masker.mask
        fields = await asyncio.to_thread(read_fields, form, mask)
        screen = self._screen
        if not screen.is_active:
            await self._uncovering.wait(f"{form.server} waits for your answer.")
            self._guard.press()  # The key that closed that screen may be held, or pressed again.
        dialog = FormDialog(
            form,
            fields,
            composer=screen.composer,
            guard=self._guard,
            mask=mask,
            stop_turn=self._stop_turn,
        )
        return await self._tasks.interrupt_with(dialog)

    def _stop_turn(self) -> None:
        if self._screen.composer.is_turn_running:
            self._screen.action_stop()
