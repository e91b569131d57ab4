import asyncio

from textual import events

from tests.support.waiting import until
from tests.ui.widgets.host import hosting
from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.checked_prompt import CheckedPrompt


async def test_a_failure_is_shown_as_text():
    async def check(text):
        raise ToolchatError(f"[/b] {text}\x1b")

    async with hosting() as host:
        await host.open(CheckedPrompt("Ask", check, note="", value="no", check_at_once=True))

        await host.see("✗ [/b] no␛")


async def test_escape_cancels_a_check_that_is_running():
    cancelled = asyncio.Event()

    async def check(_text):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async with hosting() as host:
        await host.open(CheckedPrompt("Ask", check, note=""))
        await host.press("enter")
        await host.see("Trying it…")

        await host.press("escape")

        assert await host.result() is None
        await until(cancelled.is_set)


async def test_a_paste_that_starts_with_a_line_break_is_kept():
    async def check(text):
        return text

    async with hosting() as host:
        await host.open(CheckedPrompt("Ask", check, note=""))
        host.app.post_message(events.Paste("\nhttp://localhost\n"))
        await host.see("http://localhost")
        await host.press("enter")

        assert await host.result() == "http://localhost"
