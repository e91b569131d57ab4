import gc
import weakref

import pytest
from textual import events

from tests.ui.widgets.host import hosting
from toolchat.ui.dialogs.prompt import Prompt


@pytest.mark.parametrize(
    ("keys", "result"),
    [(["enter"], "old"), (["n", "enter"], "n"), (["backspace", "enter"], ""), (["escape"], None)],
)
async def test_what_keys_answer(keys, result):
    async with hosting() as host:
        await host.open(Prompt("Title", "old"))
        await host.press(*keys)
        assert await host.result() == result


async def test_the_title_and_the_value_stay_text():
    async with hosting() as host:
        await host.open(Prompt("[/b]\x1b", "[/i]\x9b"))
        assert "[/b]␛" in host.text
        assert "[/i]<U+009B>" in host.text


async def test_a_secret_is_not_shown():
    async with hosting() as host:
        await host.open(Prompt("Key", "hunter2", secret=True))
        assert "hunter2" not in host.text


async def test_the_later_lines_of_a_paste_are_kept():
    async with hosting() as host:
        await host.open(Prompt("Why?"))
        host.app.post_message(events.Paste("\none\r\ntwo\n"))
        await host.see("the pasted lines were joined")
        await host.press("enter")
        assert await host.result() == "one two"


async def test_ctrl_c_closes_a_dialog():
    async with hosting() as host:
        await host.open(Prompt("Why?"))
        await host.press("a", "ctrl+c")
        assert await host.result() is None


async def test_a_closed_dialog_leaves_none_of_its_lines_behind():
    async with hosting() as host:
        await host.open(Prompt("Why?"))
        cache = weakref.ref(host.app.screen.query_one(".dialog")._styles_cache)
        await host.press("escape")
        await host.open(Prompt("And now?"))  # Textual remembers the latest screen.
        await host.press("escape")

        gc.collect()
        assert cache() is None
