import pytest
from textual import events

from tests.support.waiting import until
from tests.ui.widgets.host import hosting
from toolchat.ui.render.text_blocks import WrappedText, verbatim_blocks
from toolchat.ui.widgets.block_view import BlockView

SIZE = (40, 10)


def make_view(blocks=None, **options):
    if blocks is None:
        blocks = [WrappedText(f"row {2 * n}\nrow {2 * n + 1}") for n in range(25)]
    view = BlockView(blocks, **options)
    view.styles.height = "100%"
    return view


def add_row(view):
    view.blocks.append(WrappedText("new row"))
    view.paint()


@pytest.mark.parametrize(
    ("keys", "top_row"),
    [
        (["up"], "row 0"),
        (["down"], "row 1"),
        (["pagedown"], "row 9"),
        (["end"], "row 40"),
        (["ctrl+end"], "row 40"),
        (["end", "down"], "row 40"),
        (["end", "pageup"], "row 31"),
        (["end", "home"], "row 0"),
    ],
)
async def test_keys_scroll(keys, top_row):
    async with hosting(make_view(), size=SIZE) as host:
        await host.press(*keys)
        assert host.rows[0] == top_row


async def test_the_wheel_scrolls_three_rows():
    async with hosting(make_view(), size=SIZE) as host:
        for event in (events.MouseScrollDown, events.MouseScrollDown, events.MouseScrollUp):
            host.app.post_message(event(None, 1, 1, 0, 0, 0, False, False, False))
        await until(lambda: host.rows[0] == "row 3")


@pytest.mark.parametrize(
    ("keys", "bottom_row"),
    [([], "new row"), (["up"], "row 48"), (["up", "down"], "new row")],
    ids=["at the end", "scrolled up", "scrolled back"],
)
async def test_it_follows_new_rows_only_from_the_end(keys, bottom_row):
    view = make_view(follow=True)
    async with hosting(view, size=SIZE) as host:
        await host.press(*keys)
        add_row(view)
        await host.pilot.pause()
        assert host.rows[-1].startswith(bottom_row)


async def test_other_blocks_are_shown_from_their_start():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.press("end")
        view.show(list(view.blocks))
        await host.pilot.pause()
        assert host.rows[0] == "row 0"


@pytest.mark.parametrize(("key", "thumb_rows"), [("home", [0, 1]), ("end", [8, 9])])
async def test_the_thumb_shows_the_position(key, thumb_rows):
    async with hosting(make_view(), size=SIZE) as host:
        await host.press(key)
        assert [y for y, row in enumerate(host.text.split("\n")) if "▐" in row] == thumb_rows


@pytest.mark.parametrize(("rows", "size"), [(20, 5), (12, 8), (5000, 2)])
async def test_the_thumb_is_as_long_as_the_share_in_sight(rows, size):
    async with hosting(make_view(verbatim_blocks("x\n" * (rows - 1))), size=SIZE) as host:
        assert host.text.count("▐") == size


async def test_the_thumb_stands_out_under_the_mouse():
    async with hosting(make_view(), size=SIZE) as host:
        resting = host.app.screen.get_style_at(39, 0).color
        await host.pilot.hover(offset=(39, 5))
        assert host.app.screen.get_style_at(39, 0).color != resting


async def drag(host, start, end):
    await host.pilot.mouse_down(offset=start)
    host.app.post_message(events.MouseMove(None, *end, 0, 0, 1, False, False, False))
    await host.pilot.pause()
    await host.pilot.mouse_up(offset=end)


@pytest.mark.parametrize(("end", "top_row"), [((39, 5), 20), ((3, 5), 20), ((39, 9), 40)])
async def test_dragging_the_thumb_scrolls(end, top_row):
    async with hosting(make_view(), size=SIZE) as host:
        await drag(host, (39, 1), end)
        assert host.rows[0] == f"row {top_row}"
        assert host.app.mouse_captured is None


async def test_dragging_the_thumb_selects_nothing():
    async with hosting(make_view(), size=SIZE) as host:
        for event_type, x, y in [(events.MouseDown, 39, 1), (events.MouseMove, 3, 5)]:
            host.app.post_message(event_type(None, x, y, 0, 0, 1, False, False, False))
        await until(lambda: host.rows[0] == "row 20")
        assert not host.app.screen.get_selected_text()


async def test_a_drag_over_text_is_no_click():
    async with hosting(make_view(), size=SIZE) as host:
        for event_type, x in [(events.MouseDown, 0), (events.MouseUp, 4)] * 2:
            host.app.post_message(event_type(None, x, 1, 0, 0, 1, False, False, False))
        await host.pilot.pause()
        await host.pilot.click(offset=(0, 2))
        await until(lambda: host.posted(BlockView.BlockClicked))
        assert len(host.posted(BlockView.BlockClicked)) == 1


async def test_a_double_click_is_reported_with_its_block():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.pilot.double_click(offset=(1, 2))
        clicks = [(each.block, each.chain) for each in host.posted(BlockView.BlockClicked)]
        assert clicks == [(view.blocks[1], 1), (view.blocks[1], 2)]


@pytest.mark.parametrize(("index", "top_row"), [(1, "row 2"), (6, "row 9"), (10, "row 12")])
async def test_revealing_a_block_scrolls_as_little_as_it_can(index, top_row):
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.press("pagedown")
        view.reveal(index)
        await host.pilot.pause()
        assert host.rows[0] == top_row


async def test_a_block_that_is_too_tall_is_revealed_from_its_start():
    view = make_view([WrappedText("above"), WrappedText("start" + "\n" * 20)])
    async with hosting(view, size=SIZE) as host:
        view.reveal(1)
        await host.pilot.pause()
        assert host.rows[0] == "start"


async def test_a_following_view_that_is_scrolled_up_shows_the_way_back():
    view = make_view(follow=True)
    async with hosting(view, size=SIZE) as host:
        await host.press("up")
        assert host.rows[-1].endswith("↓ ^end")
        add_row(view)
        await host.see("↓ new ^end")
        await host.pilot.click(offset=(35, 9))
        assert host.rows[-1] == "new row"
        assert view.is_at_end


async def test_a_view_that_does_not_follow_has_no_mark():
    async with hosting(make_view(), size=SIZE) as host:
        assert "^end" not in host.text


async def test_there_is_no_thumb_when_everything_fits():
    async with hosting(make_view([WrappedText("short")]), size=SIZE) as host:
        assert "▐" not in host.text


async def test_a_click_on_the_scrollbar_jumps():
    async with hosting(make_view(), size=SIZE) as host:
        await host.pilot.click(offset=(39, 9))
        assert host.rows[-1] == "row 49"


@pytest.mark.parametrize("cell", [0, 1])
async def test_a_click_reaches_the_block_under_it(cell):
    clicked = []

    class Clickable(WrappedText):
        def click(self):
            clicked.append(self)

    blocks = [Clickable("one"), Clickable("two")]
    async with hosting(make_view(blocks), size=SIZE) as host:
        await host.pilot.click(offset=(cell, cell))
        assert clicked == [blocks[cell]]


async def test_the_border_counts_the_hidden_rows():
    async with hosting(make_view(classes="pane", count_hidden=True), size=(60, 10)) as host:
        await host.press("down")
        assert "1 line above · 41 lines below · PgUp PgDn" in host.text


@pytest.mark.parametrize(("end", "text"), [((1, 1), "ne\ntw"), ((1, 6), "ne\ntwo")])
async def test_dragging_selects_text(end, text):
    async with hosting(make_view([WrappedText("one"), WrappedText("two")]), size=SIZE) as host:
        await host.pilot.mouse_down(offset=(1, 0))
        await host.pilot.hover(offset=end)
        await host.pilot.mouse_up(offset=end)
        assert host.app.screen.get_selected_text() == text


async def test_a_double_click_does_not_select_everything():
    async with hosting(make_view(), size=SIZE) as host:
        await host.pilot.double_click(BlockView, offset=(1, 1))
        assert not host.app.screen.get_selected_text()
