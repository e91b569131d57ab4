"""Reading in the inspector: its pages, folds, search, zoom and footer."""

import json

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, delta
from tests.support.waiting import until
from tests.ui.screens.stored import CALLS, MESSAGES, SHOP, TRACEBACK, call, read_footer
from toolchat.core import events as ev

TO_EDIT = ("up",)
TO_REQUEST = ("home", "down")


@pytest.fixture
async def ui(world, inspect):
    async with driven(world, size=(130, 44)) as driver:
        await inspect(driver, SHOP)
        yield driver


async def click(ui, text):
    await ui.see(text)
    rows = ui.text.split("\n")
    y = next(y for y, row in enumerate(rows) if text in row)
    await ui.pilot.click(offset=(rows[y].index(text), y))


async def test_it_opens_on_the_latest_call_with_the_result_first(ui):
    await ui.see("›    2 ✗ shell.run pytest -q")

    places = [ui.text.index(text) for text in ("FAILED", "Traceback (most", "command: pytest")]
    assert places == sorted(places)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_long_result_opens_at_its_end_only_if_the_call_failed(world, inspect, size):
    output = "the start\n" + "passed\n" * 3000 + "the error"
    events = []
    for number, state in enumerate(["done", "failed"], start=1):
        events.append((0, ev.CallTyped(call(number, "shell.run", {"command": "make"}))))
        events.append((0, ev.CallEnded(number, state, output)))
    async with driven(world, size=size) as ui:
        await inspect(ui, events)
        await ui.see("│ the error")

        await ui.press("up")
        await ui.see("│ the start")

        await ui.press("down")
        await ui.see("│ the error")


async def test_with_no_call_it_opens_on_the_latest_step(world):
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.press("f2")

        await ui.see("›  ⇄ request 1")


async def test_it_opens_on_the_call_that_is_selected_in_the_chat(world, record_session):
    await record_session(("lab.echo", {"text": "first"}), ("lab.echo", {"text": "second"}))
    async with driven(world, continue_latest=True) as ui:
        await ui.press("tab", "up", "f2")

        await ui.see("text: first")


async def test_an_edit_shows_its_wait_its_diff_and_its_text_unescaped(ui):
    await ui.press(*TO_EDIT)

    await ui.see("approved by the user · waited 10 min")
    await ui.see("waited 10 min · +1 −1")
    await ui.see("2 +     return round(cents / 100)")
    await ui.see("│     cents / 100")


async def test_a_result_that_was_cut_has_a_tab_for_what_the_model_saw(world, inspect):
    ended = ev.CallEnded(1, "done", shown="the start", whole="the start and the rest")
    async with driven(world) as ui:
        await inspect(ui, [(0, ev.CallTyped(call(1, "lab.echo", {}))), (0, ended)])
        await ui.see("the start and the rest")

        await ui.press("left", "y")

        assert ui.app.clipboard == "the start"


async def test_a_click_turns_to_a_tab(ui):
    await click(ui, " Arguments  ")

    await ui.see('{"command": "pytest -q"}')


@pytest.mark.parametrize(
    ("keys", "copied"),
    [
        ((), "FAILED test_total"),
        (("up", "right"), CALLS[0].arguments),
        (("tab", "down", "down"), TRACEBACK),
        (("home",), "Round the totals"),
    ],
    ids=["result", "exact arguments", "selected section", "message"],
)
async def test_y_copies_the_exact_text(ui, keys, copied):
    await ui.press(*keys, "y")

    assert ui.app.clipboard == copied


async def test_y_on_a_request_copies_its_body(ui):
    await ui.press(*TO_REQUEST, "y")

    assert json.loads(ui.app.clipboard)["messages"] == MESSAGES


async def test_a_key_right_behind_a_move_acts_on_the_new_row(ui):
    ui.press_at_once("up", "y")

    await until(lambda: ui.app.clipboard)
    assert ui.app.clipboard == "Edited prices.py."


async def test_a_request_has_a_line_for_each_message_and_tool(ui):
    await ui.press(*TO_REQUEST)

    await ui.see('▸ 0 system  You work in a shop. Say "please".')
    await ui.see("▸ 1 shell__run  Run a command.")


async def test_a_click_opens_a_message_and_folds_it_again(ui):
    await ui.press(*TO_REQUEST)

    await click(ui, "0 system")
    await ui.see('│ Say "please".')
    await click(ui, "0 system")
    await ui.see("▸ 0 system")


async def test_enter_goes_to_the_page_and_opens_the_selected_section(ui):
    ui.press_at_once(*TO_REQUEST, "enter", "down", "down", "down", "enter")

    await ui.see('│ Say "please".')


async def test_e_opens_every_section_and_then_folds_them(ui):
    await ui.press(*TO_REQUEST, "z", "e")
    await ui.see("description: Run a command.")

    await ui.press("e")
    await ui.see("▸ Reply")


async def test_a_search_opens_just_the_sections_that_match(ui):
    await ui.press(*TO_REQUEST, "/", *"run a")

    await ui.see("description: Run a command.")
    assert "▸ 0 system" in ui.text


async def test_letters_behind_the_slash_are_searched_for_and_run_nothing(ui):
    ui.press_at_once("slash", *"krszcym?")

    await ui.see("/krszcym?")
    assert ui.app.clipboard == ""


async def test_n_goes_on_to_the_next_step_that_matches(ui):
    ui.press_at_once("slash", *"fractions", "enter", "n")

    await ui.see("›  ⇄ request 2")
    await ui.see("1 of 1")


async def test_capital_n_goes_back_to_the_last_match_of_an_earlier_step(ui):
    await ui.press("/", *"prices.py", "enter", "N")

    await ui.see("›    1 ✓ fs.edit")
    await ui.see("4 of 4")


async def test_z_zooms_the_page_and_tab_then_shows_the_list_alone(ui):
    await ui.press("z")
    await until(lambda: "request 1" not in ui.text)

    await ui.press("tab")
    await ui.see("request 1")
    assert "FAILED" not in ui.text

    await ui.press("z")
    await ui.see("FAILED")


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_going_back_undoes_the_search_then_the_zoom_then_the_screen(ui, key):
    await ui.press("z", "/", *"total", "enter", key)
    assert "/total" not in ui.text

    await ui.press(key)
    await ui.see("request 1")

    await ui.press(key)
    assert ui.app.screen is ui.screen


async def test_the_footer_follows_the_row(ui):
    assert "r run again" in read_footer(ui)

    await ui.press("home")

    assert "r run again" not in read_footer(ui)
    assert "f next failure" in read_footer(ui)


@pytest.mark.parametrize("key", ["r", "c", "n", "left"])
async def test_a_key_that_does_not_apply_changes_nothing(ui, key):
    await ui.press("home")
    before = ui.text

    await ui.press(key)

    assert ui.text == before


@pytest.mark.parametrize("key", ["?", "f1"])
async def test_all_the_keys_can_be_listed(ui, key):
    await ui.press(key)

    await ui.see("fork with another model")


async def test_a_page_keeps_its_place_folds_and_search_while_the_session_grows(world, release):
    reply = answer("\n\n".join(f"Line {number}" for number in range(40)))
    world.server.play([delta(content="Half"), release.wait, *reply])
    async with driven(world, size=(100, 20)) as ui:
        await ui.say("go")
        await ui.see("Half")
        await ui.press("f2", "z", "e", "/", *"lab__send", "enter")
        await ui.see("name: lab__send")
        page = ui.app.screen.detail
        before = [row[:90] for row in ui.text.split("\n")[2:-3]]

        release.set()
        await until(lambda: any(getattr(block, "title", "") == "Reply" for block in page.blocks))
        await ui.pilot.pause()

        assert [row[:90] for row in ui.text.split("\n")[2:-3]] == before
        assert "/lab__send" in ui.text


async def test_a_page_that_was_hidden_shows_the_row_that_was_chosen_meanwhile(ui):
    await ui.press(*TO_REQUEST, "/", *"total", "enter", "z", "tab", "end", "up", "tab")

    await ui.see("FAILED test_total")


async def test_folding_during_a_search_counts_the_matches_that_are_left(ui):
    await ui.press(*TO_REQUEST, "/", *"type:", "enter")
    await ui.see("1 of 2")

    await click(ui, "0 fs__edit")

    await ui.see("1 of 1")


MENDS = {"mends": ["n: read"], "schema_mends": ["n: added"]}


@pytest.mark.parametrize(
    "gate_events",
    [
        [ev.CallReady(1, "a.one", "read", {}, **MENDS), ev.CallEnded(1, "done", "ok")],
        [ev.CallEnded(1, "invalid", "[error] no", **MENDS)],
    ],
)
async def test_a_call_tells_of_its_mends(world, inspect, gate_events):
    events = [ev.CallTyped(call(1, "a.one", {})), *gate_events]
    async with driven(world, size=(130, 44)) as ui:
        await inspect(ui, [(0, event) for event in events])

        await ui.see("Mended: n: read")
        await ui.see("Schema mended: n: added")


async def test_the_chats_keys_for_searching_and_for_why_work_in_the_inspector(ui):
    await ui.press("ctrl+f")
    await ui.see("enter done  esc close")

    await ui.press("escape", "f12")

    await ui.see("enter inspect")
