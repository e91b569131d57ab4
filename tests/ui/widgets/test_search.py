import pytest
from textual import events
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input

from tests.ui.widgets.host import hosting
from toolchat.ui.render.fold import Fold
from toolchat.ui.render.markdown import markdown_blocks
from toolchat.ui.render.text_blocks import WrappedText, verbatim_blocks
from toolchat.ui.render.viewport import Position
from toolchat.ui.widgets import block_view
from toolchat.ui.widgets.block_view import BlockView

SIZE = (50, 10)


def make_view(blocks=None, **options):
    if blocks is None:
        blocks = [WrappedText(f"Cat {n}" if n % 20 == 15 else f"row {n}") for n in range(60)]
    view = BlockView(blocks, **options)
    view.styles.height = "1fr"
    return view


def marked(host, *, is_current):
    """Tell the marks by what a terminal without colours would show."""
    rows = host.app.screen._compositor.render_strips()[:-1]
    return [
        segment.text
        for row in rows
        for segment in row
        if segment.style.reverse and bool(segment.style.underline) == is_current
    ]


def current_row(host):
    rows = host.app.screen._compositor.render_strips()
    [row] = [row for row in rows if any(segment.style.underline for segment in row)]
    return row.text[:30].rstrip()


@pytest.mark.parametrize(
    ("keys", "row", "progress"),
    [
        ([], "Cat 15", "1 of 3"),
        (["down"], "Cat 35", "2 of 3"),
        (["up"], "Cat 55", "3 of 3"),
        (["enter"], "Cat 15", "1 of 3"),
        (["enter", "n"], "Cat 35", "2 of 3"),
        (["enter", "N", "N"], "Cat 35", "2 of 3"),
        (["enter", "n", "n", "n"], "Cat 15", "1 of 3"),
        (["down", "escape", "n"], "Cat 35", "2 of 3"),
    ],
)
async def test_keys_go_from_match_to_match(keys, row, progress):
    async with hosting(make_view(), size=SIZE) as host:
        await host.press(*"/cat", *keys)
        await host.see(progress)
        assert current_row(host) == row


@pytest.mark.parametrize(
    ("query", "progress"),
    [("ab", "1 of 2"), ("Ab", "1 of 1"), ("AB", "no match"), (".", "1 of 1"), ("ёж", "1 of 1")],
)
async def test_a_query_is_literal_and_heeds_case_only_if_it_has_a_capital(query, progress):
    async with hosting(make_view([WrappedText("ab Ab. Ёж")]), size=SIZE) as host:
        await host.press("/", *query)
        await host.see(progress)


@pytest.mark.parametrize(
    ("key", "query"), [("backspace", "one tw"), ("ctrl+w", "one "), ("ctrl+u", "")]
)
async def test_the_query_can_be_edited(key, query):
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.press(*"/one two", key)
        assert view.search_text == query


async def test_a_paste_gives_its_first_line_and_no_control_is_drawn():
    async with hosting(make_view([WrappedText("a\x1b[2J")]), size=SIZE) as host:
        await host.press("/")
        host.app.post_message(events.Paste("a\x1b[2J\nmore"))
        await host.see("1 of 1")
        assert host.rows[-1].startswith("/a␛[2J ")


async def test_the_current_match_differs_from_the_others_in_more_than_colour():
    async with hosting(make_view([WrappedText("cat CAT\nCat")]), size=SIZE) as host:
        await host.press(*"/cat", "down")
        assert marked(host, is_current=True) == ["CAT"]
        assert marked(host, is_current=False) == ["cat", "Cat"]


@pytest.mark.parametrize("make_blocks", [markdown_blocks, verbatim_blocks])
async def test_a_match_that_is_wrapped_is_marked_in_both_rows(make_blocks):
    async with hosting(make_view(make_blocks("x" * 44 + " one two")), size=SIZE) as host:
        await host.press(*"/one two")
        assert [text.strip() for text in marked(host, is_current=True)] == ["one", "two"]


async def test_markdown_is_searched_as_it_is_shown():
    async with hosting(make_view(markdown_blocks("a **bold** word")), size=SIZE) as host:
        await host.press(*"/a bold w")
        await host.see("1 of 1")


async def test_a_match_is_marked_in_the_wrapped_cell_of_a_table():
    table = "|a|b|\n|-|-|\n|東京 " + "word " * 9 + "|" + "x" * 20 + " one two" + "x" * 20 + "|"
    async with hosting(make_view(markdown_blocks(table)), size=SIZE) as host:
        await host.press(*"/one two")
        assert marked(host, is_current=True) == ["one", "two"]


async def test_a_fold_is_open_only_while_the_current_match_is_in_it():
    fold = Fold("Reasoning", is_open=False)
    fold.append("a hidden cat")
    async with hosting(make_view([fold, WrappedText("cat")]), size=SIZE) as host:
        await host.press(*"/cat")
        assert current_row(host) == "  a hidden cat"
        await host.press("down")
        assert "hidden" not in host.text


async def test_a_search_starts_at_what_is_in_sight():
    async with hosting(make_view([WrappedText("cat\n" * 40)]), size=SIZE) as host:
        await host.press("pagedown", *"/cat")
        await host.see("10 of 40")


async def test_a_search_wraps_to_a_match_above_in_the_same_block():
    async with hosting(make_view([WrappedText("cat" + "\n" * 40)]), size=SIZE) as host:
        await host.press("end", *"/cat")
        assert current_row(host) == "cat"


async def test_a_following_view_is_searched_from_its_end_and_gives_the_focus_back():
    composer = Input()
    view = make_view(follow=True)
    async with hosting(composer, view, size=SIZE) as host:
        view.open_search("cat")
        await host.see("3 of 3")
        await host.press("enter", "n")
        await host.see("2 of 3")
        await host.press("escape")
        assert host.app.focused is composer
        assert "2 of 3" not in host.text


async def test_the_line_closes_when_the_focus_goes_elsewhere():
    view = make_view()
    async with hosting(view, Input(), size=SIZE) as host:
        await host.press(*"/cat", "tab")
        assert not view.is_typing


@pytest.mark.parametrize("priority", [False, True])
async def test_the_keys_of_the_line_reach_no_binding_above_it(priority):
    pressed = []

    class Parent(Vertical):
        BINDINGS = [Binding("r,enter,down,escape", "record", priority=priority)]

        def action_record(self):
            pressed.append(True)

    async with hosting(Parent(make_view()), size=SIZE) as host:
        await host.press("/", "r", "down", "enter", "escape")
        assert pressed == []
        await host.press("escape")
        assert pressed == [True]


async def test_find_works_before_the_first_frame_and_opens_no_line():
    view = make_view()
    view.find("CAT", start_block=20)
    async with hosting(view, size=SIZE) as host:
        await host.see("Cat 35")
        assert current_row(host) == "Cat 35"
        assert "/" not in host.text


async def test_counting_goes_on_in_slices(monkeypatch):
    monkeypatch.setattr(block_view, "COUNTING_SECONDS", 0)
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        view.open_search("cat")
        assert "searching…" in view.draw_bottom_row().text
        await host.see("1 of 3")


async def test_text_that_arrives_during_a_search_is_counted():
    view = make_view(follow=True)
    async with hosting(view, size=SIZE) as host:
        await host.press(*"/cat", "up")
        view.blocks.append(WrappedText("new cat"))
        view.paint()
        await host.see("2 of 4")


async def test_the_current_match_moves_when_its_block_goes():
    view = make_view(follow=True)
    async with hosting(view, size=SIZE) as host:
        await host.press(*"/cat")
        del view.blocks[40:]
        view.paint()
        await host.see("2 of 2")


async def test_other_blocks_end_the_search():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.press(*"/cat")
        view.show([WrappedText("cat")])
        assert view.search_text == ""


async def test_opening_the_line_again_keeps_what_is_being_typed():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        await host.press(*"/cat")
        view.open_search()
        assert view.search_text == "cat"


async def test_a_resumed_search_shows_its_line_and_knows_where_it_would_wrap():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        view.resume_search("CAT")
        await host.see("1 of 3")
        assert view.has_match_ahead(1)
        assert not view.has_match_ahead(-1)


async def test_a_restarted_search_finds_the_blocks_at_their_new_places():
    view = make_view()
    async with hosting(view, size=SIZE) as host:
        view.resume_search("CAT")
        view.blocks.insert(0, WrappedText("cat"))
        view.restart_search(Position(1, 0))
        await host.see("2 of 4")
        assert current_row(host) == "Cat 15"
