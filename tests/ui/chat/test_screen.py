"""The keys, the bars and the hints around the panes."""

import asyncio

import pytest
from textual import events

from tests.support.environment import KEY
from tests.support.pilot import driven
from tests.support.server import Http, answer, asking, fragment
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.activity import Activity
from toolchat.ui.chat.greeting import suggest_first_message
from toolchat.ui.chat.header import Header
from toolchat.ui.chat.status_line import format_elapsed

NARROW = (80, 24)
ECHO = asking(("lab.echo", {"text": "heard"}))


async def see_in_footer(ui, text):
    await until(lambda: text in ui.rows[-1])


def is_quitting(ui):
    return ui.app._exit


# The panes


async def test_tab_goes_to_the_calls_and_escape_comes_back(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)

        await ui.press("tab")
        await see_in_footer(ui, "esc back")
        assert ui.screen.panes.selected_call is not None

        await ui.press("escape")
        await see_in_footer(ui, "tab calls")
        assert ui.composer.has_focus


async def test_text_that_a_pane_does_not_bind_goes_to_the_composer_in_order(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)
        await ui.press("tab")

        ui.press_at_once(*"hurry")

        await ui.see("› hurry")


@pytest.mark.parametrize("key", ["y", "н"])
async def test_a_letter_that_a_pane_binds_stays_out_of_the_composer(world, key):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)

        await ui.press("tab", key)

        await until(lambda: ui.app.clipboard == "heard")
        assert ui.composer.text == ""


@pytest.mark.parametrize("text", ["run the tests", "you are right", "is it", "cry", "как"])
async def test_a_burst_that_starts_with_a_panes_keys_is_only_text(world, text):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)
        await ui.press("tab")

        ui.press_at_once(*text, "!")

        await ui.see(f"› {text}!")
        assert ui.app.clipboard == ""
        assert len(ui.screen.transcript.calls.cards) == 1


async def test_a_key_that_acts_waits_to_see_whether_a_word_follows(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.chat.pane_typing.HESITATION_SECONDS", 60)
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)
        await ui.press("tab")
        ui.screen.show_hint("Any key clears this.")
        ui.press_at_once("y")
        await until(lambda: ui.screen.hint.text is None)
        await asyncio.sleep(0.05)

        ui.press_at_once(*"es")

        await ui.see("› yes")
        assert ui.app.clipboard == ""


@pytest.mark.parametrize(
    ("gap_seconds", "keys", "draft"),
    [(60, "y c o", "yco"), (0, "y o", "o"), (60, "y up o", "o")],
)
async def test_letters_that_a_pane_took_join_the_word_that_they_began(
    world, monkeypatch, gap_seconds, keys, draft
):
    monkeypatch.setattr("toolchat.ui.chat.pane_typing.WORD_GAP_SECONDS", gap_seconds)
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)

        await ui.press("tab", *keys.split())

        assert ui.composer.text == draft


async def test_a_search_from_the_composer_steps_with_n_until_other_text_is_typed(world):
    async with driven(world) as ui:
        await ui.finish_turn(message="cat cat cat")

        await ui.press("ctrl+f", *"cat", "enter", "n")
        await ui.see("2 of 3")
        await ui.press("up", "o")

        await ui.see("› o")
        assert "2 of 3" not in ui.text


async def test_a_paste_in_a_pane_goes_to_the_composer(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)
        await ui.press("tab")

        await ui.paste("line\n" * 20)

        await ui.see("› [pasted 20 lines]")


async def test_ctrl_f_searches_and_keeps_its_letters_from_the_composer(world):
    async with driven(world) as ui:
        await ui.finish_turn()

        ui.press_at_once("ctrl+f", *"wer")
        await ui.paste("_num")

        await until(lambda: ui.app.focused.search_text == "wer_num")
        assert ui.composer.text == ""


async def test_letters_right_behind_a_slash_in_a_pane_are_searched_for(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)
        await ui.press("tab")

        ui.app.post_message(events.Key("slash", "/"))
        ui.press_at_once(*"head")

        await until(lambda: ui.screen.panes.calls.search_text == "head")


@pytest.mark.parametrize("key", ["ctrl+end", "end"])
async def test_a_key_goes_back_to_the_end(world, key):
    world.server.play(answer("line\n\n" * 60 + "The last words"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("The last words")
        await ui.press("pageup")
        await until(lambda: "The last words" not in ui.text)

        await ui.press(key)

        await ui.see("The last words")


async def test_f5_hides_the_panel(world):
    async with driven(world) as ui:
        await ui.finish_turn(ECHO)

        await ui.press("f5")

        await until(lambda: not ui.screen.panes.is_panel_wanted)


async def test_the_panes_make_room_for_a_dialog_and_take_it_back(world):
    async with driven(world, NARROW) as ui:
        usual_bottom = ui.screen.panes.region.bottom

        ui.screen.make_room(14)
        await until(lambda: ui.screen.panes.region.bottom == 10)

        ui.screen.make_room(0)
        await until(lambda: ui.screen.panes.region.bottom == usual_bottom)


async def test_a_short_terminal_gives_the_composer_one_row(world):
    async with driven(world, NARROW) as ui:
        assert ui.screen.input_area.size.height == 3


# The footer


async def test_an_empty_chat_names_no_key_for_messages_or_calls(world):
    async with driven(world) as ui:
        await see_in_footer(ui, "^q quit  tab take the suggestion  ^t tools")


async def test_during_a_turn_the_footer_says_how_to_stop_and_queue(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.press("a")

        await see_in_footer(ui, "esc stop  enter queue")


async def test_at_a_limit_the_footer_says_how_to_go_on(world):
    world.configure("[limits]\ncalls = 1\n")
    async with driven(world, NARROW) as ui:
        await ui.finish_turn(asking(("lab.count", {}), ("lab.count", {})))

        await see_in_footer(ui, "^r go on  /limits")


# Ctrl+C and Ctrl+D


async def test_ctrl_c_clears_the_draft_and_up_brings_it_back(world):
    async with driven(world) as ui:
        await ui.press("a", "ctrl+c")
        assert ui.composer.text == ""

        await ui.press("up")
        assert ui.composer.text == "a"


async def test_ctrl_c_stops_a_turn_before_it_clears_the_draft(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.press("a", "ctrl+c")

        await ui.see("Stopped.")
        assert ui.composer.text == "a"


async def test_ctrl_c_copies_what_is_selected_in_the_draft(world):
    async with driven(world) as ui:
        await ui.press("a", "b", "shift+left", "ctrl+c")

        assert ui.app.clipboard == "b"
        assert ui.composer.text == "ab"


@pytest.mark.parametrize(
    "keys",
    [["ctrl+c", "ctrl+c"], ["ctrl+с", "ctrl+с"], ["ctrl+c", "left_control", "ctrl+c"], ["ctrl+d"]],
)
async def test_keys_that_quit_an_idle_chat(world, keys):
    async with driven(world) as ui:
        ui.press_at_once(*keys)

        await until(lambda: is_quitting(ui))


@pytest.mark.parametrize(
    "keys",
    [["ctrl+c"], ["a", "ctrl+c", "ctrl+c"], ["ctrl+c", "left", "ctrl+c"]],
)
async def test_one_idle_ctrl_c_does_not_quit(world, keys):
    async with driven(world) as ui:
        await ui.press(*keys)

        await ui.see("Press Ctrl+C again to quit.")
        assert not is_quitting(ui)


async def test_ctrl_d_in_a_draft_deletes_a_character(world):
    async with driven(world) as ui:
        await ui.press("a", "b", "left", "ctrl+d", "ctrl+d")

        assert ui.composer.text == "a"
        assert not is_quitting(ui)


async def test_ctrl_d_does_not_quit_during_a_turn(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.press("ctrl+d")

        await ui.see("A turn is running.")
        assert not is_quitting(ui)


# Hints


async def refuse():
    raise ToolchatError("Not now [/b].")


async def test_a_refusal_is_shown_once_and_stays_out_of_the_conversation(world):
    async with driven(world) as ui:
        for _ in range(3):
            ui.app._task_runner.start_action(refuse)
        await ui.wait_until_idle()

        assert ui.text.count("Not now [/b].") == 1
        assert ui.screen.transcript.conversation == []


async def test_a_refusal_stays_while_the_user_types_and_goes_with_the_next_line(world):
    async with driven(world) as ui:
        ui.screen.show_hint("Not now.", "error")

        await ui.press("a")
        assert "Not now." in ui.text

        await ui.finish_turn()
        assert "Not now." not in ui.text


async def test_a_refusal_on_another_screen_is_only_a_toast(world):
    async with driven(world) as ui:
        await ui.press("ctrl+t")

        ui.app._task_runner.start_action(refuse)

        await ui.see("Not now [/b].")
        assert ui.screen.hint.text is None
        assert ui.screen.transcript.conversation == []


async def test_copying_is_a_hint_on_the_chat_and_one_toast_elsewhere(world):
    async with driven(world) as ui:
        ui.app.copy_to_clipboard("a")
        assert ui.screen.hint.text == "Copied 1 character."
        assert not ui.app._notifications

        await ui.press("ctrl+t")
        ui.app.notify("This one lasts.", timeout=600)
        await ui.see("This one lasts.")
        ui.app.copy_to_clipboard("ab")
        await ui.see("Copied 2")
        ui.app.copy_to_clipboard("abc")
        await ui.see("Copied 3")

        assert "Copied 2" not in ui.text
        assert "This one lasts." in ui.text


async def test_a_refusal_for_a_running_turn_ends_with_the_turn(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release, *answer("The rest"))
        await ui.say("/effort low")
        await ui.see("A turn is running.")

        release.set()
        await ui.wait_until_idle()

        assert ui.screen.hint.text is None


async def test_the_footer_offers_a_retry_after_a_failed_turn(world):
    world.server.play(Http(400, {"error": {"message": "No."}}))
    async with driven(world) as ui:
        await ui.say("go")
        await see_in_footer(ui, "^r retry")

        await ui.finish_turn()

        assert "retry" not in ui.rows[-1]


async def test_parallel_calls_that_were_asked_for_are_in_the_status_line(world):
    async with driven(world) as ui:
        await ui.say("/parallel on")

        await until(lambda: "parallel calls" in ui.rows[ui.screen.status_line.region.y])


async def test_no_color_leaves_the_terminals_own_colours_and_reverses_the_cursor(
    world, monkeypatch
):
    monkeypatch.setenv("NO_COLOR", "1")
    async with driven(world) as ui:
        await ui.press("ctrl+p", "q", "x", "left")
        await ui.see("qx")

        strips = ui.app.screen._compositor.render_strips()
        styled = [segment for strip in strips for segment in strip if segment.style]
        colours = {each for _, style, _ in styled for each in (style.color, style.bgcolor)}
        assert all(colour is None or colour.is_default for colour in colours)
        assert "x" in [text for text, style, _ in styled if style.reverse]


async def test_a_hint_is_masked(world):
    async with driven(world) as ui:
        ui.screen.show_hint(f"Refused {KEY}")

        await ui.see("Refused [masked key]")


# The header and the status line


@pytest.mark.parametrize(("has_sandbox", "words"), [(True, "sandboxed"), (False, "no sandbox")])
async def test_80_columns_have_room_for_every_setting(world, monkeypatch, has_sandbox, words):
    async def tell(_workspace):
        return has_sandbox

    monkeypatch.setattr(Workspace, "has_sandbox", tell)
    options = {"model": "a-very-long-name-" * 4, "effort": "high", "ask": "irreversible"}
    async with driven(world, NARROW, **options) as ui:
        count = len(ui.app.workspace.tools.specs)

        await ui.see(f"… · high   asks for irreversible · {words} · {count} tools")
        assert ui.rows[0].startswith(" a-very-long-name")


async def test_figures_that_the_header_has_no_room_for_are_on_the_status_line(world):
    async with driven(world, (200, 24)) as ui:
        await ui.finish_turn()
        assert "context" in ui.rows[0]

        await ui.pilot.resize_terminal(*NARROW)

        await until(lambda: "context" in ui.rows[ui.screen.status_line.region.y])
        assert "context" not in ui.rows[0]


async def test_the_count_of_tools_follows_their_switches(world):
    async with driven(world) as ui:
        ui.app.workspace.tools.set_enabled("lab", False)

        await ui.see("· 0 tools")
        await ui.see("The model has no tools.")


async def test_the_status_line_names_the_call_that_streams_and_counts_seconds(world, release):
    world.server.play([fragment(0, '{"te', "lab__echo", id="c0"), release.wait])
    async with driven(world) as ui:
        await ui.say("go")

        await ui.see("Receiving lab.echo · ")


async def test_the_status_line_names_the_tool_that_runs(world):
    async with driven(world) as ui:
        await ui.say('/lab.wait {"name": "slow"}')

        await ui.see("Running lab.wait")


async def test_nothing_spins_while_the_user_is_asked_or_after_the_turn(world):
    world.server.play(asking(("lab.send", {"to": "ada"})), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        assert ui.screen.status_line._next_spin is None

        await ui.press("escape")
        await ui.see("Finished")
        await ui.wait_until_idle()
        assert ui.screen.status_line._next_spin is None


def test_calls_that_run_together_are_counted_until_one_is_left():
    activity = Activity()
    for number, tool in enumerate(["a.one", "a.two"]):
        activity.follow(ev.CallReady(number, tool, "read", {}))
    activity.follow(ev.CallRunning(0, "read", ""))

    assert activity.follow(ev.CallRunning(1, "read", "")) == "Running 2 calls"
    assert activity.follow(ev.CallEnded(0, "done", "")) == "Running a.two"


@pytest.mark.parametrize(("seconds", "text"), [(0.9, ""), (3.5, " · 3 s"), (65, " · 1 min 5 s")])
def test_elapsed_time_is_in_whole_seconds(seconds, text):
    assert format_elapsed(seconds) == text


# The first message


async def test_tab_takes_the_suggested_first_message(world):
    async with driven(world, shipped=True) as ui:
        await ui.see("Look around this folder")

        await ui.press("tab")

        assert ui.composer.text.startswith("Look around this folder")


async def test_tab_suggests_nothing_once_the_chat_has_begun(world):
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.press("tab")

        assert ui.composer.text == ""


@pytest.mark.parametrize(
    ("effects", "words"),
    [
        ({"fs.list": "read", "crm.erase": "irreversible", "crm.find": "read"}, "Try crm.find"),
        ({"crm.erase": "irreversible"}, "the crm tools? Call none yet."),
        ({"weather.current": "read"}, "weather"),
        ({"fs.write": "write"}, "Call none yet."),
    ],
)
def test_the_suggestion_fits_the_tools_and_changes_nothing(effects, words):
    tools = [ToolSpec(name=name, effect=effect, parameters={}) for name, effect in effects.items()]

    assert words in suggest_first_message(tools, shipped=["fs", "weather"])


async def test_a_resumed_chat_counts_no_tools_until_some_have_loaded(world, monkeypatch):
    await world.turn(await world.conversation(), ("lab.count", {}))
    await world.close()
    counts = []
    show = Header.show

    def record(header, facts):
        counts.append(facts.tool_count)
        show(header, facts)

    monkeypatch.setattr(Header, "show", record)
    async with driven(world, continue_latest=True):
        await until(lambda: any(counts))

    assert 0 not in counts
