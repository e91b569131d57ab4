import asyncio
import threading
import time

import pytest

from tests.support.pilot import driven
from tests.support.server import answer
from tests.support.waiting import until
from tests.ui.screens.stored import SHOP, call, read_footer, request, store
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.ui.tasks import MAX_KEY_HOLD_SECONDS

ECHO = ("lab.echo", {"text": "[/odd] teapot"})


@pytest.fixture
async def teapot(record_session):
    """This is the older of two sessions, so the cursor does not start on it."""
    info = await record_session(ECHO)
    await record_session(("lab.count", {}))
    return info


async def open_browser(ui):
    await ui.press("ctrl+o")
    await ui.see("2 sessions")


async def test_a_search_finds_a_session_to_resume(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        await ui.press(*"teapot", "enter")

        await until(lambda: ui.app.screen is ui.screen)
        assert ui.session_id == teapot.id


async def test_f12_says_why_a_listed_session_failed(world):
    async with driven(world) as ui:
        store(ui, SHOP)
        await ui.press("ctrl+o")
        await ui.see("f12 why")

        await ui.press("f12")

        await ui.see("The tool's fault")


async def test_enter_right_behind_a_search_resumes_its_result(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        ui.press_at_once(*"teapot", "enter")

        await until(lambda: ui.app.screen is ui.screen)
        assert ui.session_id == teapot.id


async def test_a_message_right_behind_enter_goes_to_the_resumed_session(world, teapot, monkeypatch):
    monkeypatch.setattr("toolchat.ui.tasks.MAX_KEY_HOLD_SECONDS", 600)
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        await ui.say("/sessions teapot")
        await ui.see("1 session")

        ui.press_at_once("enter", *"more", "enter")
        await ui.see("Finished")

    assert world.server.results == ["[/odd] teapot"]
    assert world.server.last["messages"][-1]["content"] == "more"


async def test_enter_twice_on_a_slow_session_resumes_it_once(world, teapot, hold_back):
    async with driven(world) as ui:
        await open_browser(ui)
        await ui.press("down")
        may_open = hold_back(ui.app.workspace.sessions, "open_log")

        await ui.pilot.press("enter", "enter")
        may_open.set()
        await ui.wait_for_actions()

        assert ui.session_id == teapot.id
        assert ui.app.screen is ui.screen


async def test_a_slow_search_does_not_replace_a_later_one(world, teapot, monkeypatch):
    may_finish = asyncio.Event()
    finished = []
    async with driven(world) as ui:
        await open_browser(ui)
        list_sessions = ui.app.workspace.sessions.list_sessions

        async def list_first_slowly(workspace, search):
            found = await list_sessions(workspace, search)
            if search == "t":
                await may_finish.wait()
            finished.append(search)
            return found

        monkeypatch.setattr(ui.app.workspace.sessions, "list_sessions", list_first_slowly)
        await ui.press(*"teapot")
        may_finish.set()
        await until(lambda: {"t", "teapot"} <= set(finished))
        await ui.pilot.pause()

        assert "1 session " in ui.text


async def test_the_preview_follows_the_cursor(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        await ui.press("down")

        await ui.see(f"{teapot.id} in ~/work")
        await ui.see("✓ lab.echo")


@pytest.mark.parametrize("method", ["list_sessions", "read_records"])
async def test_a_store_that_cannot_be_read_is_explained(world, teapot, monkeypatch, method):
    async def refuse(*_, **__):
        raise ToolchatError("The store is damaged.")

    async with driven(world) as ui:
        monkeypatch.setattr(ui.app.workspace.sessions, method, refuse)

        await ui.press("ctrl+o")

        await ui.see("The store is damaged.")


async def test_a_session_of_another_workspace_is_found_with_f3_and_warns(world, teapot):
    elsewhere = world.folders.home / "elsewhere"
    elsewhere.mkdir()
    async with driven(world, workspace=elsewhere) as ui:
        await ui.press("ctrl+o")
        await ui.see("No sessions yet. F3 looks in every workspace.")

        await ui.press("f3", "enter")

        await ui.see("This session began in")


async def test_a_session_can_be_renamed(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        await ui.press("down", "f4", *"[b]new", "enter")

        await ui.see("  [b]new ")
        assert (await ui.app.workspace.sessions.find(teapot.id)).title == "[b]new"


async def test_a_session_can_be_exported_under_the_suggested_name(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        await ui.press("down", "f6", "enter")
        await ui.see("Wrote")

    assert "teapot" in (world.folder / f"session-{teapot.id}.html").read_text()


async def test_deleting_the_open_session_starts_a_new_one(world, teapot):
    async with driven(world, resume=teapot.id) as ui:
        await open_browser(ui)

        await ui.press("down", "f8")
        await ui.confirm()

        await ui.see("1 session ")
        assert ui.session_id != teapot.id


async def test_escape_at_the_question_deletes_nothing(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)
        await ui.press("f8")
        await ui.see("Delete this session?")

        await ui.press("escape")
        await ui.wait_until_idle()

        assert len(await ui.app.workspace.sessions.list_sessions()) == 2


async def test_the_open_session_is_not_deleted_during_a_turn(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.press("ctrl+o", "f8")

        await ui.confirm()

        await ui.see("A turn is running.")


async def test_resuming_the_open_session_goes_back_to_it(world, teapot):
    async with driven(world, resume=teapot.id) as ui:
        await open_browser(ui)

        await ui.press("down", "enter")

        assert ui.app.screen is ui.screen


async def test_the_messages_of_a_deleted_session_cannot_be_recalled(world):
    async with driven(world) as chat:
        await chat.finish_turn(message="a private matter")
        await chat.press("ctrl+o", "f8")
        await chat.see("Delete this session?")
        await chat.confirm()
        await chat.see("No sessions yet.")

        await chat.press("escape", "up")

        assert chat.composer.text == ""


def bury(timed_events):
    """Put these events behind more than a preview shows, and before more than a screen does."""
    filler = [(0, ev.TurnStarted("filler")), (0, request()), (0, ev.ReplyEnded(text="padding"))]
    return [*filler * 120, *timed_events, *filler * 30, (0, ev.TurnEnded("done"))]


@pytest.mark.parametrize(
    ("search", "listed", "previewed", "inspected"),
    [
        ("TEST_TOTAL", "result  FAILED test_total", "│ FAILED test_total", "›    2 ✗ shell.run"),
        ("pytest", "call    …", "command: pytest -q", "›    2 ✗ shell.run"),
        ("fractions", "reply   …", "│ One test expects fractions.", "›  ⇄ request 122"),
        ("the totals", "message Round the totals", "› Round the totals", "› Round the totals"),
    ],
    ids=["result", "arguments", "reply", "message"],
)
async def test_a_search_leads_to_its_match(world, search, listed, previewed, inspected):
    async with driven(world, size=(80, 24)) as ui:
        store(ui, bury(SHOP))

        await ui.say(f"/sessions {search}")
        await ui.see(listed)
        await ui.see(previewed)
        assert ui.app.screen.detail.search_text.lower() == search.lower()

        await ui.press("f2")
        await ui.see(inspected)
        await ui.see("1 of ")


async def test_a_match_far_down_a_result_is_in_view_in_both_screens(world):
    result = "line\n" * 5000 + "a needle here\n" + "line\n" * 5000
    async with driven(world, size=(80, 24)) as ui:
        store(ui, [*SHOP[:3], (3, ev.CallEnded(1, "done", "cut", whole=result))])

        await ui.say("/sessions needle")
        await ui.see("│ a needle here")

        await ui.press("f2")
        await ui.see("Inspector")
        await ui.see("│ a needle here")


async def test_every_row_names_its_match_but_is_read_only_once_it_is_near(world, monkeypatch):
    asked = []
    async with driven(world) as ui:
        for number in range(250):
            store(ui, [(0, ev.NoteAdded(f"walrus no. {number}."))], f"{number:012}")
        find_matches = ui.app.workspace.sessions.find_matches

        async def record(session_ids, search):
            asked.extend(session_ids)
            return await find_matches(session_ids, search)

        monkeypatch.setattr(ui.app.workspace.sessions, "find_matches", record)
        await ui.say("/sessions walrus")
        await ui.see("note    walrus no. 249.")

        ui.app.screen.rows.scroll_end(animate=False)

        await ui.see("note    walrus no. 0.")
        # The last batch is taller than the screen, so no row of the middle one is drawn.
        assert len(set(asked)) == 150


async def test_a_match_that_the_preview_does_not_spell_out_is_in_view(world):
    reply = ev.ReplyEnded(text="Call `total` first.")
    async with driven(world, size=(80, 24)) as ui:
        store(ui, bury([(0, request()), (0, reply)]))

        await ui.say("/sessions `total`")

        await ui.see("│ Call total first.")


async def test_the_cursor_stays_on_its_session_when_the_order_changes(world):
    async with driven(world) as ui:
        older = store(ui, SHOP, "000000000001")
        store(ui, SHOP, "000000000002")
        await open_browser(ui)
        await ui.press("down", "f4")

        store(ui, [(0, ev.Notice("Another toolchat writes to it."))], older.id)
        await ui.press(*"Renamed", "enter")
        await ui.see("  Renamed ")

        assert ui.app.screen.rows.current.id == older.id


async def test_tab_moves_to_the_preview_and_escape_back_to_the_search_box(world, teapot):
    async with driven(world) as ui:
        await open_browser(ui)

        await ui.press("tab", "z")
        await ui.see("z unzoom")
        await ui.press("escape", "escape", *"teapot")

        await ui.see("1 session ")


async def test_an_empty_list_offers_only_another_scope(world):
    async with driven(world) as ui:
        await ui.press("ctrl+o")
        await ui.see("No sessions yet.")

        await until(lambda: read_footer(ui).split() == ["f3", "all", "esc", "back", "f1", "help"])


TYPED_CALL = [(0, ev.CallTyped(call(1, "lab.kettle", {}))), (0, ev.CallEnded(1, "done", "ok"))]


async def test_one_off_calls_are_hidden_until_f7(world, teapot):
    async with driven(world) as ui:
        store(ui, TYPED_CALL)
        await open_browser(ui)
        await ui.see("1 one-off hidden")
        assert "lab.kettle" not in ui.text

        await ui.press("f7")

        await ui.see("3 sessions")
        assert "lab.kettle" in ui.text


async def test_a_search_finds_a_one_off_call(world, teapot):
    async with driven(world) as ui:
        store(ui, TYPED_CALL)

        await ui.say("/sessions kettle")

        await ui.see("1 session")


async def test_keys_wait_for_a_screen_that_is_slow_to_load(world, teapot, monkeypatch):
    is_loading = threading.Event()

    def import_slowly(_module):
        is_loading.set()
        time.sleep(3 * MAX_KEY_HOLD_SECONDS)

    async with driven(world) as ui:
        monkeypatch.setattr("toolchat.ui.tasks.import_module", import_slowly)

        ui.press_at_once("ctrl+o")
        await until(is_loading.is_set)
        ui.press_at_once(*"teapot")
        await until(lambda: ui.app.screen is not ui.screen)

        assert ui.composer.text == ""
        await ui.see("teapot")
