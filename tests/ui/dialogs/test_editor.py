import pytest

from tests.ui.widgets.host import hosting
from toolchat.core.errors import CallError, ToolchatError
from toolchat.ui.dialogs.editor import Editor, EditorAction, keep_text

KEEP = EditorAction("keep", keep_text)


async def shout(text):
    return text.upper()


@pytest.mark.parametrize(("key", "result"), [("ctrl+s", "ab"), ("f5", "AB")])
async def test_each_action_has_its_key(key, result):
    async with hosting() as host:
        await host.open(Editor("Edit", "b", KEEP, EditorAction("shout", shout)))
        assert "^s keep  f5 shout  esc close" in host.text
        await host.press("a", key)
        assert await host.result() == result


@pytest.mark.parametrize("keys", [["escape"], ["ctrl+c"], ["escape", "b", "escape"]])
async def test_changes_are_discarded_only_after_a_warning(keys):
    async with hosting() as host:
        await host.open(Editor("Edit", "text", KEEP))
        await host.press("a", *keys)
        await host.see("Press Escape again")
        assert host.results == []

        await host.press("escape")
        assert await host.result() is None


async def test_an_unchanged_text_closes_at_once():
    async with hosting() as host:
        await host.open(Editor("Edit", "text", KEEP))
        await host.press("escape")
        assert await host.result() is None


async def test_f5_does_nothing_without_a_second_action():
    async with hosting() as host:
        await host.open(Editor("Edit", "text", KEEP))
        await host.press("f5")
        assert host.results == []


@pytest.mark.parametrize("error_type", [CallError, ToolchatError])
async def test_refused_text_stays_beside_the_reason(error_type):
    async def refuse(text):
        raise error_type("[/b] is wrong")

    async with hosting() as host:
        await host.open(Editor("Edit", "my text", EditorAction("check", refuse)))
        await host.press("ctrl+s")
        await host.see("[/b] is wrong")
        assert "my text" in host.text
