"""Starting, ending, and toolchat's own faults."""

import asyncio
import subprocess
import sys

import pytest
from textual.css.stylesheet import Stylesheet

from tests.support.environment import KEY
from tests.support.pilot import Driver, driven, make_app
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.engine.workspace import Workspace
from toolchat.ui.app import ToolchatApp
from toolchat.ui.chat.screen import ChatScreen

HEAVY_MODULES = {
    "openai",
    "pydantic",
    "mcp",
    "keyring",
    "httpx2",
    "sqlite3",
    "psutil",
    "genai_prices",
    "toolchat.sdk.protocol",
    "rich.markdown",
    "toolchat.engine",
}
WIDE = (240, 30)
NAMES_THE_LOG = "Its traceback is in ~/data/toolchat/toolchat.log."


def fail(*_):
    raise LookupError(f"lost {KEY}")


async def fail_later(*_):
    fail()


def test_the_first_paint_waits_for_no_heavy_import(monkeypatch):
    # Coverage, started in the subprocess, would import sqlite3 itself.
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    script = "import sys, toolchat.cli.root, toolchat.ui.app; print(*sys.modules)"

    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "textual" in loaded
    assert loaded & HEAVY_MODULES == set()


async def test_the_first_layout_already_fits_the_terminal(world, monkeypatch):
    classes_at_mount = set()
    monkeypatch.setattr(ChatScreen, "on_mount", lambda self: classes_at_mount.update(self.classes))

    async with make_app(world).run_test(size=(120, 20)):
        pass

    assert classes_at_mount >= {"-wide", "-short"}


async def test_setting_the_theme_parses_no_style_sheet_again(world, monkeypatch):
    reparsed = []
    monkeypatch.setattr(Stylesheet, "reparse", lambda self: reparsed.append(self))

    async with make_app(world).run_test() as pilot:
        await pilot.pause()

    assert reparsed == []


async def test_lines_that_are_sent_before_the_engine_has_loaded_act_in_order(world, hold_back):
    may_open = hold_back(Workspace, "open")
    world.server.play(answer("Finished"))
    async with make_app(world).run_test(size=(120, 36)) as pilot:
        ui = Driver(pilot, world)
        await ui.say("/model other")
        await ui.say("go")
        await ui.see("Starting")
        await ui.see("queued (2): /model other")

        may_open.set()
        await ui.see("Finished")

    assert world.server.last["model"] == "other"
    assert len(world.server.bodies) == 1


async def test_a_key_that_is_pressed_before_the_engine_has_loaded_acts_afterwards(world, hold_back):
    await world.turn(await world.conversation(), ("lab.count", {}))
    await world.close()
    may_open = hold_back(Workspace, "open")
    async with make_app(world, continue_latest=True).run_test(size=(120, 36)) as pilot:
        await pilot.press("f2")

        may_open.set()

        await Driver(pilot, world).see("Inspector")


async def test_an_early_message_returns_to_the_draft_if_its_session_is_taken(world, hold_back):
    await world.turn(await world.conversation(), ("lab.count", {}))
    may_open = hold_back(Workspace, "open")
    async with make_app(world, continue_latest=True).run_test() as pilot:
        ui = Driver(pilot, world)
        await ui.say("early")

        may_open.set()
        await ui.see("open in another toolchat")

        assert ui.composer.text == "early"


async def test_quitting_closes_the_workspace_only_after_a_turn_has_cleaned_up(world, monkeypatch):
    steps = []
    close = Workspace.close

    async def send_until_stopped(*_):
        steps.append("started")
        try:
            await asyncio.Event().wait()
        finally:
            await until(lambda: not ui.screen.is_attached)
            await asyncio.sleep(0.2)
            steps.append("cleaned up")

    async def note_and_close(workspace):
        steps.append("closed")
        await close(workspace)

    monkeypatch.setattr(Workspace, "close", note_and_close)
    async with driven(world) as ui:
        monkeypatch.setattr(ui.conversation, "send", send_until_stopped)
        await ui.say("go")
        await until(lambda: steps)

    assert steps == ["started", "cleaned up", "closed"]


async def test_quitting_while_the_engine_loads_is_no_failure(world, monkeypatch):
    app = make_app(world)

    async def quit_meanwhile(_chat):
        app.exit()

    monkeypatch.setattr("toolchat.ui.startup.Chat._offer_kept_draft", quit_meanwhile)
    async with app.run_test():
        await until(lambda: app.chat or app.failure)

    assert app.failure is None


async def test_a_session_that_does_not_exist_is_the_apps_failure(world):
    app = make_app(world, continue_latest=True)
    async with app.run_test():
        await until(lambda: app.failure)

    assert "no session to continue" in str(app.failure)


async def test_an_end_that_could_not_be_saved_is_the_apps_failure(world, lock_store, monkeypatch):
    monkeypatch.setattr("toolchat.sessions.database.MAX_BUSY_SECONDS", 0)
    await world.open()
    with lock_store():
        async with driven(world) as ui:
            await ui.finish_turn()
            await ui.see("NOT SAVED")

    assert "The end of the session was not saved." in str(ui.app.failure)


async def test_a_slow_exit_says_what_it_waits_for(world, monkeypatch):
    printed = []
    close = Workspace.close

    async def close_once_explained(workspace):
        await until(lambda: printed)
        await close(workspace)

    monkeypatch.setattr("toolchat.ui.app.QUIET_EXIT_SECONDS", 0)
    monkeypatch.setattr("click.echo", lambda text, err: printed.append(text))
    monkeypatch.setattr(Workspace, "close", close_once_explained)
    async with driven(world):
        pass

    assert printed == ["Saving the session and stopping the tools…"]


async def test_a_notice_is_masked(world):
    async with driven(world) as ui:
        ui.screen.show_notice(f"Refused {KEY}")

        await ui.see("Refused [masked key]")


@pytest.mark.internal_error
async def test_a_fault_in_a_command_names_the_log_and_the_chat_goes_on(world, monkeypatch):
    monkeypatch.setattr(Workspace, "undo", fail_later)
    async with driven(world, WIDE) as ui:
        await ui.say("/undo")

        await ui.see(NAMES_THE_LOG)
        await ui.finish_turn()

    assert "in fail_later" in world.read_log()


@pytest.mark.internal_error
async def test_a_fault_in_a_widgets_worker_names_the_log(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.chat.file_completion.FileIndex.search", fail)
    async with driven(world, WIDE) as ui:
        await ui.press("@")

        await ui.see(f"(LookupError: lost [masked key]). {NAMES_THE_LOG}")


@pytest.mark.internal_error
async def test_a_fault_that_recurs_in_a_loop_callback_is_shown_once(world):
    async with driven(world, WIDE) as ui:
        for _ in range(2):
            asyncio.get_running_loop().call_soon(fail)

        await ui.see(NAMES_THE_LOG)
        await ui.wait_until_idle()
        assert ui.text.count(NAMES_THE_LOG) == 1


@pytest.mark.internal_error
async def test_a_fault_in_a_handler_ends_the_app_and_fails_a_test(world, monkeypatch):
    monkeypatch.setattr(ChatScreen, "action_page", fail)
    with pytest.raises(LookupError):
        async with driven(world) as ui:
            ui.press_at_once("pageup")
            await until(lambda: ui.app.failure)

    assert NAMES_THE_LOG in str(ui.app.failure)
    assert ui.app.return_code == 1


@pytest.mark.internal_error
async def test_a_fault_while_the_engine_loads_ends_the_app(world):
    app = ToolchatApp(world.settings(), open_workspace=fail_later)
    with pytest.raises(LookupError):
        async with app.run_test():
            await until(lambda: app.failure)

    assert NAMES_THE_LOG in str(app.failure)
