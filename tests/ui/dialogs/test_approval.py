from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.widgets import Button

from tests.support.waiting import until
from tests.ui.dialogs.requests import WORKSPACE, make_request
from tests.ui.widgets.host import hosting
from toolchat.core.approval import Approve, Deny, Grant, RuleSource
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.dialogs.guard import TypeAheadGuard
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.text_box import TextBox

REQUEST = make_request()
FOR_SESSION = RuleSource.SESSION_GRANT
FOR_WORKSPACE = RuleSource.WORKSPACE_GRANT


async def wait_until_drawn(host):
    await until(lambda: isinstance(host.app.screen, ApprovalDialog))
    await host.pilot.pause()
    await until(lambda: host.app.screen._guard._started_at is not None)


@asynccontextmanager
async def asking(clock, request=REQUEST, *, just_opened=False):
    composer = Composer()
    async with hosting(composer) as host:
        host.composer = composer
        await host.open(ApprovalDialog(request, composer, WORKSPACE, clock=clock))
        await wait_until_drawn(host)
        if not just_opened:
            clock.pass_guard()
        yield host


async def edit(host, opening_key, text, closing_key="ctrl+s"):
    await host.press(opening_key)
    host.app.screen.query_one(TextBox).replace_all(text)
    await host.press(closing_key)


@pytest.mark.parametrize(
    ("keys", "response"),
    [
        (["ctrl+y"], Approve(REQUEST)),
        (["ctrl+s"], Approve(REQUEST, Grant(("lab.send",), FOR_SESSION))),
        (["escape"], Deny()),
        (["ctrl+c"], Deny(stop_turn=True)),
        (["f4", *" no ", "enter"], Deny("no")),
        (["tab", "enter"], Deny()),
        (["up", "enter"], Deny()),
        (["tab", "tab", "enter"], Approve(REQUEST)),
        (["tab", "left", "enter"], Deny(stop_turn=True)),
    ],
)
async def test_what_keys_decide(clock, keys, response):
    async with asking(clock) as host:
        await host.press(*keys)
        assert await host.result() == response


async def test_a_click_decides(clock):
    async with asking(clock) as host:
        await host.pilot.click(host.app.screen.query(Button)[1])
        assert await host.result() == Approve(REQUEST)


@pytest.mark.parametrize("keys", [["ctrl+y"], ["ctrl+s"], ["tab", "tab", "enter"]])
async def test_a_key_already_on_its_way_does_not_approve(clock, keys):
    async with asking(clock, just_opened=True) as host:
        await host.press(*keys)
        assert host.results == []


def test_the_guard_holds_for_as_long_as_the_dialog_is_not_drawn(clock):
    guard = TypeAheadGuard(clock)
    guard.start()
    guard.reset()
    clock.pass_guard()
    assert not guard.has_expired


async def test_a_dialog_that_has_come_back_approves_nothing_before_it_is_drawn(clock):
    async with asking(clock) as host:
        dialog = host.app.screen
        dialog.on_screen_resume()
        dialog.action_approve()
        await host.pilot.pause()
        assert host.results == []


async def test_denying_need_not_wait(clock):
    async with asking(clock, just_opened=True) as host:
        await host.press("escape")
        assert await host.result() == Deny()


async def test_pressing_ctrl_s_twice_in_the_editor_does_not_approve(clock):
    async with asking(clock) as host:
        await host.press("f2", "ctrl+s", "ctrl+s")
        assert host.results == []


@pytest.mark.parametrize(
    "keys",
    [["enter"], ["y", "enter"], ["tab", "tab", "д", "enter"], ["tab", "tab", "backspace", "enter"]],
)
async def test_typing_never_decides(clock, keys):
    async with asking(clock) as host:
        await host.press(*keys)
        assert host.results == []


async def test_a_button_press_that_typing_has_overtaken_is_dropped(clock):
    async with asking(clock) as host:
        await host.press("tab", "tab")
        approve = host.app.focused
        await host.press("x")
        approve.press()
        await host.pilot.pause()
        assert host.results == []


async def test_typed_and_pasted_text_reaches_the_draft(clock):
    async with asking(clock) as host:
        await host.press("y", "x", "backspace", "д", "space")
        host.app.post_message(events.Paste("yes\n"))
        await host.see("Your draft: yд yes")
        assert host.composer.text == "yд yes\n"
        assert host.results == []


async def test_only_the_first_decision_counts(clock):
    async with asking(clock) as host:
        dialog = host.app.screen
        dialog.action_deny()
        dialog.action_approve()
        await host.pilot.pause()
        assert await host.result() == Deny()


@pytest.mark.parametrize("rules", [(), ("x" * 161,)], ids=["none", "too long to show"])
async def test_ctrl_s_grants_only_rules_that_are_shown(clock, rules):
    async with asking(clock, make_request(rules=rules)) as host:
        await host.press("ctrl+s")
        assert host.results == []


@pytest.mark.parametrize("key", ["f2", "f3", "f4"])
async def test_closing_an_editor_decides_nothing(clock, key):
    async with asking(clock) as host:
        await host.press(key, "escape")
        await host.see("Approve lab.send?")
        assert host.results == []


async def test_every_character_is_reachable_at_80_by_24(clock):
    body = "".join(f"<{n:04}>" for n in range(500))
    async with asking(clock, make_request({"body": body})) as host:
        seen = {}
        for _ in range(5):
            assert "Deny all, stop" in host.text
            assert "PgUp PgDn" in host.text
            for row in host.rows:
                if row.startswith("│ │"):
                    seen[row.split("│")[2].strip(" ▐")] = None
            await host.press("pagedown")
        assert "".join(seen) == body


async def test_invalid_edited_arguments_are_refused(clock):
    async with asking(clock) as host:
        await edit(host, "f2", "{}")
        await host.see("Field required")


async def test_the_edited_call_is_shown_and_is_the_one_approved(clock):
    async with asking(clock) as host:
        await edit(host, "f2", '{"to": "grace"}')
        await wait_until_drawn(host)
        assert "edited by you" in host.text
        assert '"grace"' in host.text
        clock.pass_guard()
        await host.press("ctrl+y")
        response = await host.result()
        assert response.request.call.arguments == {"to": "grace"}


async def test_an_edit_from_one_to_true_is_an_edit(clock):
    async with asking(clock, make_request({"to": 1})) as host:
        await edit(host, "f2", '{"to": true}')
        await host.see("edited by you")


async def test_an_edit_takes_the_focus_off_the_buttons(clock):
    async with asking(clock) as host:
        await host.press("tab", "tab")
        await edit(host, "f2", '{"to": "grace"}')
        await wait_until_drawn(host)
        assert host.app.focused is None


async def test_an_edit_that_changes_nothing_is_no_edit(clock):
    async with asking(clock) as host:
        await edit(host, "f2", '{"to":"ada"}')
        await wait_until_drawn(host)
        assert "edited by you" not in host.text


@pytest.mark.parametrize(
    ("text", "key", "grant"),
    [
        ("a.b( x )\n\nc.*", "ctrl+s", Grant(("a.b(x)", "c.*"), FOR_SESSION)),
        ("a.b", "f5", Grant(("a.b",), FOR_WORKSPACE)),
        (" ", "f5", None),
    ],
)
async def test_edited_rules_are_granted_with_the_approval(clock, text, key, grant):
    async with asking(clock) as host:
        await edit(host, "f3", text, key)
        assert await host.result() == Approve(REQUEST, grant)


async def test_the_editor_of_rules_starts_with_those_too_long_to_show(clock):
    async with asking(clock, make_request(rules=("x" * 161, "y"))) as host:
        await host.press("f3")
        assert host.app.screen.query_one(TextBox).text == "x" * 161 + "\ny"


async def test_a_malformed_rule_approves_nothing(clock):
    async with asking(clock) as host:
        await edit(host, "f3", "a.b(")
        await host.see("(your edit) is not a rule")
        assert host.results == []
