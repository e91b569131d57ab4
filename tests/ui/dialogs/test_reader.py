from tests.ui.widgets.host import hosting
from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.text_blocks import verbatim_blocks


async def test_a_long_page_scrolls():
    async with hosting() as host:
        await host.open(Reader("Page", verbatim_blocks("row\n" * 99 + "the last")))
        await host.see("lines below")
        await host.press("end")
        assert "the last" in host.text


async def test_a_page_can_be_searched():
    async with hosting() as host:
        await host.open(Reader("Page", verbatim_blocks("row\n" * 99 + "the last")))
        await host.press(*"/last")
        await host.see("the last")
        await host.press("escape")
        assert host.results == []


async def test_ctrl_y_confirms(clock):
    async with hosting() as host:
        await host.open(Reader("Trust?", [], confirm_label="trust", clock=clock))
        clock.pass_guard()
        await host.press("ctrl+y")
        assert await host.result() is True


async def test_a_key_already_on_its_way_does_not_confirm(clock):
    async with hosting() as host:
        await host.open(Reader("Trust?", [], confirm_label="trust", clock=clock))
        await host.press("ctrl+y")
        assert host.results == []


async def test_a_page_with_nothing_to_confirm_ignores_ctrl_y(clock):
    async with hosting() as host:
        await host.open(Reader("Help", [], clock=clock))
        clock.pass_guard()
        await host.press("ctrl+y")
        assert host.results == []


async def test_the_guard_counts_from_when_the_dialog_is_shown(clock):
    async with hosting() as host:
        reader = Reader("Trust?", [], confirm_label="trust", clock=clock)
        clock.pass_guard()
        await host.open(reader)
        await host.press("ctrl+y")
        assert host.results == []


async def test_ctrl_f_searches_as_in_the_chat():
    async with hosting() as host:
        await host.open(Reader("Page", verbatim_blocks("row\n" * 99 + "the last")))
        await host.press("ctrl+f", *"last")

        await host.see("the last")
