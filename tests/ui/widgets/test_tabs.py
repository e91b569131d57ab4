from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.block_view import BlockView
from toolchat.ui.widgets.tabs import format_tabs


async def test_a_click_on_a_tab_in_a_border_runs_the_action_with_its_index():
    view = BlockView(classes="pane")
    view.border_title = format_tabs(["One", "Two", "Three"], 0, "app.show_page")
    async with hosting(view) as host:
        host.app.action_show_page = lambda index: host.results.append(index)
        await host.pilot.click(offset=(host.rows[0].index("Three"), 0))
        assert await host.result() == 2


def test_a_title_stays_text():
    assert format_tabs(["[/b]\x1b"], 0, "app.show_page").plain == " [/b]␛ "
