"""The approval dialog, with the engine behind it."""

import gc
from contextlib import asynccontextmanager

import pytest
from textual import events

from tests.support.pilot import driven
from tests.support.server import answer, asking, delta
from tests.support.waiting import until
from toolchat.core.approval import RuleSource
from toolchat.ui.dialogs.approval import ApprovalDialog

SEND = ("lab.send", {"to": "ada"})
WAITS = "lab.send waits for your yes."
AMOUNT = "12345678901234567890.10"
BANK = """
from decimal import Decimal

@tool
def pay(amount: Decimal, fees: list[Decimal]): ...
"""


async def ask_about(world, ui, *calls):
    world.server.play(asking(*calls, size=999), answer("Finished"))
    await ui.say("go")
    await ui.wait_for_approval()


async def test_typing_never_decides_and_reaches_the_draft(world):
    async with driven(world, (80, 24)) as ui:
        await ask_about(world, ui, SEND)

        await ui.press("y", "enter", "tab", "tab", "д", "enter", "space", "enter")
        ui.app.post_message(events.Paste("yes\n"))

        await ui.see("Your draft: yд yes")
        assert "Approve lab.send?" in ui.text
        assert ui.composer.text == "yд yes\n"


async def test_the_first_button_denies(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

        await ui.press("tab", "enter")
        await ui.see("Finished")

        assert "denied" in ui.text
        assert "✓" not in ui.text
    assert world.runs == []


async def test_a_key_that_was_already_on_its_way_does_not_approve(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.dialogs.guard.GUARD_SECONDS", 600)
    world.server.play(asking(SEND, ("lab.count", {})))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Approve lab.send?")

        await ui.press("ctrl+y", "f6", "ctrl+c")
        await ui.see("stopped the turn")

    assert world.runs == []
    assert len(world.server.bodies) == 1


async def test_a_dialog_that_is_dismissed_from_outside_denies(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

        ui.app.screen.dismiss()
        await ui.see("Finished")

    assert world.server.results == ["[error] denied by the user"]


async def test_every_character_is_reachable_at_80_by_24(world):
    body = "".join(f"<{number:04}>" for number in range(1700))
    async with driven(world, (80, 24)) as ui:
        await ask_about(world, ui, ("lab.send", {"to": "ada", "body": body}))

        seen_rows = {}
        for _ in range(22):
            assert "Deny all, stop" in ui.text
            assert "PgUp PgDn" in ui.text
            for row in ui.text.split("\n"):
                if row.startswith(("│ │", "│ ↪")):
                    seen_rows[row.strip("│↪ ▐")] = None
            await ui.press("pagedown")

    assert "".join(seen_rows) == body


async def test_edited_arguments_are_checked_and_are_what_runs(world):
    async with driven(world, deny=("lab.send(boss)",)) as ui:
        await ask_about(world, ui, SEND)
        await ui.press("f2")

        ui.write_in_editor("boss")
        await ui.press("ctrl+s")
        await ui.see("denied: rule lab.send(boss)")
        ui.write_in_editor("grace")
        await ui.press("ctrl+s")
        await ui.see("edited by you")
        await ui.confirm()
        await ui.see("Finished")

    assert world.runs == ["send grace"]


async def test_a_grant_covers_the_next_call(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND, ("lab.send", {"to": "bob"}))
        await ui.see("allow in this session: every call of lab.send")

        await ui.press("f6")
        await ui.see("Allowed lab.send (granted for this session)")
        await ui.see("Finished")

    assert world.runs == ["send ada", "send bob"]


async def test_the_model_reads_the_reason_for_a_denial(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

        await ui.press("f4", *"no", "enter")
        await ui.see("Finished")

    assert world.server.results == ["[error] denied by the user: no"]


async def test_a_rule_can_be_edited_and_kept_for_the_workspace(world):
    async with driven(world, shipped=True) as ui:
        await ask_about(world, ui, ("fs.write", {"path": "docs/a", "content": "x"}))
        await ui.press("f3")
        await ui.see("fs.write(docs/a)")

        ui.write_in_editor("fs.write(docs/**)")
        await ui.press("f5")
        await ui.wait_for_approval()
        await ui.press("f6")
        await ui.see("Finished")

        [rule] = (await ui.conversation.read_rules()).allow
    assert str(rule) == "fs.write(docs/**)"
    assert rule.source == RuleSource.WORKSPACE_GRANT


async def test_quitting_at_the_dialog_runs_nothing(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

    assert world.runs == []
    assert ui.app.failure is None


async def test_a_stop_that_was_on_its_way_closes_the_dialog(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

        ui.screen.post_message(ui.screen.StopRequested())
        await ui.wait_until_idle()

        assert ui.app.screen is ui.screen
    assert world.runs == []


async def test_a_screen_that_was_slow_to_load_waits_behind_the_dialog(world, release, hold_back):
    world.server.play([release.wait, *asking(SEND)], answer("Finished"))
    async with driven(world) as ui:
        may_read = hold_back(ui.app.workspace.sessions, "read_trace")
        await ui.say("go")
        await ui.pilot.press("f2")
        release.set()
        await ui.wait_for_approval()

        may_read.set()
        await ui.wait_for_actions()

        assert "Approve lab.send?" in ui.text
        await ui.confirm()
        await ui.see("Inspector")


async def test_one_key_approves_the_calls_that_were_seen(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND, ("lab.send", {"to": "bob"}))
        await ui.see("Approve the 2 calls that you have seen")
        await until(lambda: ui.app.screen._seen_guard.has_expired)

        await ui.press("f8")
        await ui.see("Finished")

    assert world.runs == ["send ada", "send bob"]


async def test_one_grant_covers_the_edits_of_the_session(world):
    writes = [("fs.write", {"path": path, "content": "x"}) for path in ("a", "docs/b", ".env")]
    async with driven(world, shipped=True) as ui:
        await ask_about(world, ui, *writes)

        await ui.press("f7")

        await ui.see(".env is a secret file")
        assert (world.folder / "docs/b").exists()


async def test_a_key_held_across_two_dialogs_approves_one_call(world, monkeypatch):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND, ("lab.send", {"to": "bob"}))
        monkeypatch.setattr("toolchat.ui.dialogs.guard.REPEAT_DELAY_SECONDS", 600)
        monkeypatch.setattr("toolchat.ui.dialogs.guard.GUARD_SECONDS", 0)

        await ui.press("ctrl+y")
        await ui.see("2 of 2")
        await ui.pilot.pause()
        await ui.press("ctrl+y", "escape")
        await ui.see("Finished")

    assert world.runs == ["send ada"]


async def test_the_end_of_the_explanation_stays_in_view_at_80_by_24(world):
    explanation = "".join(f"Line {n}.\n\n" for n in range(40)) + "So I will write."
    calls = [("lab.send", {"to": f"user{n}", "body": "text\n" * 50}) for n in range(5)]
    world.server.play([delta(content=explanation), *asking(*calls, size=999)], answer("Finished"))
    async with driven(world, (80, 24)) as ui:
        await ui.say("go")
        await ui.see("1 of 5")
        await ui.see("So I will write.")


@pytest.mark.parametrize(("key", "draft"), [("ctrl+w", "one "), ("ctrl+u", "")])
async def test_the_draft_is_edited_as_in_a_shell(world, key, draft):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)
        await ui.paste("one two.py")

        await ui.press(key)

        assert ui.composer.text == draft
        assert "two.py" not in ui.text


# The conversation behind the dialog


@asynccontextmanager
async def asked_after_long_explanation(world):
    explanation = "".join(f"Line {n}.\n\n" for n in range(40))
    world.server.play([delta(content=explanation), *asking(SEND)], answer("Finished"))
    async with driven(world, (80, 24)) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        await ui.see("Line 39.")
        yield ui


async def turn_wheel(ui, event, row):
    for _ in range(3):
        ui.app.post_message(event(None, 5, row, 0, 0, 0, False, False, False))
    await ui.pilot.pause()


@pytest.mark.parametrize(
    ("up", "down"),
    [
        ("shift+pageup", "shift+pagedown"),
        ("ctrl+pageup", "ctrl+pagedown"),
        ("shift+pageup", "ctrl+end"),
    ],
)
async def test_keys_scroll_the_conversation(world, up, down):
    async with asked_after_long_explanation(world) as ui:
        assert "shift+pgup scrolls the chat" in ui.text

        await ui.press(up)
        await ui.see("Line 30.")
        await ui.press(down)
        await ui.see("Line 39.")


async def test_the_wheel_scrolls_the_conversation_only_over_it(world):
    async with asked_after_long_explanation(world) as ui:
        await turn_wheel(ui, events.MouseScrollUp, row=20)
        assert "Line 39." in ui.text

        await turn_wheel(ui, events.MouseScrollUp, row=4)
        await until(lambda: "Line 39." not in ui.text)
        await turn_wheel(ui, events.MouseScrollDown, row=4)
        await ui.see("Line 39.")


# A call that asks while another screen is on top


@asynccontextmanager
async def waiting_behind(world, release, key):
    world.server.play([release.wait, *asking(SEND)], answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await until(lambda: world.server.bodies)
        await ui.press(key)
        await until(lambda: not ui.screen.is_active)
        release.set()
        await ui.see(WAITS)
        yield ui


@pytest.mark.parametrize("key", ["ctrl+o", "f1", "f2", "ctrl+p"])
async def test_a_call_waits_until_the_user_is_back_in_the_chat(world, release, key):
    async with waiting_behind(world, release, key) as ui:
        assert not isinstance(ui.app.screen, ApprovalDialog)

        await ui.press("escape")
        await ui.wait_for_approval()
        assert WAITS not in ui.text
        await ui.confirm()
        await ui.see("Finished")

    assert world.runs == ["send ada"]


async def test_the_screen_on_top_still_opens_its_own_dialogs(world, release):
    async with waiting_behind(world, release, "f2") as ui:
        await ui.press("s")
        await ui.see("What should have happened?")
        await ui.press("escape")
        await ui.see(WAITS)

        assert ui.text.count(WAITS) == 1
        assert not isinstance(ui.app.screen, ApprovalDialog)


@pytest.mark.parametrize("key", ["escape", "ctrl+c", "ctrl+y"])
async def test_one_key_too_many_on_the_way_back_decides_nothing(world, release, monkeypatch, key):
    monkeypatch.setattr("toolchat.ui.dialogs.guard.REPEAT_DELAY_SECONDS", 600)
    monkeypatch.setattr("toolchat.ui.dialogs.guard.GUARD_SECONDS", 0)
    async with waiting_behind(world, release, "f2") as ui:
        await ui.press("escape")
        await ui.see("Approve lab.send?")

        await ui.press(key)

        await ui.see("Too soon")


@pytest.mark.parametrize("key", ["ctrl+o", "f1", "f2", "ctrl+p"])
async def test_a_burst_of_escapes_neither_denies_nor_stops_the_turn(world, release, key):
    async with waiting_behind(world, release, key) as ui:
        ui.press_at_once("escape", "escape", "escape")
        await ui.wait_for_approval()

        await ui.press("escape")
        await ui.see("Finished")

    assert world.server.results == ["[error] denied by the user"]


async def test_a_stop_ends_the_wait(world, release):
    async with waiting_behind(world, release, "f2") as ui:
        ui.screen.post_message(ui.screen.StopRequested())
        await ui.wait_until_idle()
        await until(lambda: WAITS not in ui.text)

        await ui.press("escape")

        assert ui.app.screen is ui.screen
    assert world.runs == []


async def test_quitting_ends_the_wait(world, release):
    async with waiting_behind(world, release, "f2") as ui:
        await ui.press("ctrl+q")

    assert world.runs == []
    assert ui.app.failure is None


async def test_the_dialog_and_the_card_show_every_digit(world):
    world.plugin("bank.py", BANK)
    async with driven(world, (160, 36)) as ui:
        await ask_about(world, ui, ("bank.pay", f'{{"amount": {AMOUNT}, "fees": [19.90]}}'))

        assert f"│ amount {AMOUNT}" in " ".join(ui.text.split())
        assert "19.90" in ui.text

        await ui.confirm()
        await ui.see("Finished")

        assert f"✓ bank.pay amount={AMOUNT}" in " ".join(ui.text.split())


async def test_garbage_is_collected_again_while_a_call_waits(world):
    async with driven(world) as ui:
        await ask_about(world, ui, SEND)

        await until(gc.isenabled)
        assert isinstance(ui.app.screen, ApprovalDialog)
