from contextlib import asynccontextmanager

import pytest

from tests.ui.widgets.host import hosting
from toolchat.ui.render.line import make_line
from toolchat.ui.widgets.row_list import RowList


def draw_row(item, width):
    return make_line(f"item {item}")


@asynccontextmanager
async def listing(items):
    rows = RowList(draw_row)
    async with hosting(rows, size=(40, 10)) as host:
        rows.show(items, "Nothing [here].")
        await host.pilot.pause()
        yield host, rows


async def test_it_says_that_it_is_loading_until_it_has_items():
    async with hosting(RowList(draw_row)) as host:
        assert host.rows[0] == "Loading…"


async def test_an_empty_list_says_so_and_has_no_current_item():
    async with listing([]) as (host, rows):
        assert host.rows[:2] == ["Nothing [here].", ""]
        assert rows.current is None


@pytest.mark.parametrize(
    ("keys", "item"),
    [(["up"], 0), (["down"], 1), (["end", "down"], 99_999), (["end", "home"], 0)],
)
async def test_keys_move_the_cursor_and_keep_it_in_sight(keys, item):
    async with listing(range(100_000)) as (host, rows):
        await host.press(*keys)
        await host.see(f"› item {item} ")
        assert rows.current == item


async def test_showing_items_and_moving_are_both_reported():
    async with listing(range(3)) as (host, _):
        await host.press("down")
        assert len(host.posted(RowList.Moved)) == 2


async def test_enter_chooses():
    async with listing(range(3)) as (host, _):
        await host.press("enter")
        assert len(host.posted(RowList.Chosen)) == 1


@pytest.mark.parametrize(
    ("y", "clicks", "cursor", "choices"),
    [(2, 1, 2, 0), (2, 2, 2, 1), (5, 2, 0, 0)],
    ids=["one click moves", "two choose", "below the items"],
)
async def test_clicking(y, clicks, cursor, choices):
    async with listing(range(3)) as (host, rows):
        await host.pilot.click(offset=(3, y), times=clicks)
        await host.pilot.pause()
        assert rows.cursor == cursor
        assert len(host.posted(RowList.Chosen)) == choices
