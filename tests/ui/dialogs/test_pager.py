import pytest
from textual import events

from tests.ui.widgets.host import HostApp, hosting
from toolchat.ui import theme
from toolchat.ui.dialogs.pager import Page, Pager
from toolchat.ui.render.text_blocks import verbatim_blocks

LONG = "\n".join(f"line {number}" for number in range(1, 3826))
CODE = 'def total(cents):\n    """Round the total."""\n    return round(cents)  # ' + "so " * 30


def make_page(title, text, language=""):
    return Page(title, lambda: verbatim_blocks(text, language), text)


def make_pager():
    return Pager("3 fs.read [/b]", [make_page("Result", LONG), make_page("Arguments", CODE, "py")])


@pytest.mark.parametrize(
    ("keys", "position"),
    [
        ([], "lines 1–21"),
        (["j"], "lines 2–22"),
        (["enter"], "lines 2–22"),
        (["j", "j", "k"], "lines 2–22"),
        (["space"], "lines 21–41"),
        (["f", "f", "b"], "lines 21–41"),
        (["d", "d", "u"], "lines 11–31"),
        (["G"], "lines 3,805–3,825"),
        (["G", "g"], "lines 1–21"),
    ],
)
async def test_the_keys_of_less_scroll(keys, position):
    async with hosting() as host:
        await host.open(make_pager())
        await host.press(*keys)
        await host.see(f"{position} of 3,825")


async def test_a_wrapped_line_counts_once():
    async with hosting() as host:
        await host.open(Pager("Code", [make_page("Result", CODE)]))
        await host.see("lines 1–3 of 3")


@pytest.mark.parametrize("key", ["q", "escape", "ctrl+c"])
async def test_a_key_closes_it(key):
    async with hosting() as host:
        await host.open(make_pager())
        await host.press(key)
        assert await host.result() is None


@pytest.mark.parametrize("key", ["right", "left", "tab", "shift+tab"])
async def test_a_key_turns_the_page(key):
    async with hosting() as host:
        await host.open(make_pager())
        await host.press(key)
        await host.see("def total")


async def test_a_click_on_a_tab_shows_its_page():
    async with hosting() as host:
        await host.open(make_pager())
        await host.see("Arguments")
        await host.pilot.click(offset=(host.rows[1].index("Arguments"), 1))
        await host.see("def total")


async def test_a_page_keeps_its_place():
    async with hosting() as host:
        await host.open(make_pager())
        await host.press("G", "right", "left")
        await host.see("line 3825")


async def test_a_page_is_made_only_when_it_is_shown():
    async with hosting() as host:
        await host.open(Pager("Call", [make_page("One", "text"), Page("Two", pytest.fail, "")]))
        await host.see("text")


async def test_y_copies_the_text_of_the_page_in_sight():
    async with hosting() as host:
        await host.open(make_pager())
        await host.press("right", "y")
        assert host.app.clipboard == CODE


async def test_letters_in_one_burst_with_the_slash_do_not_close_or_copy():
    async with hosting() as host:
        await host.open(make_pager())
        for key, character in [("slash", "/"), ("q", "q"), ("y", "y")]:
            host.app.post_message(events.Key(key, character))
        await host.see("no match")
        assert "/qy" in host.text
        assert host.results == []


async def test_escape_ends_a_search_before_it_closes_the_pager():
    async with hosting() as host:
        await host.open(make_pager())
        await host.press(*"/line 300", "enter", "n")
        await host.see("2 of 11")
        await host.press("escape")
        assert "2 of 11" not in host.text
        assert host.results == []


async def test_the_footer_leaves_out_keys_that_would_do_nothing():
    async with hosting() as host:
        await host.open(Pager("Call", [make_page("Result", "short")]))
        await host.see("esc back")
        assert " ".join(host.rows[-1].split()) == "esc back / search y copy f1 help"


async def test_an_empty_page_can_be_scrolled_and_searched():
    async with hosting() as host:
        await host.open(Pager("Call", [Page("Result", list, "")]))
        await host.press("G", "j", "/", "x", "down")
        await host.see("no match")


def test_how_it_looks_during_a_search(snap_compare):
    async def search(pilot):
        pilot.app.register_theme(theme.DARK)
        pilot.app.theme = "dark"
        pilot.app.ansi_theme_dark = theme.DARK_ANSI
        await pilot.app.push_screen(make_pager())
        await pilot.press("right", *"/round")

    assert snap_compare(HostApp([]), terminal_size=(80, 12), run_before=search)


async def test_ctrl_f_searches_as_in_the_chat():
    async with hosting() as host:
        await host.open(make_pager())
        await host.press("ctrl+f", *"3825")

        await host.see("line 3825")


@pytest.mark.parametrize("key", ["f1", "?"])
async def test_the_help_lists_its_keys_and_leads_back(key):
    async with hosting() as host:
        await host.open(make_pager())
        await host.see("f1 help")

        await host.press(key)
        await host.see("scroll half a page")

        await host.press("escape", "j")
        await host.see("lines 2–22")
