from dataclasses import replace

import pytest
from textual import events
from textual.geometry import Region
from textual.widgets import Static

from tests.support.waiting import until
from tests.ui.dialogs import requests
from tests.ui.dialogs.requests import ask, make_request, wait_until_drawn
from toolchat.core.approval import Approve, Deny, Grant, RuleSource, WideGrant
from toolchat.sdk.api import Preview
from toolchat.ui.dialogs.guard import HeldKeyGuard, TypeAheadGuard
from toolchat.ui.widgets.text_box import TextBox

WIDE = WideGrant("all mail", ("lab.*",), "deletes")
REQUEST = replace(make_request(), wide_grant=WIDE)
LONG = make_request({"body": "".join(f"line {n}\n" for n in range(100))})
FOR_SESSION = RuleSource.SESSION_GRANT
FOR_WORKSPACE = RuleSource.WORKSPACE_GRANT


def asking(clock, request=REQUEST, **options):
    return requests.asking(clock, request, **options)


async def edit(host, opening_key, text, closing_key="ctrl+s"):
    await host.press(opening_key)
    host.app.screen.query_one(TextBox).replace_all(text)
    await host.press(closing_key)


@pytest.mark.parametrize(
    ("keys", "response"),
    [
        (["ctrl+y"], Approve(REQUEST)),
        (["f6"], Approve(REQUEST, Grant(("lab.send",), FOR_SESSION))),
        (["f7"], Approve(REQUEST, Grant(("lab.*",), FOR_SESSION))),
        (["escape"], Deny()),
        (["ctrl+c"], Deny(stop_turn=True)),
        (["f4", *" no ", "enter"], Deny("no")),
        (["tab", "enter"], Deny()),
        (["shift+tab", "enter"], Deny()),
        (["tab", "tab", "enter"], Approve(REQUEST)),
        (["tab", *["right"] * 4, "enter"], Deny(stop_turn=True)),
    ],
)
async def test_what_keys_decide(clock, keys, response):
    async with asking(clock) as host:
        await host.press(*keys)
        assert await host.result() == response


async def test_a_click_decides(clock):
    async with asking(clock) as host:
        await host.pilot.click("#approve")
        assert await host.result() == Approve(REQUEST)


@pytest.mark.parametrize("keys", [["ctrl+y"], ["f6"], ["f7"], ["tab", "tab", "enter"]])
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
        dialog.on_screen_resume(events.ScreenResume())
        dialog.action_approve()
        await host.pilot.pause()
        assert host.results == []


async def test_denying_need_not_wait(clock):
    async with asking(clock, just_opened=True) as host:
        await host.press("escape")
        assert await host.result() == Deny()


@pytest.mark.parametrize(
    "keys",
    [["f2", "ctrl+s"], ["f3", "ctrl+s"], ["f3", "f5"]],
    ids=" ".join,
)
async def test_no_key_that_finishes_an_editor_approves_however_much_later(clock, keys):
    async with asking(clock) as host:
        await host.press("tab", "tab", *keys)
        await wait_until_drawn(host)
        clock.pass_guard()

        await host.press(keys[-1], "enter")

        assert host.results == []


async def test_the_second_click_of_a_double_click_does_not_approve(clock):
    async with asking(clock) as host:
        approve = host.app.screen.query_one("#approve")
        approve.post_message(events.Click(approve, 0, 0, 0, 0, 1, False, False, False, chain=2))
        await host.pilot.pause()
        assert host.results == []


async def test_a_click_that_came_too_soon_leaves_enter_aimed_at_nothing(clock):
    async with asking(clock, just_opened=True) as host:
        await host.pilot.double_click("#approve")
        await host.see("Too soon")
        clock.pass_guard()
        await host.press("enter")
        assert host.results == []


@pytest.mark.parametrize("key", ["ctrl+y", "f6"])
async def test_a_held_key_approves_one_call_and_not_the_next(clock, key):
    async with asking(clock) as host:
        await host.press(key)
        await ask(host, make_request(number=2))

        for seconds in (0.66, 0.2, 0.2, 0.2, 0.2):
            clock.advance(seconds)
            await host.press(key)

        assert len(host.results) == 1


def test_a_key_that_is_tapped_twice_a_second_gets_through(clock):
    guard = HeldKeyGuard(clock)
    guard.start()
    counts = []
    for _ in range(3):
        counts.append(guard.press())
        clock.advance(0.5)
    assert counts == [False, False, True]


@pytest.mark.parametrize("word", ["y", "yes", "n", "н", "да"])
async def test_whoever_types_an_answer_is_told_the_keys(clock, word):
    async with asking(clock) as host:
        assert "Ctrl+Y" not in host.text
        await host.press(*word)
        await host.see(f"Ctrl+Y approves, Escape denies · Your draft: {word}")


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
        approve.post_message(approve.Chosen(approve, was_clicked=False))
        await host.pilot.pause()
        assert host.results == []


async def test_typed_and_pasted_text_reaches_the_draft(clock):
    async with asking(clock) as host:
        await host.press("y", "x", "backspace", "д", "space")
        host.app.post_message(events.Paste("yes\n"))
        await host.see("Your draft: yд yes")
        assert host.chat.composer.text == "yд yes\n"
        assert host.results == []


async def test_only_the_first_decision_counts(clock):
    async with asking(clock) as host:
        dialog = host.app.screen
        dialog.action_deny()
        dialog.action_approve()
        await host.pilot.pause()
        assert await host.result() == Deny()


@pytest.mark.parametrize("rules", [(), ("x" * 161,)], ids=["none", "too long to show"])
async def test_only_rules_that_are_shown_are_granted(clock, rules):
    request = replace(make_request(rules=rules), wide_grant=replace(WIDE, rules=("x" * 161,)))
    async with asking(clock, request) as host:
        await host.press("f6", "f7")
        assert host.results == []


@pytest.mark.parametrize("key", ["f2", "f3", "f4"])
@pytest.mark.parametrize("closing_key", ["escape", "ctrl+c"])
async def test_closing_an_editor_decides_nothing(clock, key, closing_key):
    async with asking(clock) as host:
        await host.press(key, closing_key)
        await host.see("Approve lab.send?")
        assert host.results == []


async def test_every_character_is_reachable_at_80_by_24(clock):
    body = "".join(f"<{n:04}>" for n in range(500))
    async with asking(clock, make_request({"body": body})) as host:
        seen = {}
        for _ in range(8):
            assert "Deny all, stop" in host.text
            assert "PgUp PgDn" in host.text
            for row in host.rows:
                if row.startswith(("│ │", "│ ↪")):
                    seen[row.strip("│↪ ▐")] = None
            await host.press("pagedown")
        assert "".join(seen) == body


async def test_invalid_edited_arguments_are_refused(clock):
    async with asking(clock) as host:
        await edit(host, "f2", "")
        await host.see("Field required")


async def test_the_edited_call_is_shown_and_is_the_one_approved(clock):
    async with asking(clock) as host:
        await edit(host, "f2", "grace")
        await wait_until_drawn(host)
        assert "edited by you" in host.text
        assert '"grace"' in host.text
        clock.pass_guard()
        await host.press("ctrl+y")
        response = await host.result()
        assert response.request.call.arguments == {"to": "grace"}


async def test_an_edit_from_one_to_true_is_an_edit(clock):
    async with asking(clock, make_request({"to": 1})) as host:
        await edit(host, "f2", "true")
        await host.see("edited by you")


async def test_the_rule_on_offer_follows_an_edit(clock):
    async with asking(clock) as host:
        await edit(host, "f2", "grace")
        await host.see("allow in this session: lab.send(grace)")


async def test_an_edit_that_changes_nothing_is_no_edit(clock):
    async with asking(clock) as host:
        await edit(host, "f2", "ada")
        await wait_until_drawn(host)
        assert "edited by you" not in host.text


@pytest.mark.parametrize(
    ("text", "key", "offer", "grant"),
    [
        ("a( x )\n\nc.*", "ctrl+s", "session: a(x), c.*", Grant(("a(x)", "c.*"), FOR_SESSION)),
        ("a.b", "f5", "workspace for good: a.b", Grant(("a.b",), FOR_WORKSPACE)),
        ("x" * 161, "ctrl+s", "the 1 rule that you saved", Grant(("x" * 161,), FOR_SESSION)),
    ],
    ids=["session", "workspace", "long"],
)
async def test_edited_rules_are_shown_and_then_granted(clock, text, key, offer, grant):
    async with asking(clock) as host:
        await edit(host, "f3", text, key)
        await wait_until_drawn(host)
        assert offer in host.text
        clock.pass_guard()
        await host.press("f6")
        assert await host.result() == Approve(REQUEST, grant)


async def test_with_its_rules_deleted_nothing_is_on_offer(clock):
    async with asking(clock) as host:
        await edit(host, "f3", " ")
        await host.see("Write a rule")
        assert "f6" not in host.text


async def test_the_editor_of_rules_starts_with_those_too_long_to_show(clock):
    async with asking(clock, make_request(rules=("x" * 161, "y"))) as host:
        await host.press("f3")
        assert host.app.screen.query_one(TextBox).text == "x" * 161 + "\ny"


async def test_a_malformed_rule_approves_nothing(clock):
    async with asking(clock) as host:
        await edit(host, "f3", "a.b(")
        await host.see("(your edit) is not a rule")
        assert host.results == []


async def test_a_short_call_takes_only_the_rows_that_it_needs(clock):
    async with asking(clock, make_request()) as host:
        assert host.rooms[-1] == 7
        assert host.rows[-7].startswith("╭─ Approve lab.send? · call 1 ─")


@pytest.mark.parametrize(("size", "rows"), [((80, 24), 19), ((120, 36), 24)])
async def test_a_long_call_leaves_room_for_the_chat(clock, size, rows):
    async with asking(clock, LONG, size=size) as host:
        assert host.rooms[-1] == rows


async def test_f5_zooms_to_the_whole_screen_and_back(clock):
    async with asking(clock, LONG) as host:
        await host.press("f5")
        assert "Approve lab.send?" in host.rows[0]
        await host.press("f5")
        assert "Approve lab.send?" in host.rows[5]


@pytest.mark.parametrize(
    ("keys", "above"),
    [(["down", "down", "up"], 1), (["end", "home", "pagedown"], 12), (["end", "pageup"], 77)],
)
async def test_keys_scroll_the_call(clock, keys, above):
    async with asking(clock, LONG) as host:
        await host.press(*keys)
        await host.see(f"─{above} line")


async def test_f9_shows_the_arguments_that_a_diff_stands_for(clock):
    arguments = {"path": "a.py", "old": "x", "new": "y"}
    preview = Preview("@@ -1 +1 @@\n-x\n+y", "diff")
    async with asking(clock, make_request(arguments, tool="fs.edit", preview=preview)) as host:
        assert "f9 shows old, new" in host.text
        assert '"y"' not in host.text
        await host.press("f9")
        await host.see('new        "y"')


async def test_nothing_is_approved_while_no_row_of_the_call_has_been_drawn(clock):
    async with asking(clock) as host:
        dialog = host.app.screen
        dialog._box.call_view.visible = False
        dialog.on_screen_resume(events.ScreenResume())
        await host.pilot.pause()
        clock.pass_guard()
        await host.press("ctrl+y")
        assert host.results == []


async def test_a_rule_that_wraps_is_shown_whole_beside_its_exceptions(clock):
    rules = tuple(f"lab.send(customer-number-{n})" for n in range(5))
    async with asking(clock, replace(make_request(rules=rules), wide_grant=WIDE)) as host:
        assert all(rule in host.text for rule in rules)
        assert "all mail in this session: lab.* · not deletes" in host.text
        assert '"ada"' in host.text


@pytest.mark.parametrize("columns", [40, 80, 200])
async def test_a_wide_grant_keeps_its_warning_at_any_width(clock, columns):
    wide = replace(WIDE, warning="some arguments are irreversible")
    async with asking(clock, replace(REQUEST, wide_grant=wide), size=(columns, 24)) as host:
        assert "irreversible" in host.text.partition("f7")[2]


async def test_a_long_rule_gets_a_shorter_label_before_it_wraps(clock):
    rule = "fs.edit(src/shop/pricing/totals.py)"
    async with asking(clock, make_request(rules=(rule,))) as host:
        assert f"f6 Allow in session: {rule}  f3 Change rule" in host.text


async def test_a_wide_screen_says_what_is_edited(clock):
    async with asking(clock, size=(120, 36)) as host:
        assert "f2 Edit arguments  f4 Deny, say why" in host.text
        assert "^r Answer by hand  f5 Zoom" in host.text


async def test_a_narrow_screen_breaks_the_first_row_of_choices(clock):
    async with asking(clock, size=(50, 14)) as host:
        assert "esc Deny  ^y Approve  f2 Edit" in host.text
        assert "f4 Deny, say why  ^c Deny all, stop  f5 Zoom" in host.text
        assert 'to         "ada"' in host.text


async def test_the_choices_join_again_when_the_screen_widens(clock):
    async with asking(clock, size=(50, 14)) as host:
        await host.pilot.resize_terminal(100, 30)

        await host.see("f2 Edit  f4 Deny, say why")


async def test_the_screen_behind_shows_through_and_keeps_up(clock):
    async with asking(clock) as host:
        host.chat.composer.paste("behind the dialog")

        await until(lambda: "behind the dialog" in host.rows[0])


async def test_nothing_behind_the_dialog_can_be_clicked(clock):
    async with asking(clock) as host:
        chat = host.app.screen_stack[0]
        await chat.mount(Static("[@click=app.quit]leave[/]"), before=0)
        await host.see("leave")

        assert "@click" in chat.get_style_at(0, 0).meta
        assert host.app.screen.get_style_at(0, 0).meta == {}


async def test_the_dialog_fills_a_screen_that_has_outgrown_the_chat(clock):
    async with asking(clock, size=(50, 14)) as host:
        lines = host.app.screen.render_lines(Region(0, 0, 100, 22))

        assert [line.cell_length for line in lines] == [100] * 22
